import { mkdirSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { scratchFolder } from './files.ts';
import { closedAddress } from './fixtures.ts';
import { slipway, spawnSlipway } from './process.ts';

const folder = scratchFolder();

function emptyFolder(name: string) {
  mkdirSync(folder.path(name));
  return folder.path(name);
}

test("the demo takes the examples through their whole life, apart from the user's own Slipway", async () => {
  const home = emptyFolder('whole');
  const demo = await slipway(home, ['demo', '-o', 'json'], {
    env: { TMPDIR: home, SLIPWAY_URL: await closedAddress() },
  });

  expect(demo).toMatchObject({ code: 0, stderr: expect.stringContaining('simulation') });
  expect([...new Set(demo.json().map(({ type, status }) => `${type} ${status}`))]).toEqual([
    'create succeeded',
    'update succeeded',
    'upgrade succeeded',
    'upgrade rolled-back',
    'delete succeeded',
  ]);
  const checked = demo.json().filter(({ checks }) => checks);
  expect(checked.map(({ cluster, status }) => `${cluster} ${status}`)).toEqual([
    'edge rolled-back',
    'checkout rolled-back',
  ]);
  for (const { error, steps } of checked) {
    expect(error).toMatch(/^Check "storefront" failed 3 times: Deployment shop\/storefront has 0 of 3 pods/);
    expect(steps.map(({ status }) => status)).not.toContain('failed');
  }
  expect(readdirSync(home)).toEqual([]);
});

test('a demo that is interrupted cleans up', async () => {
  const home = emptyFolder('interrupted');
  const demo = spawnSlipway(home, ['demo'], { env: { TMPDIR: home } });
  await demo.printed('stderr', /create started/);
  demo.child.kill('SIGINT');

  expect(await demo.finished).toMatchObject({
    code: 130,
    stderr: expect.stringContaining('demo was stopped'),
  });
  expect(readdirSync(home)).toEqual([]);
});
