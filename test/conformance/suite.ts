/** What every kind has to do. It runs the synthesized machines against the kind's simulator. */
import { describe, expect, it } from 'vitest';
import type { FaultRequest } from '../../shared/model/faults.ts';
import type { Simulator } from '../../shared/model/simulator.ts';
import { startHarness } from '../support/harness.ts';
import { describeEvidence } from './evidence.ts';
import { expectStatus, FLOWS, sceneOf } from './flows.ts';

export interface Conformance<Vendor extends Simulator> {
  kind: string;
  /** `updated` and `upgraded` are each a change of `created`. A function is given the simulator. */
  specs: Specs | ((vendor: Vendor) => Specs);
  /** What the vendor holds, read from the simulator and free of ids and times. Equal states give equal values. */
  atVendor(vendor: Vendor): unknown;
  /** The values in the simulator's connection that must never be shown. */
  credentials(vendor: Vendor): string[];
  /** Calls that are rightly sent again after their reply was lost, as nothing can show whether they arrived. */
  repeatable?: RegExp;
  /** Flows that write only to something whose reads never lag. They get no case with lags, which would test nothing. */
  neverLags?: string[];
  /** Makes a second simulator pass for the first one's server, where the driver pins that, as SSH does. */
  shareServerIdentity?(vendor: Vendor, other: Vendor): void;
}

export interface Specs {
  created: object;
  updated: object;
  upgraded: object;
  /** One more upgrade on from `upgraded`. */
  upgradedFurther: object;
  /** A spec that uses `${secret:TOKEN}` in a value that reaches the vendor. */
  withSecret: object;
}

const NAME = 'conformer';
const SECRET = 'a-secret-that-must-not-leak-4711';
const LAGS: FaultRequest[] = [
  { type: 'lagging-list', times: 1000, seconds: 45 },
  { type: 'stale-reads', times: 1000, seconds: 20 },
];

export function describeConformance<Vendor extends Simulator>(subject: Conformance<Vendor>) {
  const { kind } = subject;

  async function begin(needsCluster = false) {
    const scene = sceneOf(subject, await startHarness({ simulate: [kind] }), NAME);
    if (needsCluster) expectStatus(await FLOWS.create.act(scene), 'succeeded');
    return scene;
  }

  const beginCreated = () => begin(true);

  describe(`${kind} conforms`, () => {
    it('plans without changing anything, applies that plan, and then plans nothing', async () => {
      const { slipway, vendor, manifest, mutations } = await begin();
      const plan = await slipway.plan(manifest('created'));
      expect(plan.type).toBe('create');
      expect(plan.steps).not.toEqual([]);
      expect(mutations()).toEqual([]);

      const operation = await slipway.apply(manifest('created'), { digest: plan.digest });
      expectStatus(operation, 'succeeded');
      expect(operation.steps.map(({ title, status }) => [title, status])).toEqual(
        plan.steps.map(({ title }) => [title, 'done']),
      );
      expect(vendor.clusters()).toHaveLength(1);
      expect(await slipway.get(NAME)).toMatchObject({ kind, status: 'ready' });
      expect(await slipway.plan(manifest('created'))).toMatchObject({ type: 'none', steps: [], changes: [] });

      const sent = mutations().length;
      expectStatus(await slipway.apply(manifest('created')), 'succeeded');
      expect(mutations()).toHaveLength(sent);
    });

    it.each([
      ['update', 'updated'],
      ['upgrade', 'upgraded'],
    ] as const)('carries out an %s in place, as previewed', async (type, spec) => {
      const { slipway, vendor, manifest, state } = await beginCreated();
      const [{ id }] = vendor.clusters();
      const before = state();
      const plan = await slipway.plan(manifest(spec));
      expect(plan.type).toBe(type);
      expect(plan.changes).not.toEqual([]);

      const operation = await slipway.apply(manifest(spec), { digest: plan.digest });
      expectStatus(operation, 'succeeded');
      expect(operation.type).toBe(type);
      expect(vendor.clusters().map((cluster) => cluster.id)).toEqual([id]);
      expect(state()).not.toEqual(before);
      expect((await slipway.plan(manifest(spec))).type).toBe('none');
    });

    it('rolls a failed upgrade back, refuses it a second time, and does it on retry', async () => {
      const scene = await beginCreated();
      const { slipway, manifest, state, mutations } = scene;
      const before = { atVendor: state(), spec: (await slipway.get(NAME)).spec };

      expectStatus(await FLOWS['failed upgrade'].act(scene), 'rolled-back');
      expect(state()).toEqual(before.atVendor);
      expect(await slipway.get(NAME)).toMatchObject({ status: 'ready', spec: before.spec });
      expect((await slipway.plan(manifest('created'))).type).toBe('none');

      const sent = mutations().length;
      expect((await slipway.plan(manifest('upgraded'))).refusal).toContain(`slipway retry ${NAME}`);
      expect(await slipway.apply(manifest('upgraded'))).toMatchObject({
        status: 'failed',
        errorCode: 'refused',
      });
      expect(mutations()).toHaveLength(sent);

      expectStatus(await slipway.run('retry', NAME), 'succeeded');
      expect((await slipway.plan(manifest('upgraded'))).type).toBe('none');
    });

    it('never says rolled-back when the rollback fails too', async () => {
      const scene = await beginCreated();
      scene.vendor.faults.arm({ type: 'fail-rollback' });
      const operation = await FLOWS['failed upgrade'].act(scene);
      expectStatus(operation, 'needs-attention');
      expect(operation.error).toContain('slipway retry');
      expect((await scene.slipway.get(NAME)).status).toBe('needs-attention');
    });

    it('does not adopt a cluster unasked, imports it without touching it, and then manages it', async () => {
      const { slipway, vendor, manifest, mutations } = await beginCreated();
      const [{ id }] = vendor.clusters();
      const sent = mutations().length;
      expectStatus(await slipway.run('forget', NAME), 'succeeded');
      await expect(slipway.get(NAME)).rejects.toMatchObject({ code: 'not-found' });

      await expect(slipway.plan(manifest('created'))).rejects.toThrow(/slipway import/);
      expectStatus(await slipway.apply(manifest('created')), 'failed');

      expect(await slipway.plan(manifest('created'), { import: id })).toMatchObject({
        type: 'import',
        changes: [],
      });
      expectStatus(await slipway.import(manifest('created'), id), 'succeeded');
      expect((await slipway.plan(manifest('created'))).type).toBe('none');
      expect(mutations()).toHaveLength(sent);

      expectStatus(await slipway.apply(manifest('upgraded')), 'succeeded');
      expect(vendor.clusters().map((cluster) => cluster.id)).toEqual([id]);
    });

    it('shows a cluster that was deleted elsewhere as gone, and creates it again', async () => {
      const { slipway, vendor, manifest, state } = await beginCreated();
      const before = state();
      vendor.removeCluster(vendor.clusters()[0].id);

      expect((await slipway.plan(manifest('created'))).type).toBe('create');
      await slipway.tickAt(slipway.clock.after(120));
      expect((await slipway.get(NAME)).status).toBe('gone');
      expectStatus(await slipway.apply(manifest('created')), 'succeeded');
      expect(state()).toEqual(before);
    });

    it('checks its connection without changing anything', async () => {
      const { slipway, mutations } = await begin();
      expect((await slipway.call('POST', `connections/sandbox-${kind}/check`)).checked).toMatch(/\.$/);
      expect(mutations()).toEqual([]);
    });

    it('deletes a cluster that was deleted elsewhere', async () => {
      const { slipway, vendor } = await beginCreated();
      vendor.removeCluster(vendor.clusters()[0].id);
      expectStatus(await slipway.run('delete', NAME), 'succeeded');
      await expect(slipway.get(NAME)).rejects.toMatchObject({ code: 'not-found' });
    });

    it('deletes twice, sending nothing the second time, and keeps the history', async () => {
      const { slipway, vendor, mutations } = await beginCreated();
      expectStatus(await slipway.run('delete', NAME), 'succeeded');
      expect(vendor.clusters()).toEqual([]);
      const sent = mutations().length;

      expectStatus(await slipway.run('delete', NAME), 'succeeded');
      expect(mutations()).toHaveLength(sent);
      expect((await slipway.history(NAME)).map(({ type }) => type)).toEqual(['delete', 'delete', 'create']);
    });

    it.each(['create', 'update'] as const)(
      'cancels in the middle of %s, and retry finishes it',
      async (name) => {
        const reference = await begin(FLOWS[name].needsCluster);
        await FLOWS[name].act(reference);

        const scene = await begin(FLOWS[name].needsCluster);
        const { slipway, mutations } = scene;
        const sent = mutations().length;
        slipway.once(
          () => mutations().length > sent,
          () => slipway.call('POST', `clusters/${NAME}/cancel`),
        );
        const { status, steps, cancelledBy } = await FLOWS[name].act(scene);
        // A cancel may come too late for an operation whose only step finishes while its call is settling.
        const mayBeLate = steps.length === 1 && steps[0].status === 'done';
        expect(mayBeLate ? ['cancelled', 'succeeded'] : ['cancelled']).toContain(status);
        expect(cancelledBy).toBe('tester');

        if (status === 'cancelled') expectStatus(await slipway.run('retry', NAME), 'succeeded');
        expect(scene.state()).toEqual(reference.state());
      },
    );

    describe.each(Object.entries(FLOWS))('in %s', (flowName, flow) => {
      async function play(faults: FaultRequest[]) {
        const scene = await begin(flow.needsCluster);
        const before = scene.mutations().length;
        for (const fault of faults) scene.vendor.faults.arm(fault);
        expectStatus(await flow.act(scene), flow.status);
        const accepted = scene
          .mutations()
          .slice(before)
          .filter(({ rejected }) => !rejected);
        const result = scene.footprint(before);
        const { armed } = scene.vendor.faults;
        await scene.slipway.close();
        const hasLagged = armed.some(({ type, times }) =>
          LAGS.some((lag) => lag.type === type && times < lag.times!),
        );
        return { result, unspent: armed.map(({ type }) => type), hasLagged, accepted };
      }

      let played: ReturnType<typeof play> | undefined;
      const undisturbed = () => (played ??= play([]));

      const conditions: [string, FaultRequest[]][] = [['', []]];
      if (!subject.neverLags?.includes(flowName)) conditions.push([', while lists and reads lag', LAGS]);

      it.each(conditions)(
        'loses the reply to each mutating call in turn, and repeats none%s',
        async (_lag, lags) => {
          const reference = await undisturbed();
          expect(reference.accepted).not.toEqual([]);
          for (const [after, { summary }] of reference.accepted.entries()) {
            const { result, unspent, hasLagged } = await play([{ type: 'drop-reply', after }, ...lags]);
            expect(hasLagged, 'a lag struck').toBe(lags.length > 0);
            expect(unspent, `the reply to ${summary} was lost`).not.toContain('drop-reply');
            expect(result, `after losing the reply to ${summary}`).toEqual(reference.result);
          }
        },
      );

      it('rides out throttling and outages', async () => {
        const reference = await undisturbed();
        const { result, unspent } = await play([
          { type: 'throttle', after: 1, times: 2, seconds: 7 },
          { type: 'unavailable', after: 2, times: 2 },
        ]);
        expect(unspent).toEqual([]);
        expect(result.state).toEqual(reference.result.state);
      });
    });

    describeEvidence(subject, beginCreated);

    it('lets no secret into a payload, an item, a log or a reply', async () => {
      const { slipway, vendor, manifest, state } = await begin();
      await slipway.setConnection(`sandbox-${kind}`, { ...vendor.connection, secrets: { TOKEN: SECRET } });
      await slipway.plan(manifest('withSecret'));
      expectStatus(await slipway.apply(manifest('withSecret')), 'succeeded');
      expect(JSON.stringify(state())).toContain(SECRET);
      expect(JSON.stringify((await slipway.get(NAME)).spec)).toContain('${secret:TOKEN}');
      expect((await slipway.plan(manifest('withSecret'))).type).toBe('none');

      // Each of these shows what the vendor holds now, which is the secret.
      await slipway.plan(manifest('created'));
      await slipway.setConnection(`sandbox-${kind}`, {
        ...vendor.connection,
        secrets: { TOKEN: `rotated-${SECRET.toUpperCase()}` },
      });
      await slipway.plan(manifest('withSecret'));
      await slipway.plan(manifest('created'));
      expectStatus(await slipway.run('delete', NAME), 'succeeded');
      await slipway.history(NAME);
      await slipway.call('GET', 'connections');

      const visible = await slipway.everythingVisible();
      for (const secret of [SECRET, SECRET.toUpperCase(), ...subject.credentials(vendor)]) {
        expect(visible.includes(secret), `${secret} is visible`).toBe(false);
        expect(
          visible.includes(Buffer.from(secret).toString('base64')),
          `${secret} is visible in base64`,
        ).toBe(false);
      }
    });
  });
}
