/** Guards follow what a plan does, whichever verb, field or person led to it. */
import { describe, expect, it } from 'vitest';
import { SlipwayError, TransientError } from '../../shared/model/errors.ts';
import { oceanEcs } from '../conformance/cases/ocean-ecs.ts';
import { sceneOf } from '../../infra/testing/conformance/scene.ts';
import { cluster, DAY, startFleet } from '../fleet/scene.ts';
import { startHarness } from '../support/harness.ts';
import { isAt, startToyWith, toy } from './toy.ts';

const window = { maintenance_window: { start: '0 2 * * 6', duration: '4h', time_zone: 'UTC' } };

/** Has the toy's scale step carry these flags. */
function flagSteps(driver, flags) {
  const plan = driver.plan.apply;
  driver.plan.apply = (input) => ({
    ...plan(input),
    steps: plan(input).steps.map((step) => ({ ...step, ...flags })),
  });
}

describe('deletion protection', () => {
  const lifecycle = { deletion_protection: true };

  it('refuses any plan with a destructive step, with --replace too, and keeps that plan', async () => {
    const { slipway, world, driver } = await startToyWith(toy({ nodes: 2 }, { lifecycle }));
    flagSteps(driver, { destructive: true });
    expect(await slipway.apply(toy({ nodes: 1 }, { lifecycle }), { replace: true })).toMatchObject({
      status: 'failed',
      error: expect.stringMatching(/"scale" is destructive.*deletion protection/),
      changes: [{ path: 'spec.nodes', from: 2, to: 1 }],
      steps: [{ title: 'scale', status: 'skipped', destructive: true }],
    });
    expect(world.sent).toEqual([]);
  });

  it('is lifted on a half-made cluster whose version the driver pinned', async () => {
    const { slipway, vendor } = await startFleet();
    const unpinned = (guards) => cluster('a', guards, { version: undefined, open_ports: { ssh: true } });
    slipway.once(isAt('configure'), () => slipway.call('POST', 'clusters/a/cancel'));
    expect((await slipway.apply(unpinned(lifecycle))).status).toBe('cancelled');
    expect(await slipway.plan(unpinned({}))).toMatchObject({ type: 'update', steps: [] });
    vendor.faults.arm({ type: 'unavailable', times: 100_000 });
    expect((await slipway.apply(unpinned({}))).status).toBe('succeeded');
  });

  it.each([true, false])(
    'keeps a new restore_backup from a rollback, with protection %s in it',
    async (stays) => {
      const { slipway, world, driver } = await startToyWith(toy({}, { lifecycle }));
      const { planRollback } = driver.upgrade;
      driver.upgrade.planRollback = (input) =>
        input.lifecycle.upgrade.restore_backup ? planRollback(input) : { impossible: 'It takes the backup.' };
      world.brokenVersion = 2;
      const allowing = { deletion_protection: stays, upgrade: { restore_backup: true } };
      expect((await slipway.apply(toy({ version: 2 }, { lifecycle: allowing }))).status).toBe(
        'needs-attention',
      );
      expect(world.sent).toEqual(['version 2']);
    },
  );
});

describe('the maintenance window', () => {
  it('holds a stop that a field asks for', async () => {
    const { slipway, sent } = await startFleet(cluster('a', window));
    expect((await slipway.apply(cluster('a', window, { update_state: 'stop' }))).status).toBe('waiting');
    expect(sent()).toEqual([]);
  });

  it('is waited for again when an outage keeps an operation from beginning in it', async () => {
    const { slipway, world } = await startToyWith(toy({}, { lifecycle: window }));
    const operation = await slipway.apply(toy({ version: 2 }, { lifecycle: window }));
    slipway.once(isAt('upgrade'), () => slipway.pass(5 * 3600));
    await slipway.tickAt('2030-01-12T02:00Z');
    expect([(await slipway.finished(operation)).waiting?.until, world.sent]).toEqual([
      '2030-01-19T02:00:00.000Z',
      [],
    ]);
    await slipway.tickAt('2030-01-19T02:00Z');
    expect([(await slipway.finished(operation)).status, world.sent]).toEqual(['succeeded', ['version 2']]);
  });

  it("holds an edit that takes an Ocean cluster's capacity to zero", async () => {
    const { slipway, manifest } = sceneOf(oceanEcs, await startHarness({ simulate: ['ocean-ecs'] }));
    const created = { ...manifest('created'), lifecycle: window };
    await slipway.apply(created);
    const spec = { ...created.spec, min_size: 0, desired_capacity: 0, update_policy: undefined };
    expect((await slipway.apply({ ...created, spec })).status).toBe('waiting');
  });

  it('holds a disruptive step, though every change is in place', async () => {
    const { slipway, driver } = await startToyWith(toy({}, { lifecycle: window }));
    flagSteps(driver, { disruptive: true });
    expect((await slipway.apply(toy({ nodes: 2 }, { lifecycle: window }))).status).toBe('waiting');
  });
});

describe('approval', () => {
  const lifecycle = { approval: true };
  const change = toy({ nodes: 2 }, { lifecycle });
  const sso = (role, user, account = 1) =>
    `arn:aws:sts::${account}:assumed-role/AWSReservedSSO_${role}_0a1b/${user}`;

  async function startAsking() {
    const { slipway, world, driver } = await startToyWith(toy({}, { lifecycle }));
    const as = async (who, method, path, body?) => {
      const response = await slipway.request(method, `/v1/clusters/one${path}`, body, {}, who);
      await slipway.idle();
      return response.status;
    };
    const approve = async (who) =>
      as(who, 'POST', `/approve?digest=${(await slipway.history('one'))[0].waiting!.digest}`);
    return { slipway, world, driver, as, approve };
  }

  it.each([
    ['retries it', 'POST', '/retry', undefined],
    ['applies it again', 'PUT', '', change],
  ])('cannot come from the first author when someone else %s', async (_name, method, path, body) => {
    const { slipway, as, approve } = await startAsking();
    await as('alice', 'PUT', '', change);
    await as('carol', 'POST', '/cancel');
    expect((await slipway.history('one'))[0].changes).toMatchObject([{ path: 'spec.nodes', to: 2 }]);
    await as('bob', method, path, body);
    expect([await approve('alice'), await approve('bob'), await approve('carol')]).toEqual([422, 422, 202]);
  });

  it("cannot come from an unfinished upgrade's author when a retry goes on with it after another change", async () => {
    const { world, driver, as, approve } = await startAsking();
    world.brokenVersion = 2;
    driver.upgrade.planRollback = () => ({ impossible: 'The data has been migrated.' });
    await as('alice', 'PUT', '', toy({ version: 2 }, { lifecycle }));
    await approve('bob');
    const plan = driver.plan.apply;
    driver.plan.apply = () => {
      throw new SlipwayError('refused', 'No downgrade.');
    };
    await as('bob', 'PUT', '', toy({}, { lifecycle, labels: { team: 'b' } }));
    await approve('carol');
    driver.plan.apply = plan;
    await as('carol', 'POST', '/retry');
    expect([await approve('alice'), await approve('bob')]).toEqual([422, 202]);
  });

  it('may come from whoever asked for the same once, and got it', async () => {
    const { as, approve } = await startAsking();
    for (const manifest of [change, toy({}, { lifecycle })]) {
      await as('alice', 'PUT', '', manifest);
      await approve('bob');
    }
    await as('bob', 'PUT', '', change);
    expect(await approve('alice')).toBe(202);
  });

  it('takes one Identity Center user under two roles for one person', async () => {
    const { as, approve } = await startAsking();
    await as(sso('Deploy', 'alice@example.com'), 'PUT', '', change);
    expect(await approve(sso('Approve', 'Alice@example.com', 2))).toBe(422);
    expect(await approve(sso('Deploy', 'bob@example.com'))).toBe(202);
  });
});

describe('an expiry', () => {
  const expiring = (ttl) => ({ expiry: { ttl } });

  it('can be called off while the vendor is down, whatever the driver has pinned', async () => {
    const unpinned = (lifecycle) => cluster('a', lifecycle, { version: undefined });
    const { slipway, vendor, tickAfter } = await startFleet(unpinned(expiring('1d')));
    vendor.faults.arm({ type: 'unavailable', times: 100_000 });
    const { digest, notes } = await slipway.plan(unpinned({}));
    expect(notes.join()).toContain('HTTP 503');
    expect((await slipway.apply(unpinned({}), { digest })).status).toBe('succeeded');

    vendor.faults.clear();
    for (const _ of [1, 2, 3]) await tickAfter(DAY);
    expect(vendor.clusters()).toHaveLength(1);
  });

  it('is not called off by a manifest that also drops a field, while the vendor is down', async () => {
    const { slipway, vendor } = await startFleet(cluster('a', expiring('1d'), { init_script: 'true' }));
    vendor.faults.arm({ type: 'unavailable', times: 100_000 });
    expect((await slipway.apply(cluster('a'))).status).toBe('failed');
  });

  it('is put off by an upgrade that waits for its window, though that is then cancelled', async () => {
    const { slipway, world } = await startToyWith(toy({}, { lifecycle: { ...expiring('1d'), ...window } }));
    await slipway.apply(toy({ version: 2 }, { lifecycle: { ...expiring('30d'), ...window } }));
    await slipway.run('cancel', 'one');
    for (const _ of [1, 2, 3]) await slipway.tickAt(slipway.clock.now() + DAY);
    expect([(await slipway.get('one')).lifecycle.expiry?.ttl, world.sent]).toEqual(['30d', []]);
  });

  it('that came due under a lock gives its full notice again', async () => {
    const lifecycle = { ...expiring('1d'), approval: true };
    const { slipway, world } = await startToyWith(toy({}, { lifecycle }));
    await slipway.tickAt(slipway.clock.after(23 * 3600));
    await slipway.apply(toy({ nodes: 2 }, { lifecycle: { approval: true } }));
    slipway.pass(2 * 3600);
    await slipway.run('cancel', 'one');
    for (const minutes of [1, 58]) await slipway.tickAt(slipway.clock.after(minutes * 60));
    expect([slipway.events.filter(({ type }) => type === 'expiry.near').length, world.sent]).toEqual([2, []]);
    await slipway.tickAt(slipway.clock.after(5 * 60));
    expect(world.sent).toEqual(['delete']);
  });

  it('does not let a blip drop the steps of a plan that was previewed', async () => {
    const { slipway, world } = await startToyWith(toy({}, { lifecycle: expiring('1d') }));
    world.cluster.nodes = 5;
    const { digest } = await slipway.plan(toy());
    world.beforePoll = () => {
      world.beforePoll = () => undefined;
      throw new TransientError('HTTP 503.');
    };
    await slipway.apply(toy(), { digest });
    expect(world.sent).toEqual(['scale -4']);
  });

  it.each([
    ['longer', expiring('30d'), '30d'],
    ['removed', {}, undefined],
    ['shorter', expiring('2h'), '1d'],
  ])(
    'that is %s in an upgrade that is rolled back ends as the later of the two',
    async (_name, lifecycle, ttl) => {
      const { slipway, world } = await startToyWith(toy({}, { lifecycle: expiring('1d') }));
      world.brokenVersion = 2;
      expect((await slipway.apply(toy({ version: 2 }, { lifecycle }))).status).toBe('rolled-back');
      expect((await slipway.get('one')).lifecycle.expiry?.ttl).toBe(ttl);
      for (const _ of [1, 2, 3]) await slipway.tickAt(slipway.clock.now() + DAY);
      expect(world.cluster === undefined).toBe(ttl === '1d');
    },
  );
});
