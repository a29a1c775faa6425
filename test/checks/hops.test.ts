import { describe, expect, it } from 'vitest';
import { startApplication } from '../../infra/testing/application.ts';
import { castaiAks } from '../conformance/cases/castai-aks.ts';
import { hopsworks } from '../conformance/cases/hopsworks.ts';
import { k0s } from '../conformance/cases/k0s.ts';
import { oceanEcs } from '../conformance/cases/ocean-ecs.ts';
import { tanzuAks } from '../conformance/cases/tanzu-aks.ts';
import { apps, onVersion, specWith, system } from '../kinds/tanzu-aks/fixtures.ts';
import { startHarness } from '../support/harness.ts';

const SUNDAYS = { maintenance_window: { start: '0 2 * * 0', duration: '5m', time_zone: 'UTC' } };
const onMinor = (version: string) => specWith(onVersion(version));
const hopsOf = ({ hops }: any) => hops.map(({ version, status }) => `${version} ${status}`);

async function begin({ kind, specs }: any, lifecycle: object = {}, created = specs.created) {
  const slipway = await startHarness({ simulate: [kind.name] });
  const vendor = slipway.simulator(kind.name);
  const connection = `sandbox-${kind.name}`;
  const running = () => vendor.truthOf(vendor.clusters()[0].id).version;
  /** The versions that the application was asked on, and the one that breaks it. */
  const app = { seen: new Set<string | undefined>(), breaksOn: 'none' };
  const url = await startApplication(
    () => (app.seen.add(running()), { status: running()?.startsWith(app.breaksOn) ? 500 : 200 }),
  );
  await slipway.setConnection(connection, { ...vendor.connection, check_targets: [url] });
  const manifest = (spec: object = {}, upgrade: object = {}) => ({
    kind: kind.name,
    name: 'one',
    connection,
    labels: { env: 'prod' },
    spec: { ...created, ...spec },
    lifecycle: { upgrade: { checks: [{ name: 'shop', http: { url } }], ...upgrade }, ...lifecycle },
  });
  expect((await slipway.apply(manifest())).status).toBe('succeeded');
  /** Lets the next window open. */
  const nextWindow = async (operation: any) => (
    await slipway.tickAt(operation.waiting.until),
    slipway.finished(operation)
  );
  return { slipway, vendor, manifest, running, app, nextWindow };
}

describe('an upgrade over several versions', () => {
  it.each([
    { subject: hopsworks, spec: { version: '3.9.0' }, hops: ['3.8.0', '3.9.0'] },
    { subject: tanzuAks, spec: onMinor('1.32'), hops: ['1.30', '1.31', '1.32'] },
    {
      subject: k0s,
      spec: { version: 'v1.36.0+k0s.0' },
      via: ['v1.35.1+k0s.0'],
      hops: ['v1.35.1+k0s.0', 'v1.36.0+k0s.0'],
    },
    {
      subject: castaiAks,
      spec: { agent_version: '1.2.0' },
      via: ['1.3.0', '1.1.0', '0.9.0'],
      hops: ['1.1.0', '1.2.0'],
    },
    { subject: oceanEcs, spec: { image_id: 'ami-03' }, via: ['ami-02'], hops: ['ami-02', 'ami-03'] },
  ])(
    'is previewed, gated and committed hop by hop: $subject.kind.name',
    async ({ subject, spec, via, hops }) => {
      const { slipway, manifest, app } = await begin(subject);
      const wanted = manifest(spec, { via });
      const plan = await slipway.plan(wanted);
      expect(plan).toMatchObject({ type: 'upgrade', hops });
      expect(plan.changes.filter(({ effect }) => effect === 'upgrade').map(({ to }) => to)).toEqual([
        hops.at(-1),
      ]);

      const operation = await slipway.apply(wanted, { digest: plan.digest });
      expect(hopsOf(operation), operation.error).toEqual(hops.map((hop) => `${hop} committed`));
      expect(operation).toMatchObject({ type: 'upgrade', status: 'succeeded', changes: plan.changes });
      const soaked = operation.checks![0].results.filter(({ stage }) => stage === 'soak');
      expect(soaked.map(({ hop }) => hop)).toEqual(hops);
      expect(app.seen.size).toBe(hops.length + 1);
      expect((await slipway.plan(wanted)).type).toBe('none');
    },
  );

  it('goes back one hop when a later one fails, is refused again, and goes on from there on a retry', async () => {
    const { slipway, manifest, running, app } = await begin(oceanEcs);
    app.breaksOn = 'ami-03';
    const wanted = manifest({ image_id: 'ami-04', max_size: 19 }, { via: ['ami-02', 'ami-03'] });
    const operation = await slipway.apply(wanted);
    expect(hopsOf(operation)).toEqual(['ami-02 committed', 'ami-03 rolled-back', 'ami-04 skipped']);
    expect(operation.error).toMatch(/ The hop to ami-02 was committed, and stays\.$/);
    expect(running()).toBe('ami-02');
    const cluster = await slipway.get('one');
    expect([cluster.status, cluster.version, cluster.spec.max_size === 19]).toEqual([
      'ready',
      'ami-02',
      false,
    ]);
    expect((await slipway.plan(wanted)).refusal).toContain('was rolled back');

    app.breaksOn = 'none';
    const retried = await slipway.run('retry', 'one');
    expect(hopsOf(retried)).toEqual(['ami-03 committed', 'ami-04 committed']);
    expect(retried.steps.at(-1)).toSatisfy(({ phase, hop }: any) => phase === 'configure' && !hop);
    expect((await slipway.get('one')).spec.max_size).toBe(19);
  });

  it.each([
    { subject: hopsworks, spec: { version: '3.9.0' }, hops: ['3.8.0', '3.9.0'] },
    { subject: tanzuAks, spec: onMinor('1.31'), hops: ['1.30', '1.31'] },
  ])(
    'soaks a hop that could not go back before a retry goes on: $subject.kind.name',
    async ({ subject, spec, hops }) => {
      const { slipway, manifest, running, app } = await begin(subject);
      const { version } = await slipway.get('one');
      app.breaksOn = hops[0];
      const stuck = [`${hops[0]} needs-attention`, `${hops[1]} skipped`];
      expect(hopsOf(await slipway.apply(manifest(spec, { soak: '5m' })))).toEqual(stuck);
      expect((await slipway.plan(manifest(spec, { soak: '5m' }))).refusal).toContain('was left unfinished');
      expect(hopsOf(await slipway.run('retry', 'one'))).toEqual(stuck);
      expect([running(), (await slipway.get('one')).version]).toEqual([
        expect.stringContaining(hops[0]),
        version,
      ]);

      app.breaksOn = 'none';
      const retried = await slipway.run('retry', 'one');
      expect(hopsOf(retried)).toEqual(hops.map((hop) => `${hop} committed`));
      expect(retried.checks![0].results[0]).toMatchObject({ stage: 'soak', hop: hops[0], runs: 11 });
      expect((await slipway.get('one')).status).toBe('ready');
    },
  );

  it.each([
    { what: 'checks', version: '3.8.0', upgrade: {} },
    { what: 'another hop', version: '3.9.0', upgrade: { checks: undefined } },
  ])("brings Hopsworks' workers back before $what", async ({ version, upgrade }) => {
    const { slipway, manifest } = await begin(hopsworks);
    await slipway.apply(manifest({}, upgrade));
    const { steps } = await slipway.plan(manifest({ version }, upgrade));
    expect(steps.filter(({ action }) => action === 'add-workers')).toMatchObject([{ phase: 'upgrade' }]);
  });

  it('leaves a canary that cannot go back in need of attention', async () => {
    const { slipway, manifest, app } = await begin(hopsworks);
    await slipway.apply({ ...manifest(), name: 'two', spec: { ...manifest().spec, name: 'two' } });
    slipway.once(
      (event: any) => event.stage === 'soak',
      () => void (app.breaksOn = '3.9.0'),
    );
    const { id } = await slipway.call<any>('POST', 'rollouts', {
      selector: 'env=prod',
      set: { 'spec.version': '3.9.0' },
      soak: '10m',
    });
    await slipway.idle();
    expect((await slipway.call<any>('GET', `rollouts/${id}`)).waves[0][0].message).toContain(
      'A rollback of its last hop was asked for',
    );
    expect(await slipway.get('one')).toMatchObject({
      status: 'needs-attention',
      attention: {
        reason: expect.stringMatching(/Check "shop" failed 3 times.*`slipway retry one` clears this/),
      },
    });
    app.breaksOn = 'none';
    expect((await slipway.run('retry', 'one')).status).toBe('succeeded');
    expect(await slipway.get('one')).toMatchObject({ status: 'ready', version: '3.9.0' });
  });

  it('runs the new check that stopped an upgrade after a rollback by hand', async () => {
    const { slipway, manifest, app } = await begin(k0s);
    await slipway.apply(manifest({}, { checks: undefined }));
    app.breaksOn = 'v1.35.1';
    expect((await slipway.apply(manifest({ version: 'v1.35.1+k0s.0' }))).status).toBe('needs-attention');
    app.breaksOn = 'v1';
    expect((await slipway.run('rollback', 'one', { restore_backup: true })).error).toContain(
      'its checks still do not pass',
    );
  });

  it('takes an unfinished hop back to the last commit if it fails on the retry', async () => {
    const { slipway, manifest, running, app } = await begin(oceanEcs);
    const before = running();
    slipway.once(
      (event: any) => event.phase === 'gate',
      () => slipway.stopExecutions(),
    );
    expect(
      (await slipway.apply(manifest({ image_id: 'ami-03' }, { via: ['ami-02'], soak: '5m' }))).status,
    ).toBe('needs-attention');
    app.breaksOn = 'ami-02';
    expect(hopsOf(await slipway.run('retry', 'one'))).toEqual(['ami-02 rolled-back', 'ami-03 skipped']);
    expect(await slipway.get('one')).toMatchObject({
      status: 'ready',
      version: before,
      runningVersion: before,
    });
  });

  it('does not pass through the images of a via that is used up', async () => {
    const { slipway, manifest } = await begin(oceanEcs);
    await slipway.apply(manifest({ image_id: 'ami-03' }, { via: ['ami-02'] }));
    expect((await slipway.plan(manifest({ image_id: 'ami-04' }, { via: ['ami-02'] }))).hops).toBeUndefined();
  });

  it('waits for the window before each hop, on one approval', async () => {
    const { slipway, manifest, nextWindow } = await begin(hopsworks, { ...SUNDAYS, approval: true });
    const asked = await slipway.apply(manifest({ version: '3.9.0' }, { soak: '10m' }));
    expect(hopsOf(asked)).toEqual(['3.8.0 waiting', '3.9.0 pending']);
    await slipway.request(
      'POST',
      `/v1/clusters/one/approve?digest=${asked.waiting!.digest}`,
      undefined,
      {},
      'other',
    );

    const between = await nextWindow(await slipway.finished(asked));
    expect(between).toMatchObject({
      waiting: { for: 'window', until: '2030-01-20T02:00:00.000Z' },
      onCancel: { outcome: 'stops' },
    });
    expect(hopsOf(between)).toEqual(['3.8.0 committed', '3.9.0 waiting']);
    expect(await slipway.get('one')).toMatchObject({ version: '3.8.0', runningVersion: '3.8.0' });
    expect(await nextWindow(between)).toMatchObject({ status: 'succeeded', approvedBy: 'other' });
  });

  it('leaves the cluster ready on the last hop when it is cancelled between two', async () => {
    const { slipway, manifest, nextWindow } = await begin(hopsworks, SUNDAYS);
    await nextWindow(await slipway.apply(manifest({ version: '3.9.0' }, { soak: '10m' })));
    const { status, error } = await slipway.run('cancel', 'one');
    expect(status).toBe('cancelled');
    expect(error).toMatch(/Nothing more was changed\..* The hop to 3\.8\.0 was committed, and stays\.$/);
    expect(await slipway.get('one')).toMatchObject({ status: 'ready', version: '3.8.0' });
  });

  it('does not create again a cluster that was deleted between two hops', async () => {
    const { slipway, vendor, manifest, nextWindow } = await begin(hopsworks, SUNDAYS);
    const between = await nextWindow(await slipway.apply(manifest({ version: '3.9.0' }, { soak: '10m' })));
    vendor.removeCluster(vendor.clusters()[0].id);
    expect((await nextWindow(between)).status).toBe('failed');
    expect(vendor.clusters()).toEqual([]);
  });

  it('does not stand in the way of lifting a guard, when the cluster has fallen two versions behind', async () => {
    const { slipway, vendor, manifest } = await begin(hopsworks, { deletion_protection: true });
    const newest = manifest({ version: '3.9.0' });
    await slipway.apply(newest);
    (vendor as any).alterCluster(vendor.clusters()[0].id, { version: '3.7.0' });
    expect((await slipway.plan(newest)).hops).toEqual(['3.8.0', '3.9.0']);
    const lifted = { ...newest, lifecycle: { ...newest.lifecycle, deletion_protection: false } };
    expect(await slipway.apply(lifted)).toMatchObject({ type: 'update', status: 'succeeded', steps: [] });
  });

  it('is refused before the first hop if protection rules out an edit that follows the last', async () => {
    const { slipway, manifest, running } = await begin(
      tanzuAks,
      { deletion_protection: true },
      specWith({ nodepool: [system, apps] }),
    );
    const before = running();
    const { error } = await slipway.apply(manifest({ ...onMinor('1.31'), nodepool: [system] }));
    expect([error, running()]).toEqual([expect.stringContaining('deletion protection'), before]);
  });
});

describe("a rollout's preview", () => {
  const preview = (slipway, version) =>
    slipway.call('POST', 'rollouts/preview', { selector: 'env=prod', version });

  it.each([
    { subject: hopsworks, version: '3.4.3', spec: { version: '3.4.3' } },
    { subject: hopsworks, version: '9.9.9', spec: { version: '9.9.9' } },
    { subject: k0s, version: 'v1.36.0+k0s.0', spec: { version: 'v1.36.0+k0s.0' } },
    { subject: tanzuAks, version: '1.27', spec: onMinor('1.27') },
  ])('refuses $version in the words of a plan', async ({ subject, version, spec }) => {
    const { slipway, manifest } = await begin(subject);
    const { message }: any = await slipway.plan(manifest(spec)).catch((error) => error);
    await expect(preview(slipway, version)).rejects.toThrow(`one: ${message}`);
  });

  it('shows the hops, and says when the vendor could not be asked', async () => {
    const { slipway, vendor } = await begin(hopsworks);
    expect((await preview(slipway, '3.9.0')).waves[0][0].hops).toEqual(['3.8.0', '3.9.0']);
    vendor.faults.arm({ type: 'unavailable', times: 9 });
    expect((await preview(slipway, '9.9.9')).waves[0][0].message).toMatch(
      /^Its upgrade path was not checked: /,
    );
  });
});
