/** A cluster's lifecycle, from create to delete. */
import { expect, it } from 'vitest';
import { FLOWS } from './flows.ts';
import { begin, beginCreated, expectStatus, type Conformance } from './scene.ts';

export function describeLifecycle(subject: Conformance): void {
  const { specs } = subject;
  const kind = subject.kind.name;
  const withUpgrades = it.skipIf(!specs.upgraded);

  it('plans without changing anything, applies that plan, and then plans nothing', async () => {
    const { slipway, vendor, manifest, mutations, name } = await begin(subject);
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
    expect(await slipway.get(name)).toMatchObject({ kind, status: 'ready' });
    expect(await slipway.plan(manifest('created'))).toMatchObject({ type: 'none', steps: [], changes: [] });

    const sent = mutations().length;
    expectStatus(await slipway.apply(manifest('created')), 'succeeded');
    expect(mutations()).toHaveLength(sent);
  });

  it.for([
    ['update', 'updated'],
    ['upgrade', 'upgraded'],
  ] as const)('carries out an %s in place, as previewed', async ([type, spec], { skip }) => {
    if (!specs[spec]) skip();
    const scene = await beginCreated(subject);
    const { slipway, vendor, manifest, state } = scene;
    const id = scene.id();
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

  withUpgrades('rolls a failed upgrade back, refuses it a second time, and does it on retry', async () => {
    const scene = await beginCreated(subject);
    const { slipway, manifest, state, mutations, name } = scene;
    const before = { atVendor: state(), spec: (await slipway.get(name)).spec };

    expectStatus(await FLOWS['failed upgrade'].act(scene), 'rolled-back');
    expect(state()).toEqual(before.atVendor);
    expect(await slipway.get(name)).toMatchObject({ status: 'ready', spec: before.spec });
    expect((await slipway.plan(manifest('created'))).type).toBe('none');

    const sent = mutations().length;
    expect((await slipway.plan(manifest('upgraded'))).refusal).toContain(`slipway retry ${name}`);
    expect(await slipway.apply(manifest('upgraded'))).toMatchObject({
      status: 'failed',
      errorCode: 'refused',
    });
    expect(mutations()).toHaveLength(sent);

    expectStatus(await slipway.run('retry', name), 'succeeded');
    expect((await slipway.plan(manifest('upgraded'))).type).toBe('none');
  });

  withUpgrades('never says rolled-back when the rollback fails too', async () => {
    const scene = await beginCreated(subject);
    scene.vendor.faults.arm({ type: 'fail-rollback' });
    const operation = await FLOWS['failed upgrade'].act(scene);
    expectStatus(operation, 'needs-attention');
    expect(operation.error).toContain('slipway retry');
    expect((await scene.slipway.get(scene.name)).status).toBe('needs-attention');
  });

  it('does not adopt a cluster unasked, imports it without touching it, and then manages it', async () => {
    const scene = await beginCreated(subject);
    const { slipway, vendor, manifest, mutations, name } = scene;
    const id = scene.id();
    const sent = mutations().length;
    expectStatus(await slipway.run('forget', name), 'succeeded');
    await expect(slipway.get(name)).rejects.toMatchObject({ code: 'not-found' });

    await expect(slipway.plan(manifest('created'))).rejects.toThrow(/slipway import/);
    expectStatus(await slipway.apply(manifest('created')), 'failed');

    expect(await slipway.plan(manifest('created'), { import: id })).toMatchObject({
      type: 'import',
      changes: [],
    });
    expectStatus(await slipway.import(manifest('created'), id), 'succeeded');
    expect((await slipway.plan(manifest('created'))).type).toBe('none');
    expect(mutations()).toHaveLength(sent);

    expectStatus(await slipway.apply(manifest(specs.upgraded ? 'upgraded' : 'updated')), 'succeeded');
    expect(vendor.clusters().map((cluster) => cluster.id)).toEqual([id]);
  });

  it('shows a cluster that was deleted elsewhere as gone, and creates it again', async () => {
    const { slipway, vendor, manifest, state, name, id } = await beginCreated(subject);
    const before = state();
    vendor.removeCluster(id());

    expect((await slipway.plan(manifest('created'))).type).toBe('create');
    await slipway.tickAt(slipway.clock.after(120));
    expect((await slipway.get(name)).status).toBe('gone');
    expectStatus(await slipway.apply(manifest('created')), 'succeeded');
    expect(state()).toEqual(before);
  });

  it('checks its connection without changing anything', async () => {
    const { slipway, mutations } = await begin(subject);
    const { checked } = await slipway.call<{ checked: string }>('POST', `connections/sandbox-${kind}/check`);
    expect(checked).toMatch(/\.$/);
    expect(mutations()).toEqual([]);
  });

  it('deletes a cluster that was deleted elsewhere', async () => {
    const { slipway, vendor, name, id } = await beginCreated(subject);
    vendor.removeCluster(id());
    expectStatus(await slipway.run('delete', name), 'succeeded');
    await expect(slipway.get(name)).rejects.toMatchObject({ code: 'not-found' });
  });

  it('deletes twice, sending nothing the second time, and keeps the history', async () => {
    const { slipway, vendor, mutations, name } = await beginCreated(subject);
    expectStatus(await slipway.run('delete', name), 'succeeded');
    expect(vendor.clusters()).toEqual([]);
    const sent = mutations().length;

    expectStatus(await slipway.run('delete', name), 'succeeded');
    expect(mutations()).toHaveLength(sent);
    expect((await slipway.history(name)).map(({ type }) => type)).toEqual(['delete', 'delete', 'create']);
  });
}
