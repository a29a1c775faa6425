/** What every kind has to say when its vendor misleads, or someone else has been at the cluster. */
import { describe, expect, it, onTestFinished } from 'vitest';
import type { FaultRequest } from '../../shared/model/faults.ts';
import { SIMULATORS } from '../support/simulators.ts';
import { expectStatus, FLOWS, type Scene } from './flows.ts';
import type { Conformance } from './suite.ts';

const UNREADABLE: FaultRequest[] = [
  { type: 'foreign-page', status: 200 },
  { type: 'foreign-page', status: 404 },
  { type: 'foreign-page', status: 408 },
  { type: 'empty-reply' },
  { type: 'unauthorized' },
  { type: 'false-not-found' },
  { type: 'throttle', seconds: 86_400 },
];

const idOf = ({ vendor }: Scene): string => vendor.clusters()[0].id;
const tickAfter = ({ slipway }: Scene, seconds: number) => slipway.tickAt(slipway.clock.after(seconds));
const healthEvents = ({ slipway }: Scene) => slipway.events.filter(({ type }) => type === 'health.changed');
const isAt = (phase: string) => (event) => event.phase === phase;

/** Arms the faults one after another, each as soon as the one before has struck, from `phase` on. */
function armInTurn({ slipway, vendor }: Scene, phase: string, faults: FaultRequest[]) {
  const waiting = [...faults];
  let hasBegun = false;
  slipway.intercept = (_name, event: any, invoke) => {
    hasBegun ||= event.phase === phase;
    if (hasBegun && waiting.length > 0 && vendor.faults.armed.length === 0)
      vendor.faults.arm(waiting.shift());
    return invoke();
  };
  return () => [...waiting, ...vendor.faults.armed];
}

export function describeEvidence(subject: Conformance<any>, beginCreated: () => Promise<Scene>) {
  const { kind } = subject;

  describe('when the vendor denies a cluster that exists', () => {
    it('neither shows it as gone nor creates another', async () => {
      const scene = await beginCreated();
      const { slipway, vendor, manifest, mutations, name } = scene;
      const sent = mutations().length;
      vendor.faults.arm({ type: 'false-not-found' });
      expect((await slipway.check(name)).status).not.toBe('gone');
      await tickAfter(scene, 120);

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
      const scene = await beginCreated();
      const unspent = armInTurn(scene, phase, [{ type: 'false-not-found', times }]);
      expectStatus(await FLOWS.delete.act(scene), 'succeeded');
      expect([scene.vendor.clusters(), unspent()]).toEqual([[], []]);
    });

    it("refuses a connection through which it is denied, and keeps the cluster's own", async () => {
      const scene = await beginCreated();
      const { slipway, name } = scene;
      const other = await SIMULATORS[kind]({ clock: slipway.clock });
      onTestFinished(() => other.close());
      subject.shareServerIdentity?.(scene.vendor, other);
      await expect(slipway.setConnection(`sandbox-${kind}`, other.connection)).rejects.toMatchObject({
        code: 'refused',
        message: expect.stringContaining(`cannot see "${name}"`),
      });
      expect((await slipway.check(name)).health.status).toBe('healthy');
    });
  });

  describe('when replies cannot be read', () => {
    it.each(['upgrade', 'gate'])('carries a healthy upgrade through, from the %s phase on', async (phase) => {
      const scene = await beginCreated();
      const { slipway, vendor, manifest, name } = scene;
      const unspent = armInTurn(scene, phase, UNREADABLE);
      const lifecycle = { upgrade: { soak: '2m' }, deadlines: { upgrade: '4h', health: '1h' } };
      const operation = await slipway.apply({ ...manifest('upgraded'), lifecycle });
      expectStatus(operation, 'succeeded');
      expect(unspent()).toEqual([]);
      expect((await slipway.get(name)).runningVersion).toBe(vendor.truthOf(idOf(scene)).version);
    });

    it('neither commits nor rolls back an upgrade that it cannot see', async () => {
      const scene = await beginCreated();
      const { slipway, vendor, name } = scene;
      slipway.once(isAt('gate'), () => vendor.faults.arm({ type: 'unauthorized', times: 100_000 }));
      const operation = await FLOWS.upgrade.act(scene);
      expectStatus(operation, 'needs-attention');
      expect(operation.steps.filter(({ phase }) => phase === 'rollback')).toEqual([]);
      expect((await slipway.get(name)).health.status).toBe('unknown');

      vendor.faults.clear();
      expectStatus(await slipway.run('retry', name), 'succeeded');
    });

    it('does not call an upgrade rolled back when reads lag for longer than it waits', async () => {
      const scene = await beginCreated();
      scene.slipway.once(isAt('upgrade'), () =>
        scene.vendor.faults.arm({ type: 'stale-reads', seconds: 400 }),
      );
      expect(['succeeded', 'needs-attention']).toContain((await FLOWS.upgrade.act(scene)).status);
    });

    it('lets a cancel through a pause of a day', async () => {
      const scene = await beginCreated();
      const { slipway, vendor, name } = scene;
      slipway.once(isAt('configure'), () =>
        vendor.faults.arm({ type: 'throttle', seconds: 86_400, times: 100_000 }),
      );
      let cancelledAt = 0;
      slipway.once(
        ({ phase, control }) => phase === 'configure' && control.next === 'wait',
        () => ((cancelledAt = slipway.clock.now()), slipway.call('POST', `clusters/${name}/cancel`)),
      );
      expectStatus(await FLOWS.update.act(scene), 'cancelled');
      expect(slipway.clock.secondsSince(cancelledAt)).toBeLessThan(5 * 60);
    });

    it('keeps the last findings, and asks for a person once a revoked key has hidden it for long', async () => {
      const scene = await beginCreated();
      const { slipway, vendor, name } = scene;
      vendor.actOutside(idOf(scene), 'change');
      const seen = await slipway.check(name);
      expect(seen.drift).toMatchObject({ status: 'drifted', fields: [expect.anything()] });

      vendor.faults.arm({ type: 'unauthorized', times: 100_000 });
      await tickAfter(scene, 6 * 3600);
      expect(await slipway.get(name)).toMatchObject({
        status: 'ready',
        health: { status: 'unknown', reason: expect.any(String) },
        drift: {
          status: 'unknown',
          fields: seen.drift!.fields,
          lastKnown: { checkedAt: seen.drift!.checkedAt },
        },
        observedAt: seen.observedAt,
      });
      await tickAfter(scene, 30 * 60);
      expect((await slipway.get(name)).status).toBe('needs-attention');
      expect(healthEvents(scene)).toMatchObject([{ needsPerson: false }, { needsPerson: true }]);
    });
  });

  describe('when someone else has been at the cluster', () => {
    it('shows it as unhealthy while it is broken, and tells of both changes', async () => {
      const scene = await beginCreated();
      const { slipway, vendor, name } = scene;
      const { updatedAt, health } = await slipway.get(name);
      expect(health.status).toBe('healthy');
      vendor.actOutside(idOf(scene), 'break');
      await tickAfter(scene, 6 * 3600);
      const now = new Date(slipway.clock.now()).toISOString();
      expect(await slipway.get(name)).toMatchObject({
        status: 'needs-attention',
        health: { status: 'unhealthy', reason: expect.any(String), checkedAt: now },
        observedAt: now,
        updatedAt,
      });

      vendor.actOutside(idOf(scene), 'repair');
      await tickAfter(scene, 5 * 60);
      expect(await slipway.get(name)).toMatchObject({ status: 'ready', health: { status: 'healthy' } });
      expect(healthEvents(scene)).toMatchObject([
        { status: 'unhealthy', needsPerson: true },
        { status: 'healthy', needsPerson: false },
      ]);
    });

    it('shows the version that an upgrade went on to reach after its execution was stopped', async () => {
      const scene = await beginCreated();
      const { slipway, vendor, name } = scene;
      slipway.once(
        ({ phase }) => phase === 'upgrade' && vendor.truthOf(idOf(scene)).condition === 'busy',
        () => slipway.stopExecutions(),
      );
      await FLOWS.upgrade.act(scene);
      slipway.pass(3600);
      expect((await slipway.check(name)).runningVersion).toBe(vendor.truthOf(idOf(scene)).version);
    });

    it('shows the version that runs, and takes a failed upgrade back to that one', async () => {
      const scene = await beginCreated();
      const { slipway, vendor, manifest, name } = scene;
      const stored = await slipway.get(name);
      vendor.actOutside(idOf(scene), 'upgrade');
      const { version } = vendor.truthOf(idOf(scene));
      expect(version).not.toBe(stored.runningVersion);
      expect(await slipway.check(name)).toMatchObject({ runningVersion: version, version: stored.version });

      vendor.faults.arm({ type: 'fail-upgrade' });
      expectStatus(await slipway.apply(manifest('upgradedFurther')), 'rolled-back');
      expect(vendor.truthOf(idOf(scene))).toEqual({ version, condition: 'healthy' });
      expect(await slipway.get(name)).toMatchObject({ runningVersion: version, spec: stored.spec });
    });
  });
}
