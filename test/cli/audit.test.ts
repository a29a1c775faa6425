import { expect, test, vi } from 'vitest';
import { json, run, withEnv } from './in-process.ts';
import { useWarehouse } from './warehouse.ts';

vi.mock('../../shared/kinds/index.ts', async () => ({
  KINDS: [(await import('./crate.ts')).crateKind],
}));

const { create } = useWarehouse();

test('a change is rejected with a reason, which the history and the audit keep', async () => {
  await create('guarded', {}, { labels: { team: 'data' }, lifecycle: { approval: true } });
  expect(
    (await run('delete', 'guarded', '--yes', '--message', 'Unused', '--on-behalf-of', 'alice')).code,
  ).toBe(3);
  expect((await run('get', 'guarded')).stdout).toMatch(/Waiting +delete op-\w+, for approval/);
  expect(await run('reject', 'guarded', '--yes')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--reason'),
  });

  const rejected = await withEnv('SLIPWAY_USER', 'bob', () =>
    run('reject', 'guarded', '--reason', 'It is used', '--yes'),
  );
  expect(rejected.stderr).toMatch(/local:author for alice[^]*Message +Unused/);
  expect(rejected).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/delete was rejected[^]*Rejected by local:bob: It is used\./),
  });
  expect((await run('history', 'guarded')).stdout).toMatch(/delete +cancelled.*Unused/);
  expect((await run('audit', '--since', '1h', '--selector', 'team=data')).stdout).toMatch(
    /delete +guarded +rejected/,
  );
  expect(await json('audit', '--until', '1h')).toEqual([]);
  expect((await run('reject', 'guarded', '--message', 'Again', '--yes')).code).toBe(1);
});

test.each([
  ['=HYPERLINK("http://127.0.0.1","x")', `"'=HYPERLINK(""http://127.0.0.1"",""x"")"`],
  ['+1', `"'+1"`],
  ['-1+2', `"'-1+2"`],
  ['@SUM(A1)\nmore', `"'@SUM(A1)\nmore"`],
  ['\u0007 =1', `"'=1"`],
  ['a;=1, "Ünï"', `"a;=1, ""Ünï"""`],
])('the message %j stays text in the CSV', async (message, cell) => {
  const name = `c${Buffer.from(message).toString('hex').slice(0, 12)}`;
  await create(name, {}, { labels: { name } });
  await run('forget', name, '--yes', `--message=${message}`);
  const { stdout } = await run('audit', '--selector', `name=${name}`, '-o', 'csv');
  expect(stdout).toMatch(/^"time","action","status","cluster",/);
  expect(stdout).toContain(`"local:author",,${cell},`);
});

test.each([
  [['audit', '--since', 'last week'], 'a duration such as 7d'],
  [['audit', '--since', '2030-02-30'], 'a date such as'],
  [['get', '-o', 'csv'], 'cannot print csv'],
  [['start', 'a', '--message', ' '], 'must not be empty'],
  [['start', 'a', '--on-behalf-of', ''], "a person's name"],
])('%j is bad input', async (args, message) => {
  expect(await run(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});
