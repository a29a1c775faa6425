import { describe, expect, it } from 'vitest';
import { done, failed, pending } from '../../shared/model/driver.ts';
import { SlipwayError, TransientError } from '../../shared/model/errors.ts';
import { secondsTaken, startToy, startToyWith, toy } from './toy.ts';

describe('deletion protection', () => {
  const lifecycle = { deletion_protection: true };

  it('refuses a delete, and a replace in the apply that lifts it', async () => {
    const { slipway, world } = await startToyWith(toy({}, { lifecycle }));
    await expect(slipway.run('delete', 'one')).rejects.toThrow('deletion protection');
    expect((await slipway.execute('delete', { name: 'one' })).cause).toContain('deletion protection');
    expect((await slipway.apply(toy({ zone: 'b' }), { replace: true })).error).toContain(
      'deletion protection',
    );
    expect(world.sent).toEqual([]);
  });

  it('is lifted by an apply of its own, even on a broken cluster', async () => {
    const { slipway, world } = await startToyWith(toy({}, { lifecycle }));
    world.health = () => failed('On fire.');
    world.cluster.nodes = 0;
    expect((await slipway.plan(toy())).changes).toEqual([
      { path: 'lifecycle.deletion_protection', from: true, to: false, effect: 'in-place' },
    ]);
    expect((await slipway.apply(toy())).status).toBe('succeeded');
    expect((await slipway.run('delete', 'one')).status).toBe('succeeded');
  });
});

describe('a guard', () => {
  it.each([
    ['read_only', 'has drifted', (world) => (world.cluster.nodes = 7), 'ready'],
    ['deletion_protection', 'is gone', (world) => (world.cluster = undefined), 'gone'],
  ])(
    '%s can be lifted on a cluster that %s, which is left as it is',
    async (guard, _state, spoil, status) => {
      const { slipway, world } = await startToyWith(toy({}, { lifecycle: { [guard]: true } }));
      spoil(world);
      expect((await slipway.apply(toy())).status).toBe('succeeded');
      const cluster = await slipway.get('one');
      expect([cluster.status, cluster.lifecycle[guard], cluster.drift, world.sent]).toEqual([
        status,
        false,
        undefined,
        [],
      ]);
      expect((await slipway.plan(toy())).steps).not.toEqual([]);
    },
  );

  it('keeps a rollback from restoring a backup over a protected cluster', async () => {
    const { slipway } = await startToyWith();
    await slipway.apply(toy({ version: 2 }, { lifecycle: { deletion_protection: true } }));
    await expect(slipway.run('rollback', 'one', { restore_backup: true })).rejects.toThrow(
      'deletion protection',
    );
  });
});

describe('read_only', () => {
  it('refuses every change until it has been lifted on its own', async () => {
    const { slipway, world } = await startToyWith(toy({}, { lifecycle: { read_only: true } }));
    expect((await slipway.plan(toy({ nodes: 2 }))).refusal).toContain('read-only');
    expect((await slipway.apply(toy({ nodes: 2 }))).error).toContain('read-only');
    await expect(slipway.run('delete', 'one')).rejects.toThrow('read-only');
    expect(world.sent).toEqual([]);

    await slipway.apply(toy());
    expect((await slipway.apply(toy({ nodes: 2 }))).status).toBe('succeeded');
  });
});

describe('an upgrade', () => {
  it('is rolled back when it misses its deadline', async () => {
    const { slipway, world } = await startToyWith();
    world.busySeconds = 3600;
    world.afterSend = () => (world.busySeconds = 5);
    const operation = await slipway.apply(
      toy({ version: 2 }, { lifecycle: { deadlines: { upgrade: '10m' } } }),
    );
    expect(operation).toMatchObject({
      status: 'rolled-back',
      error: expect.stringContaining('deadline of 10m. Last seen: busy'),
    });
    expect(operation.steps.map(({ phase, status }) => [phase, status])).toEqual([
      ['upgrade', 'failed'],
      ['rollback', 'done'],
    ]);
  });

  it('is held for the stored soak, and rolled back if it sickens meanwhile', async () => {
    const { slipway, world } = await startToyWith(toy({}, { lifecycle: { upgrade: { soak: '20m' } } }));
    const sickAt = slipway.clock.after(15 * 60);
    world.health = () =>
      world.cluster.version === 2 && slipway.clock.now() > sickAt ? failed('Leaking.') : done;
    expect((await slipway.apply(toy({ version: 2, nodes: 2 }))).status).toBe('rolled-back');
    expect(world.sent).toEqual(['version 2', 'version 1']);
    expect((await slipway.get('one')).spec).toMatchObject({ version: 1, nodes: 1 });

    world.health = () => done;
    expect(secondsTaken(await slipway.run('retry', 'one'))).toBeGreaterThan(20 * 60);
  });

  it('stands once it is committed, though a later edit fails', async () => {
    const { slipway, driver, world } = await startToyWith();
    driver.actions.scale.start = () => Promise.reject(new SlipwayError('vendor', 'Over quota.'));
    expect(await slipway.apply(toy({ version: 2, nodes: 9 }))).toMatchObject({
      status: 'failed',
      errorCode: 'vendor',
    });
    expect(await slipway.get('one')).toMatchObject({ status: 'failed', spec: { version: 2, nodes: 1 } });
    expect(world.sent).toEqual(['version 2']);
  });

  it('that the vendor refuses is a plain failure, with nothing to roll back', async () => {
    const { slipway, driver, world } = await startToyWith();
    driver.actions.version.start = (context) =>
      context.send(() => Promise.reject(new SlipwayError('vendor', 'No.')));
    expect(await slipway.apply(toy({ version: 2 }))).toMatchObject({
      status: 'failed',
      error: expect.stringContaining('Nothing was changed'),
    });
    expect(await slipway.get('one')).toMatchObject({ status: 'ready', generation: 1 });
    expect(world.sent).toEqual([]);
  });

  it('is rolled back by a cancel, which is then refused, and may be applied again', async () => {
    const { slipway, world } = await startToyWith();
    const cancel = () => slipway.request('POST', '/v1/clusters/one/cancel');
    let duringRollback;
    slipway.once(() => world.sent.length === 1, cancel);
    slipway.once(
      () => world.sent.length === 2,
      async () => (duringRollback = await cancel()),
    );
    expect(await slipway.apply(toy({ version: 2 }))).toMatchObject({
      status: 'rolled-back',
      error: expect.stringContaining('Cancelled by tester'),
    });
    expect(duringRollback.body.detail).toContain('cannot be cancelled');
    expect((await slipway.apply(toy({ version: 2 }))).status).toBe('succeeded');
  });

  it('that was rolled back stays refused through other applies, until --retry', async () => {
    const { slipway, world } = await startToyWith();
    world.brokenVersion = 2;
    await slipway.apply(toy({ version: 2 }));
    await slipway.apply(toy({ nodes: 2 }));
    world.brokenVersion = 0;
    const { refusal } = await slipway.plan(toy({ version: 2, nodes: 3 }));
    expect(refusal).toContain('apply --retry');
    expect(refusal).not.toContain('slipway retry');
    expect((await slipway.plan(toy({ version: 3 }))).refusal).toBeUndefined();
    expect((await slipway.apply(toy({ version: 2 }), { retry: true })).status).toBe('succeeded');
  });

  it('can be taken back afterwards, keeping the edits and the lifecycle that came with it', async () => {
    const { slipway } = await startToyWith();
    await expect(slipway.run('rollback', 'one')).rejects.toThrow('no upgrade to roll back');
    await slipway.apply(toy({ version: 2, nodes: 2 }, { lifecycle: { deletion_protection: true } }));
    expect(await slipway.run('rollback', 'one')).toMatchObject({ type: 'rollback', status: 'succeeded' });
    expect(await slipway.get('one')).toMatchObject({
      spec: { version: 1, nodes: 2 },
      lifecycle: { deletion_protection: true },
    });
  });

  it('is not called rolled back while the old version is not seen', async () => {
    const { slipway, world, driver } = await startToyWith();
    world.brokenVersion = 2;
    const { planRollback } = driver.upgrade;
    driver.upgrade.planRollback = () => ({ steps: [] });
    expect((await slipway.apply(toy({ version: 2 }))).status).toBe('needs-attention');
    driver.upgrade.planRollback = planRollback;
    expect((await slipway.run('rollback', 'one')).status).toBe('succeeded');
    expect((await slipway.get('one')).status).toBe('ready');
  });
});

describe('outcomes', () => {
  it('is not success while a poll shows something left to do', async () => {
    const { slipway, driver } = await startToyWith();
    driver.actions.scale.start = async () => done;
    expect(await slipway.apply(toy({ nodes: 2 }))).toMatchObject({
      status: 'failed',
      error: expect.stringContaining('Left to do: scale'),
    });
  });

  it('keeps a cluster that never became healthy, so that it can be deleted', async () => {
    const { slipway, world } = await startToy();
    world.health = () => pending('booting');
    expect((await slipway.apply(toy({}, { lifecycle: { deadlines: { health: '2m' } } }))).error).toContain(
      'within 2m. Last seen: booting',
    );
    expect((await slipway.get('one')).status).toBe('failed');
    expect((await slipway.run('retry', 'one')).status).toBe('failed');
    await slipway.run('delete', 'one');
    expect(world.cluster).toBeUndefined();
  });

  it('leaves no cluster behind when a create fails before sending, and masks the credential', async () => {
    const { slipway, driver } = await startToy();
    driver.observe = () => Promise.reject(new TypeError('the-key-to-the-toy-box is not a function'));
    expect(await slipway.apply(toy())).toMatchObject({
      status: 'failed',
      errorCode: 'internal',
      error: expect.stringContaining('[redacted]'),
    });
    expect((await slipway.call('GET', 'clusters')).items).toEqual([]);
    expect(await slipway.everythingVisible()).not.toContain('the-key-to-the-toy-box');
  });

  it('runs a batch side by side, and shows an estimate once it has seen the action before', async () => {
    const { slipway, world } = await startToyWith();
    world.busySeconds = 600;
    expect(secondsTaken(await slipway.apply(toy({ addons: ['a', 'b', 'c'] })))).toBeLessThan(700);

    let running;
    slipway.once(
      () => world.sent.length > 3,
      async () => ([running] = (await slipway.history('one'))[0].steps),
    );
    await slipway.apply(toy({ addons: ['a', 'b', 'c', 'd'] }));
    expect(running).toMatchObject({ title: 'd', status: 'running', message: 'busy' });
    expect((Date.parse(running.expectedEndAt) - Date.parse(running.startedAt)) / 1000).toBeCloseTo(610, -2);
  });
});

describe('a vendor that asks for a long pause', () => {
  async function throttled() {
    const scene = await startToyWith();
    const polls: number[] = [];
    scene.driver.actions.scale.check = async ({ clock }) => {
      if (polls.push(clock.now()) > 1) return done;
      throw new TransientError('Slow down.', { retryAfterSeconds: 1000 });
    };
    return { ...scene, polls };
  }

  it('is left alone for that long', async () => {
    const { slipway, polls } = await throttled();
    await slipway.apply(toy({ nodes: 2 }));
    expect(polls[1] - polls[0]).toBe(1_000_000);
  });

  it('does not hold up a cancel', async () => {
    const { slipway, polls } = await throttled();
    slipway.once(
      () => polls.length > 0,
      () => slipway.call('POST', 'clusters/one/cancel'),
    );
    expect(secondsTaken(await slipway.apply(toy({ nodes: 2 })))).toBeLessThan(200);
  });
});

describe('ownership', () => {
  it('does not let two names manage one cluster', async () => {
    const { slipway } = await startToyWith();
    expect((await slipway.import(toy({}, { name: 'two' }), 'toy-1')).error).toContain(
      'already manages "toy-1", as "one"',
    );
  });

  it('lets only one of two simultaneous imports through', async () => {
    const { slipway } = await startToyWith();
    await slipway.run('forget', 'one');
    const operations = await Promise.all(
      ['two', 'three'].map((name) => slipway.import(toy({}, { name }), 'toy-1')),
    );
    expect(operations.map(({ status }) => status).sort()).toEqual(['failed', 'succeeded']);
  });

  it('stores what is really there when an imported manifest differs', async () => {
    const { slipway, world } = await startToyWith();
    await slipway.run('forget', 'one');
    expect((await slipway.import(toy({ zone: 'b' }), 'toy-1')).error).toContain(
      'spec.zone, which cannot change',
    );
    expect((await slipway.import(toy({ version: 2 }), 'toy-1')).status).toBe('succeeded');
    expect((await slipway.get('one')).spec.version).toBe(1);
    expect(world.sent).toEqual([]);
  });

  it('imports a cluster that no manifest may describe, at the version that it runs', async () => {
    const { slipway, world } = await startToyWith();
    await slipway.run('forget', 'one');
    world.cluster.nodes = 0.5;
    const { notes } = await slipway.plan(toy({ version: 2 }), { import: 'toy-1' });
    expect(notes.at(-1)).toContain("the cluster's own spec.nodes");
    expect((await slipway.import(toy({ version: 2 }), 'toy-1')).status).toBe('succeeded');
    expect(await slipway.check('one')).toMatchObject({
      spec: { version: 1 },
      drift: { fields: [{ path: 'spec.nodes', wanted: 1, found: 0.5 }] },
    });
  });

  it('refuses a connection through which the cluster cannot be seen', async () => {
    const { slipway, driver } = await startToyWith();
    await slipway.setConnection('others', { kind: 'toy', key: 'another account' });
    driver.observe = async () => undefined;
    await expect(slipway.plan(toy({}, { connection: 'others' }))).rejects.toThrow(
      'cannot be seen through connection "others"',
    );
  });
});
