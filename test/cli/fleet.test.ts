import { describe, expect, test, vi } from 'vitest';
import { BROKEN_VERSION, world } from './crate.ts';
import { json, run, withEnv } from './in-process.ts';
import { useWarehouse } from './warehouse.ts';

vi.mock('../../shared/kinds/index.ts', async () => ({
  KINDS: [(await import('./crate.ts')).crateKind],
}));

const { folder, manifest, create } = useWarehouse();
const asReviewer = (...args) => withEnv('SLIPWAY_USER', 'reviewer', () => run(...args));
const versionsOf = (...names) => names.map((name) => world.crates.get(name)!.spec.version);

test('drift is looked for by name, and listed from what was last found', async () => {
  // No scheduled check gets in between.
  await create('moved', {}, { lifecycle: { drift: { mode: 'off' } } });
  expect(await json('drift')).toMatchObject([{ name: 'moved', status: 'in-sync', fields: [] }]);
  await run('rotate', 'moved', '--yes');
  expect(await json('drift')).toEqual([
    {
      name: 'moved',
      status: 'unchecked',
      fields: [],
      health: expect.objectContaining({ status: 'healthy' }),
    },
  ]);
  expect((await run('drift', 'moved', '--detailed-exitcode')).code).toBe(0);

  world.crates.get('moved')!.spec.nodes = 5;
  expect(await run('drift', 'moved')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('spec.nodes: wanted 1, found 5'),
  });
  expect(await run('drift', '--detailed-exitcode')).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('moved differs'),
  });
  expect((await run('get')).stdout).toMatch(/^moved +crate +ready +1\.0 +drifted /m);
  expect((await run('get', 'moved')).stdout).toMatch(
    /Version +1\.0 \(read \w+ ago\)\n +Drift +drifted[^]*found 5/,
  );

  world.isDown = true;
  const blind = await run('drift', 'moved');
  world.isDown = false;
  expect(blind).toMatchObject({ code: 1, stdout: expect.stringContaining('The warehouse is closed.') });
  world.crates.delete('moved');
  // One not-found is not believed.
  const check = async () => (await run('drift', 'moved', '--detailed-exitcode')).code;
  expect(await check()).toBe(1);
  await expect.poll(check, { interval: 500, timeout: 300_000 }).toBe(3);
});

test('an operation waits until someone else approves the plan that they saw', async () => {
  const lifecycle = { approval: true };
  await create('guarded', {}, { lifecycle });
  expect((await asReviewer('approve', 'guarded', '--yes')).code).toBe(1);
  expect(
    await run('apply', '--yes', '--now', '-f', manifest('guarded', { nodes: 3 }, { lifecycle })),
  ).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('other than local:author runs `slipway approve guarded`'),
  });
  const { digest } = (await json('wait', 'guarded')).waiting;

  expect((await run('approve', 'guarded', '--yes')).stderr).toContain('someone else has to approve');
  expect((await asReviewer('approve', 'guarded', '--yes', '--digest', 'other')).code).toBe(1);
  const unasked = await asReviewer('approve', 'guarded');
  expect(unasked.code).toBe(2);
  for (const shown of ['local:author', digest, 'spec.nodes: 1 → 3', '1. Run put', 'maintenance window'])
    expect(unasked.stderr).toContain(shown);
  expect(world.crates.get('guarded')!.spec.nodes).toBe(1);

  expect((await asReviewer('approve', 'guarded', '--yes', '--digest', digest)).code).toBe(0);
  expect(world.crates.get('guarded')!.spec.nodes).toBe(3);
  expect((await run('history', 'guarded')).stdout).toMatch(
    /update +succeeded .* local:author +local:reviewer +--now/,
  );
  expect((await withEnv('SLIPWAY_USER', 'a\nb', () => run('get'))).stderr).toContain('SLIPWAY_USER must be');
});

test('a cancelled delete is not retried unasked', async () => {
  await create('spared', {}, { lifecycle: { approval: true } });
  await run('delete', 'spared', '--yes');
  expect((await run('cancel', 'spared')).stderr).toContain('Nothing has been sent to the vendor');
  expect((await run('retry', 'spared')).stderr).toContain('Pass --yes to delete spared');
  expect(await json('retry', 'spared', '--yes')).toMatchObject({ type: 'delete', status: 'waiting' });
});

test('an operation says when its window opens, and --now does not wait for it', async () => {
  const month = ((new Date().getUTCMonth() + 6) % 12) + 1;
  const maintenance_window = { start: `0 3 1 ${month} *`, duration: '1h', time_zone: 'UTC' };
  const more = { lifecycle: { maintenance_window, expiry: { ttl: '900d' } } };
  await create('windowed', {}, more);
  expect((await run('plan', '-f', manifest('windowed', {}, more))).stdout).toMatch(
    /no changes\n +Note: .*window/,
  );
  expect((await run('get')).stdout).toMatch(/^windowed .* expiry warning in \d+d/m);
  expect((await run('get', 'windowed')).stdout).toMatch(/Scheduled\n[^]* delete +[\d-]+ [\d:]+ UTC/);

  const upgrade = ['apply', '--yes', '-f', manifest('windowed', { version: '2.0' }, more)];
  expect(await run(...upgrade)).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(/window opens, at \d+-\d+-01 03:00 UTC \(in \d+d/),
  });
  expect((await run('cancel', 'windowed')).code).toBe(0);
  expect((await run(...upgrade, '--now')).code).toBe(0);
  expect(versionsOf('windowed')).toEqual(['2.0']);
});

describe('a rollout', () => {
  async function fleet(group, size, more = {}) {
    const names = Array.from({ length: size }, (_, index) => `${group}-${index}`);
    for (const name of names) manifest(name, {}, { labels: { group }, ...more }, `${group}/${name}.yaml`);
    expect((await run('apply', '--yes', '-f', folder.path(group))).code).toBe(0);
    const to = (version, soak = '1s') => [
      'rollout',
      '--selector',
      `group=${group}`,
      '--set',
      `spec.version=${version}`,
      '--soak',
      soak,
    ];
    return { names, to };
  }

  test('is previewed, asked about, and followed wave by wave', async () => {
    const { names, to } = await fleet('web', 3);
    const preview = await run(...to('1.10'), '--set', 'spec.nodes=2', '--wave', '50%', '--dry-run');
    expect(preview.stdout).toMatch(/Wave 1 of 2, the canary.*\n +web-0\n[^]*Wave 2 of 2.*\n +web-1, web-2\n/);
    expect(preview.stdout).toContain('spec.nodes: 1 → 2');
    expect((await run(...to('1.10'))).code).toBe(2);
    expect(await json('rollout', 'list')).toEqual([]);

    const done = await run(...to('1.10'), '--wave', '2', '--yes');
    expect(done).toMatchObject({ code: 0, stdout: expect.stringContaining('succeeded: 3 of 3 succeeded') });
    expect(done.stderr).toMatch(
      /Following[^]*Wave 1 of 2[^]*web-0: succeeded[^]*Wave 2 of 2[^]*web-2: succeeded/,
    );
    expect(versionsOf(...names)).toEqual(['1.10', '1.10', '1.10']);
    expect((await run('history', 'web-1')).stdout).toMatch(/rollout:ro-\w+ for local:author/);
    expect(await run(...to('1.10'))).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('nothing to roll out'),
    });
  });

  test('of manifests halts at a bad canary, and is resumed without it', async () => {
    const { names } = await fleet('db', 2);
    manifest('db-0', { version: BROKEN_VERSION }, {}, 'db/db-0.yaml');
    manifest('db-1', { version: '2.0' }, {}, 'db/db-1.yaml');
    const halted = await run('rollout', '-f', folder.path('db'), '--soak', '1s', '--yes');
    expect(halted).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/halted[^]*db-0: rolled-back[^]*rollout resume/),
    });
    expect(versionsOf(...names)).toEqual(['1.0', '1.0']);

    const [{ id }] = await json('rollout', 'list');
    expect((await run('rollout', 'list')).stdout).toMatch(
      new RegExp(`^${id} +halted +0 of 2 succeeded, 1 failed`, 'm'),
    );
    expect((await run('rollout', 'resume', id, '--dry-run')).code).toBe(2);
    expect((await run('rollout', 'watch', id)).code).toBe(1);
    expect((await json('rollout', 'resume', id, '--skip-failed', '--no-wait')).status).toBe('running');
    expect((await run('rollout', 'watch', id)).code).toBe(0);
    expect(versionsOf(...names)).toEqual(['1.0', '2.0']);
  });

  test('is pending while it waits for an approval, and can be cancelled', async () => {
    const { to } = await fleet('pay', 2, { lifecycle: { approval: true } });
    const held = await run(...to('2.0', '9d'), '--yes', '-o', 'json');
    expect(held).toMatchObject({ code: 3, stderr: expect.stringContaining('slipway approve pay-0') });
    const { id } = held.json();
    expect(await run('rollout', 'cancel', id)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('was cancelled'),
    });
    expect((await run('rollout', 'watch', id)).code).toBe(1);
  });

  test.each([
    [['--selector', 'a=b'], 'Say what to roll out'],
    [['--selector', '==', '--set', 'spec.a=1'], 'must be terms such as'],
    [['--set', 'version=1'], 'must be a path such as spec.version'],
    [['--set', 'spec.version'], 'a path and a value'],
    [['--set', 'spec.a=1', '--set', 'spec.a=2'], 'already set'],
    [['--set', 'spec.a=1', '-f', 'x'], 'cannot be used with'],
    [['--wave', '120%'], 'a share such as 25%'],
  ])('refuses %j', async (args, message) => {
    expect(await run('rollout', ...args)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    });
  });
});
