/** What a kind has to report when its vendor misleads it, or the cluster is changed outside Slipway. */
import { describe, expect, it, onTestFinished } from 'vitest';
import type { SlipwayEvent } from '../../../shared/model/events.ts';
import type { FaultRequest } from '../../../shared/model/faults.ts';
import { valueAt } from '../../../shared/model/json.ts';
import type { Simulator } from '../../../shared/model/simulator.ts';
import { startSimulator, type Harness } from '../harness.ts';
import { beginCreated, expectStatus, type Conformance } from './scene.ts';

const UNREADABLE: FaultRequest[] = [
  { type: 'foreign-page', status: 200 },
  { type: 'foreign-page', status: 404 },
  { type: 'foreign-page', status: 408 },
  { type: 'empty-reply' },
  { type: 'unauthorized' },
  { type: 'false-not-found' },
  { type: 'throttle', seconds: 86_400 },
];
const SOME_TEXT: unknown = expect.any(String);

export function describeEvidence(subject: Conformance): void {
  const { specs } = subject;
  const kind = subject.kind.name;
  const withUpgrades = it.skipIf(!specs.upgraded);

  describe('when the vendor denies a cluster that exists', () => {
    it('neither shows it as gone nor creates another', async () => {
      const { slipway, vendor, manifest, mutations, name } = await beginCreated(subject);
      const sent = mutations().length;
      vendor.faults.arm({ type: 'false-not-found' });
      expect((await slipway.check(name)).status).not.toBe('gone');
      await tickAfter(slipway, 120);

      for (const type of ['false-not-found', 'empty-reply'] as const) {
        vendor.faults.arm({ type, times: 3 });
        expectStatus(await slipway.apply(manifest('created')), 'succeeded');
        expect(vendor.faults.armed).toEqual([]);
      }
      expect(mutations()).toHaveLength(sent);
      expect(await slipway.get(name)).toMatchObject({ status: 'ready', health: { status: 'healthy' } });
    });

    it.each([
      ['plan', 3],
      ['teardown', 1],
      ['teardown', 3],
    ])('deletes it all the same, denied in the %s phase %i times', async (phase, times) => {
      const { slipway, vendor, name } = await beginCreated(subject);
      const unspent = armOneByOne(slipway, vendor, phase, [{ type: 'false-not-found', times }]);
      expectStatus(await slipway.run('delete', name), 'succeeded');
      expect([vendor.clusters(), unspent()]).toEqual([[], []]);
    });

    it("refuses a connection through which it is denied, and keeps the cluster's own", async () => {
      const { slipway, vendor, name } = await beginCreated(subject);
      const other = await startSimulator(subject.kind, { clock: slipway.clock });
      onTestFinished(() => other.close());
      subject.shareServerIdentity?.(vendor, other);
      await expect(slipway.setConnection(`sandbox-${kind}`, other.connection)).rejects.toMatchObject({
        code: 'refused',
        message: expect.stringContaining(`cannot see "${name}"`) as unknown,
      });
      expect((await slipway.check(name)).health.status).toBe('healthy');
    });
  });

  describe('when replies cannot be read', () => {
    withUpgrades.each(['upgrade', 'gate'])(
      'carries a healthy upgrade through, from the %s phase on',
      async (phase) => {
        const { slipway, vendor, manifest, truth, name } = await beginCreated(subject);
        const unspent = armOneByOne(slipway, vendor, phase, UNREADABLE);
        const lifecycle = { upgrade: { soak: '2m' }, deadlines: { upgrade: '4h', health: '1h' } };
        const operation = await slipway.apply({ ...manifest('upgraded'), lifecycle });
        expectStatus(operation, 'succeeded');
        expect(unspent()).toEqual([]);
        expect((await slipway.get(name)).runningVersion).toBe(truth().version);
      },
    );

    withUpgrades('neither commits nor rolls back an upgrade that it cannot see', async () => {
      const { slipway, vendor, manifest, name } = await beginCreated(subject);
      slipway.once(isAt('gate'), () => vendor.faults.arm({ type: 'unauthorized', times: 100_000 }));
      const operation = await slipway.apply(manifest('upgraded'));
      expectStatus(operation, 'needs-attention');
      expect(operation.steps.filter(({ phase }) => phase === 'rollback')).toEqual([]);
      expect((await slipway.get(name)).health.status).toBe('unknown');

      vendor.faults.clear();
      expectStatus(await slipway.run('retry', name), 'succeeded');
    });

    withUpgrades('does not call an upgrade rolled back when reads lag for longer than it waits', async () => {
      const { slipway, vendor, manifest } = await beginCreated(subject);
      slipway.once(isAt('upgrade'), () => vendor.faults.arm({ type: 'stale-reads', seconds: 400 }));
      expect(['succeeded', 'needs-attention']).toContain((await slipway.apply(manifest('upgraded'))).status);
    });

    it('lets a cancel through a pause of a day', async () => {
      const { slipway, vendor, manifest, name } = await beginCreated(subject);
      slipway.once(isAt('configure'), () =>
        vendor.faults.arm({ type: 'throttle', seconds: 86_400, times: 100_000 }),
      );
      let cancelledAt = 0;
      slipway.once(
        (event) => isAt('configure')(event) && valueAt(event, ['control', 'next']) === 'wait',
        () => {
          cancelledAt = slipway.clock.now();
          return slipway.call('POST', `clusters/${name}/cancel`);
        },
      );
      expectStatus(await slipway.apply(manifest('updated')), 'cancelled');
      expect(slipway.clock.secondsSince(cancelledAt)).toBeLessThan(5 * 60);
    });

    it('keeps the last findings, and asks for a person once a revoked key has hidden it for long', async () => {
      const { slipway, vendor, name, id } = await beginCreated(subject);
      vendor.actOutside(id(), 'change');
      const seen = await slipway.check(name);
      expect(seen.drift).toMatchObject({ status: 'drifted', fields: [expect.anything()] });

      vendor.faults.arm({ type: 'unauthorized', times: 100_000 });
      await tickAfter(slipway, 6 * 3600);
      expect(await slipway.get(name)).toMatchObject({
        status: 'ready',
        health: { status: 'unknown', reason: SOME_TEXT },
        drift: {
          status: 'unknown',
          fields: seen.drift?.fields,
          lastKnown: { checkedAt: seen.drift?.checkedAt },
        },
        observedAt: seen.observedAt,
      });
      await tickAfter(slipway, 30 * 60);
      expect((await slipway.get(name)).status).toBe('needs-attention');
      expect(healthEvents(slipway)).toMatchObject([{ needsPerson: false }, { needsPerson: true }]);
    });
  });

  describe('when the cluster is changed outside Slipway', () => {
    it('shows it as unhealthy while it is broken, and reports both changes', async () => {
      const { slipway, vendor, name, id } = await beginCreated(subject);
      const { updatedAt, health } = await slipway.get(name);
      expect(health.status).toBe('healthy');
      vendor.actOutside(id(), 'break');
      await tickAfter(slipway, 6 * 3600);
      const now = new Date(slipway.clock.now()).toISOString();
      expect(await slipway.get(name)).toMatchObject({
        status: 'needs-attention',
        health: { status: 'unhealthy', reason: SOME_TEXT, checkedAt: now },
        observedAt: now,
        updatedAt,
      });

      vendor.actOutside(id(), 'repair');
      await tickAfter(slipway, 5 * 60);
      expect(await slipway.get(name)).toMatchObject({ status: 'ready', health: { status: 'healthy' } });
      expect(healthEvents(slipway)).toMatchObject([
        { status: 'unhealthy', needsPerson: true },
        { status: 'healthy', needsPerson: false },
      ]);
    });

    withUpgrades(
      'shows the version that an upgrade went on to reach after its execution was stopped',
      async () => {
        const { slipway, manifest, truth, name } = await beginCreated(subject);
        slipway.once(
          (event) => isAt('upgrade')(event) && truth().condition === 'busy',
          () => slipway.stopExecutions(),
        );
        await slipway.apply(manifest('upgraded'));
        slipway.pass(3600);
        expect((await slipway.check(name)).runningVersion).toBe(truth().version);
      },
    );

    it.skipIf(!specs.upgradedFurther)(
      'shows the version that runs, and takes a failed upgrade back to that one',
      async () => {
        const { slipway, vendor, manifest, truth, name, id } = await beginCreated(subject);
        const stored = await slipway.get(name);
        vendor.actOutside(id(), 'upgrade');
        const { version } = truth();
        expect(version).not.toBe(stored.runningVersion);
        expect(await slipway.check(name)).toMatchObject({ runningVersion: version, version: stored.version });

        vendor.faults.arm({ type: 'fail-upgrade' });
        expectStatus(await slipway.apply(manifest('upgradedFurther')), 'rolled-back');
        expect(truth()).toEqual({ version, condition: 'healthy' });
        expect(await slipway.get(name)).toMatchObject({ runningVersion: version, spec: stored.spec });
      },
    );
  });
}

/** Recognises the steps of a phase. */
function isAt(phase: string): (event: unknown) => boolean {
  return (event) => valueAt(event, ['phase']) === phase;
}

function tickAfter(slipway: Harness, seconds: number): Promise<unknown> {
  return slipway.tickAt(slipway.clock.after(seconds));
}

function healthEvents(slipway: Harness): SlipwayEvent[] {
  return slipway.events.filter(({ type }) => type === 'health.changed');
}

/** From `phase` on, arms each fault once the previous one has occurred. Returns a function that lists those left. */
function armOneByOne(
  slipway: Harness,
  vendor: Simulator,
  phase: string,
  faults: FaultRequest[],
): () => FaultRequest[] {
  const waiting = [...faults];
  let hasBegun = false;
  slipway.intercept = (_name, event, invoke) => {
    hasBegun ||= isAt(phase)(event);
    const next = hasBegun && vendor.faults.armed.length === 0 && waiting.shift();
    if (next) vendor.faults.arm(next);
    return invoke();
  };
  return () => [...waiting, ...vendor.faults.armed];
}
