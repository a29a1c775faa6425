/** A cluster's lifecycle, from create to delete, and that no secret leaks on the way. */
import { expect, it } from 'vitest';
import { FLOWS } from './flows.ts';
import { begin, beginCreated, expectStatus, type Conformance } from './scene.ts';

const SECRET = 'a-secret-that-must-not-leak-4711';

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
    const { slipway, vendor, manifest, state, id } = await beginCreated(subject);
    const originalId = id();
    const before = state();
    const plan = await slipway.plan(manifest(spec));
    expect(plan.type).toBe(type);
    expect(plan.changes).not.toEqual([]);

    const operation = await slipway.apply(manifest(spec), { digest: plan.digest });
    expectStatus(operation, 'succeeded');
    expect(operation.type).toBe(type);
    expect(vendor.clusters().map((cluster) => cluster.id)).toEqual([originalId]);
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
    const { slipway, vendor, manifest, mutations, name, id } = await beginCreated(subject);
    const originalId = id();
    const sent = mutations().length;
    expectStatus(await slipway.run('forget', name), 'succeeded');
    await expect(slipway.get(name)).rejects.toMatchObject({ code: 'not-found' });

    await expect(slipway.plan(manifest('created'))).rejects.toThrow(/slipway import/);
    expectStatus(await slipway.apply(manifest('created')), 'failed');

    expect(await slipway.plan(manifest('created'), { import: originalId })).toMatchObject({
      type: 'import',
      changes: [],
    });
    expectStatus(await slipway.import(manifest('created'), originalId), 'succeeded');
    expect((await slipway.plan(manifest('created'))).type).toBe('none');
    expect(mutations()).toHaveLength(sent);

    expectStatus(await slipway.apply(manifest(specs.upgraded ? 'upgraded' : 'updated')), 'succeeded');
    expect(vendor.clusters().map((cluster) => cluster.id)).toEqual([originalId]);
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

  it('lets no secret into a payload, an item, a log or a reply', async () => {
    const { slipway, vendor, manifest, state, name } = await begin(subject);
    const setSecret = (TOKEN: string): Promise<unknown> =>
      slipway.setConnection(`sandbox-${kind}`, { ...vendor.connection, secrets: { TOKEN } });
    await setSecret(SECRET);
    await slipway.plan(manifest('withSecret'));
    expectStatus(await slipway.apply(manifest('withSecret')), 'succeeded');
    expect(JSON.stringify(state())).toContain(SECRET);
    expect(JSON.stringify((await slipway.get(name)).spec)).toContain('${secret:TOKEN}');
    expect((await slipway.plan(manifest('withSecret'))).type).toBe('none');

    // Each of these shows what the vendor holds now, which is the secret.
    await slipway.plan(manifest('created'));
    await setSecret(`rotated-${SECRET.toUpperCase()}`);
    await slipway.plan(manifest('withSecret'));
    await slipway.plan(manifest('created'));
    expectStatus(await slipway.run('delete', name), 'succeeded');
    await slipway.history(name);
    await slipway.call('GET', 'connections');

    const visible = await slipway.everythingVisible();
    for (const secret of [SECRET, SECRET.toUpperCase(), ...subject.credentials(vendor)]) {
      const encoded = Buffer.from(secret).toString('base64');
      expect(visible.includes(secret), `${secret} is visible`).toBe(false);
      expect(visible.includes(encoded), `${secret} is visible in base64`).toBe(false);
    }
  });
}
