/** What Slipway says that a cancel, a rollback or a retry will do is what they do. */
import { describe, expect, it } from 'vitest';
import { done, pending } from '../../shared/model/driver.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import { isAt, secondsTaken, startToy, startToyWith, toy } from './toy.ts';

const cancel = (slipway) => slipway.call('POST', 'clusters/one/cancel');

/** Version 2 does not boot, and the way back is as the test says. */
async function startStuck(planRollback, lifecycle = {}) {
  const scene = await startToyWith(toy({}, { lifecycle }));
  const plain = scene.driver.upgrade.planRollback;
  scene.world.brokenVersion = 2;
  scene.driver.upgrade.planRollback = (input) => planRollback(input, plain(input));
  const operation = await scene.slipway.apply(toy({ version: 2 }, { lifecycle }));
  expect(operation.status).toBe('needs-attention');
  return { ...scene, operation };
}

const never = () => ({ impossible: 'The data has been migrated.' });
const onlyFromBackup = ({ flags }, plan) => (flags.restoreBackup ? plan : never());

describe('a rollback', () => {
  it('aims at what ran, also when it is asked for later', async () => {
    const { slipway, world } = await startToyWith();
    world.cluster.version = 2;
    await slipway.apply(toy({ version: 3 }));
    expect(await slipway.run('rollback', 'one')).toMatchObject({
      status: 'succeeded',
      changes: [{ path: 'spec.version', from: 3, to: 2 }],
    });
    expect([world.sent, (await slipway.get('one')).spec.version]).toEqual([['version 3', 'version 2'], 2]);
  });

  it('by hand keeps a plain apply from running the upgrade again', async () => {
    const { slipway } = await startToyWith();
    await slipway.apply(toy({ version: 2 }));
    await slipway.run('rollback', 'one');
    const { refusal } = await slipway.plan(toy({ version: 2, nodes: 2 }));
    expect(refusal).toMatch(/rolled back by hand.*run `slipway apply --retry`/);
    expect((await slipway.apply(toy({ version: 2 }), { retry: true })).status).toBe('succeeded');
  });

  it('is not offered where it cannot work, and after trying it anyway, retry goes forward', async () => {
    const { slipway, world, operation } = await startStuck(never);
    expect(operation.error).not.toContain('slipway rollback');
    const rollback = await slipway.run('rollback', 'one');
    expect(rollback).toMatchObject({ status: 'failed', error: expect.stringContaining('slipway retry one') });
    expect(rollback.error).not.toContain('slipway rollback');

    world.brokenVersion = 0;
    expect((await slipway.run('retry', 'one')).status).toBe('succeeded');
    expect(await slipway.get('one')).toMatchObject({ status: 'ready', spec: { version: 2 } });
  });

  it('is offered with the flag that it needs', async () => {
    const { slipway, operation } = await startStuck(onlyFromBackup);
    expect(operation.error).toContain('`slipway rollback one --restore-backup`');
    expect(operation.error).not.toContain('`slipway rollback one`');
    expect((await slipway.run('rollback', 'one')).error).toContain('--restore-backup');
    expect(await slipway.run('retry', 'one', { restore_backup: true })).toMatchObject({
      type: 'rollback',
      status: 'succeeded',
    });
  });

  it('is not offered with a flag that protection refuses', async () => {
    const { operation } = await startStuck(onlyFromBackup, { deletion_protection: true });
    expect(operation.error).toContain('deletion protection');
    expect(operation.error).not.toContain('slipway rollback');
  });
});

describe('an upgrade that needs attention', () => {
  it('still has its soak to pass when the vendor has finished it', async () => {
    const { slipway, world } = await startStuck(never, { upgrade: { soak: '20m' } });
    world.brokenVersion = 0;
    const operation = await slipway.run('retry', 'one');
    expect([operation.status, world.sent]).toEqual(['succeeded', ['version 2']]);
    expect(secondsTaken(operation)).toBeCloseTo(20 * 60, 0);
  });

  it.each([true, false])(
    'is retried without undoing a lifecycle applied since (after a rollback: %s)',
    async (rollsBack) => {
      const { slipway, world } = await startStuck(never);
      world.beforePoll = () => {
        throw new SlipwayError('vendor', 'Down.');
      };
      await slipway.apply(toy({}, { lifecycle: { deletion_protection: true } }));
      Object.assign(world, { beforePoll: () => undefined, brokenVersion: 0 });
      if (rollsBack) await slipway.run('rollback', 'one');
      await slipway.run('retry', 'one');
      expect(await slipway.get('one')).toMatchObject({
        spec: { version: 2 },
        lifecycle: { deletion_protection: true },
      });
    },
  );

  it('is not run again by a plain apply', async () => {
    const { slipway, world } = await startStuck(never);
    world.cluster.version = 1;
    expect(await slipway.apply(toy({ version: 2 }))).toMatchObject({
      status: 'failed',
      error: expect.stringContaining('was left unfinished'),
    });
    expect(world.sent).toEqual(['version 2']);
  });
});

describe('a create that stops halfway', () => {
  it.each([
    [{}, ['retry', 'delete']],
    [{ deletion_protection: true }, ['retry']],
    [{ read_only: true }, []],
  ])('under %j offers %j', async (lifecycle, commands) => {
    const { slipway, driver } = await startToy();
    driver.actions.scale.start = () => Promise.reject(new SlipwayError('vendor', 'Over quota.'));
    const { error } = await slipway.apply(toy({}, { lifecycle }));
    expect([...error!.matchAll(/`slipway (\w+)/g)].map(([, command]) => command)).toEqual(commands);
  });
});

describe('retry', () => {
  it('refuses when another operation has come in between', async () => {
    const { slipway, world } = await startToyWith();
    world.brokenVersion = 2;
    const { id } = await slipway.apply(toy({ version: 2 }));
    await slipway.apply(toy({ zone: 'b' }));
    await expect(slipway.run('retry', 'one', { operation: id })).rejects.toThrow('no longer the newest');
  });
});

describe('a cancel', () => {
  it.each([
    ['plan', { version: 2 }, 'withdraws', 'cancelled', { version: 1 }],
    ['upgrade', { version: 2 }, 'withdraws', 'cancelled', { version: 1 }],
    ['gate', { version: 2 }, 'rolls-back', 'rolled-back', { version: 1 }],
    ['commit', { version: 2 }, 'too-late', 'succeeded', { version: 2 }],
    ['commit', { version: 2, nodes: 2 }, 'stops', 'cancelled', { version: 2, nodes: 1 }],
    ['verify', { version: 2, nodes: 2 }, 'too-late', 'succeeded', { version: 2, nodes: 2 }],
  ])(
    'before the %s phase of %j %s, and leaves the cluster ready',
    async (phase, spec, outcome, status, left) => {
      const { slipway, world } = await startToyWith();
      let promised;
      slipway.once(isAt(phase), async () => (promised = (await cancel(slipway)).onCancel.outcome));
      const operation = await slipway.apply(toy(spec));
      expect([promised, operation.status, operation.onCancel]).toEqual([outcome, status, undefined]);
      expect(await slipway.get('one')).toMatchObject({ status: 'ready', spec: left });
      expect(world.cluster).toMatchObject(left);
    },
  );

  it('after the vendor has finished the last step, before any poll has seen it, is too late too', async () => {
    const { slipway, world } = await startToyWith();
    world.busySeconds = 600;
    slipway.once(
      () => world.sent.length > 0 && slipway.clock.now() >= world.readyAt,
      () => cancel(slipway),
    );
    expect((await slipway.apply(toy({ nodes: 2 }))).status).toBe('succeeded');
  });

  it('after the last step waits out a poll that lags', async () => {
    const { slipway, world } = await startToyWith();
    slipway.once(isAt('verify'), async () => {
      const showsAt = slipway.clock.after(45);
      world.health = () => (slipway.clock.now() < showsAt ? pending('scaling') : done);
      await cancel(slipway);
    });
    expect((await slipway.apply(toy({ nodes: 2 }))).status).toBe('succeeded');
  });

  it('that lands while a step is about to send keeps its word that nothing changes', async () => {
    const { slipway, world, driver } = await startToyWith();
    const { start } = driver.actions.scale;
    let promised;
    driver.actions.scale.start = async (context, goal) => {
      promised = (await cancel(slipway)).onCancel.outcome;
      return start(context, goal);
    };
    expect((await slipway.apply(toy({ nodes: 2 }))).status).toBe('cancelled');
    expect([promised, world.sent]).toEqual(['withdraws', []]);
  });

  it("that lands during the gate's last poll gets the rollback that it was promised", async () => {
    const { slipway, world, driver } = await startToyWith();
    const { observe } = driver;
    slipway.once(isAt('gate'), () => {
      driver.observe = async () => ((driver.observe = observe), await cancel(slipway), observe());
    });
    expect([(await slipway.apply(toy({ version: 2 }))).status, world.cluster.version]).toEqual([
      'rolled-back',
      1,
    ]);
  });

  it('promises no rollback of an upgrade that has none', async () => {
    const { slipway, driver } = await startToyWith();
    const plan = driver.plan.apply;
    driver.plan.apply = (input) => ({ ...plan(input), onCancel: { irreversible: 'Toy never goes back.' } });
    driver.upgrade.planRollback = never;
    let promised;
    slipway.once(isAt('gate'), async () => (promised = (await cancel(slipway)).onCancel));
    expect((await slipway.apply(toy({ version: 2 }))).status).toBe('needs-attention');
    expect(promised).toEqual({
      outcome: 'needs-attention',
      description: expect.stringContaining('never goes back'),
    });
  });
});
