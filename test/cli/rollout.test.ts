import { expect, test, vi } from 'vitest';
import { json, run, withEnv } from './in-process.ts';
import { useWarehouse } from './warehouse.ts';

vi.mock('../../shared/kinds/index.ts', async () => ({
  KINDS: [(await import('./crate.ts')).crateKind],
}));

const { create } = useWarehouse();
const ROLLOUT = ['rollout', '--selector', 'env', '--set', 'spec.nodes=2', '--order', 'env=dev,prod'];

test('a rollout shows its stages, and the approval that it waits for', async () => {
  await create('a', {}, { labels: { env: 'prod' } });
  await create('b', {}, { labels: { env: 'dev' } });
  await create('42', {}, { labels: { env: 'dev' }, lifecycle: { approval: true } });
  const firstWave = async (canary) =>
    (await json(...ROLLOUT, '--canary', canary, '--dry-run')).waves[0].map(({ cluster }) => cluster);
  expect(await firstWave('b')).toEqual(['b']);
  expect(await firstWave('42')).toEqual(['42', 'b']);
  expect(await run(...ROLLOUT, '--canary', 'b, a')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('"a" is in the stage prod'),
  });

  const { code, stdout, stderr } = await run(...ROLLOUT, '--canary', '42,', '--yes');
  expect(code).toBe(3);
  expect(stderr).toMatch(/Wave 1 of 3, the canary \(1 cluster in dev\)[^]*Wave 3 of 3 \(1 cluster in prod\)/);
  expect(stderr).toMatch(/Following[^]*42: waiting: It needs approval.*`slipway approve 42`/);
  expect(stdout).toMatch(/is waiting: 0 of 3 succeeded, 1 waiting for approval\n.*`slipway approve 42`/);
  expect((await run('rollout', 'list')).stdout).toContain('1 waiting for approval');
  await run('rollout', 'cancel', (await json('rollout', 'list'))[0].id);
});

test.each([
  [['--order', 'dev,prod'], 'such as env=dev,staging,prod'],
  [['--canary', '0'], 'must be a count of at least 1'],
  [['--canary', 'a/b'], 'letters, digits'],
  [['--set', 'spec.a[name=b].c=1=2', '--set', 'spec.a[name=b].c=3'], 'spec.a[name=b].c is already set'],
])('a rollout refuses %j', async (args, message) => {
  expect(await run('rollout', ...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

test("a rollout behind someone else's waiting change says so, and keeps its real callers", async () => {
  await create('held', {}, { labels: { team: 'held' }, lifecycle: { approval: true } });
  const { id: obstacle } = await json('forget', 'held', '--yes');
  const start = ['rollout', '--selector', 'team=held', '--set', 'spec.nodes=2', '--yes'];
  const { code, stdout } = await run(...start, '--on-behalf-of', 'dave', '--message', 'Grow');
  expect([code, stdout]).toEqual([
    3,
    expect.stringMatching(`is waiting[^]*after the forget in operation ${obstacle}`),
  ]);

  const [{ id }] = await json('rollout', 'list');
  await run('rollout', 'cancel', id);
  await run('cancel', 'held');
  await withEnv('SLIPWAY_USER', 'erin', () =>
    run('rollout', 'resume', id, '--message', 'Again', '--on-behalf-of', 'frank'),
  );
  expect((await json('audit', '--selector', 'team=held'))[0]).toMatchObject({
    requestedBy: `rollout:${id}`,
    onBehalfOf: 'local:author for dave',
    message: 'Grow\nResumed by local:erin for frank: Again',
  });
  for (const person of ['author', 'dave', 'erin', 'frank'])
    expect((await withEnv('SLIPWAY_USER', person, () => run('approve', 'held', '--yes'))).stderr).toContain(
      'someone else',
    );
  await run('rollout', 'cancel', id);
});
