/** A rollout beside other people, and over a vendor that cannot be read. */
import { describe, expect, it } from 'vitest';
import { cluster, startFleet } from './scene.ts';

const window = { maintenance_window: { start: '0 2 * * 6', duration: '4h', time_zone: 'UTC' } };
const bare = (name, lifecycle = {}, spec = {}) => cluster(name, lifecycle, { workers: [], ...spec });
const TO_NEXT = { selector: 'env=prod', set: { 'spec.version': '3.8.0' } };
const statusesOf = ({ waves }) => waves.flat().map(({ status }) => status);

async function roll(slipway, request = {}) {
  const { id } = await slipway.call(
    'POST',
    'rollouts',
    'manifests' in request ? request : { ...TO_NEXT, ...request },
  );
  await slipway.idle();
  return slipway.call('GET', `rollouts/${id}`);
}

async function cancelRollout(slipway) {
  const [{ id }] = (await slipway.call('GET', 'rollouts')).items;
  return slipway.call('POST', `rollouts/${id}/cancel`);
}

/** Calls `act` just before the first call to the table that `matches`. */
function beforeCall(slipway, matches, act) {
  slipway.interceptAws = async (_service, action, input, call) => {
    if (matches(action, input)) {
      slipway.interceptAws = undefined;
      await act();
    }
    return call();
  };
}

describe('a cancelled rollout', () => {
  it.each([
    ['is being started', (_action, { Item }) => Item?.sk.S === 'request'],
    ['is about to wait', (_action, { Item }) => Item?.open?.M.waiting !== undefined],
  ])('upgrades nothing at the next window, if its operation %s', async (_name, matches) => {
    const { slipway, sent } = await startFleet(bare('a', window));
    beforeCall(slipway, matches, () => cancelRollout(slipway));
    const rollout = await roll(slipway);
    expect((await slipway.get('a')).operation).toBeUndefined();
    await slipway.tickAt('2030-01-12T02:00Z');
    expect([rollout.status, statusesOf(rollout), sent()]).toEqual(['cancelled', ['pending'], []]);
  });

  it('shows how the operation that it left running ended', async () => {
    const { slipway } = await startFleet(bare('a'), bare('b'));
    slipway.once(
      ({ phase }) => phase === 'upgrade',
      () => cancelRollout(slipway),
    );
    expect(statusesOf(await roll(slipway))).toEqual(['succeeded', 'pending']);
    expect((await slipway.call('GET', 'rollouts')).items).toMatchObject([
      { status: 'cancelled', succeeded: 1 },
    ]);
  });
});

describe('a halted rollout', () => {
  it('can be cancelled, takes note of a retry, and does not repeat it when resumed', async () => {
    const { slipway, vendor } = await startFleet(bare('a'), bare('b'));
    vendor.faults.arm({ type: 'fail-upgrade' });
    const { id, status } = await roll(slipway, { soak: '0s' });
    expect([status, (await cancelRollout(slipway)).status]).toEqual(['halted', 'cancelled']);

    const retried = await slipway.run('retry', 'a');
    expect(await slipway.call('GET', `rollouts/${id}`)).toMatchObject({
      failed: 0,
      waves: [[{ status: 'succeeded', operation: retried.id }], [{ status: 'pending' }]],
    });
    await slipway.call('POST', `rollouts/${id}/resume`);
    await slipway.idle();
    expect((await slipway.call('GET', `rollouts/${id}`)).status).toBe('succeeded');
    expect((await slipway.get('a')).lastOperation).toBe(retried.id);
  });
});

describe('a resumed rollout', () => {
  it('does not repeat an upgrade that was rolled back before it, on a cluster that it never tried', async () => {
    const { slipway, vendor } = await startFleet(bare('a'), bare('b'));
    vendor.faults.arm({ type: 'fail-upgrade', times: 2 });
    await slipway.apply(bare('b', {}, { version: '3.8.0' }));
    const { id } = await roll(slipway, { soak: '0s' });
    await slipway.call('POST', `rollouts/${id}/resume`);
    await slipway.idle();
    expect(statusesOf(await slipway.call('GET', `rollouts/${id}`))).toEqual(['succeeded', 'failed']);
  });
});

describe('a rollout of manifests', () => {
  it('does not undo an apply that unlocks between its reads', async () => {
    const { slipway, atVendor } = await startFleet(bare('a'));
    const [hasConcluded, mayUnlock, hasUnlocked] = [1, 2, 3].map(() => Promise.withResolvers<void>());
    slipway.intercept = async (_name, { task }: any, invoke) => {
      if (task !== 'finish') return invoke();
      hasConcluded.resolve();
      await mayUnlock.promise;
      return invoke().finally(hasUnlocked.resolve);
    };
    slipway.once(
      ({ task }) => task === 'advance-rollout',
      async () => {
        await slipway.submit(bare('a', {}, { open_ports: { ssh: true } }));
        await hasConcluded.promise;
        slipway.interceptAws = async (_service, _action, { Key }, call) => {
          const response = await call();
          if (Key?.pk.S !== 'cluster#a' || Key.sk.S !== 'state') return response;
          slipway.interceptAws = undefined;
          mayUnlock.resolve();
          await hasUnlocked.promise;
          return response;
        };
      },
    );
    const rollout = await roll(slipway, { manifests: [bare('a', {}, { version: '3.8.0' })] });
    expect([rollout.status, atVendor('a').ports.ssh]).toEqual(['halted', true]);
  });
});

describe("a rollout's soak", () => {
  const isSoaking = ({ stage }) => stage === 'soak';

  it('is not earned while the canary cannot be read', async () => {
    const { slipway, vendor } = await startFleet(bare('a'), bare('b'));
    slipway.once(isSoaking, () => vendor.faults.arm({ type: 'unavailable', after: 1, times: 8 }));
    expect((await roll(slipway, { soak: '10m' })).status).toBe('succeeded');
    const [[canary], [second]] = [await slipway.history('a'), await slipway.history('b')];
    expect(Date.parse(second.createdAt) - Date.parse(canary.finishedAt!)).toBeGreaterThanOrEqual(18 * 60_000);
  });

  it('that a canary failed is not skipped by starting the rollout afresh', async () => {
    const { slipway, vendor, atVendor } = await startFleet(bare('a'), bare('b'));
    slipway.once(isSoaking, () => vendor.actOutside(atVendor('a').id, 'break'));
    expect(statusesOf(await roll(slipway))).toEqual(['unhealthy', 'pending']);
    expect([(await roll(slipway)).status, atVendor('b').version]).toEqual(['halted', '3.7.0']);
  });

  it('halts on a canary that stays unreadable, without calling it unhealthy', async () => {
    const { slipway, vendor } = await startFleet(bare('a'), bare('b'));
    slipway.once(isSoaking, () => vendor.faults.arm({ type: 'unauthorized', times: 1000 }));
    const rollout = await roll(slipway);
    expect([rollout.status, ...statusesOf(rollout)]).toEqual(['halted', 'unverified', 'pending']);
  });
});
