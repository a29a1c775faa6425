/** What Slipway concludes when Spot misleads, or someone else has been at the cluster. */
import { describe, expect, it } from 'vitest';
import type { FaultRequest } from '../../../shared/model/faults.ts';
import { BASE, base64, manifest, NAME, ROLLING } from './fixtures.ts';
import { inLaunch, sceneWith } from './scene.ts';

const rolling = (base = {}) => sceneWith({ update_policy: ROLLING, ...base });

it('a response with no items neither creates a second cluster nor spares the first its delete', async () => {
  const scene = await sceneWith();
  scene.vendor.quirks.emptyReads = 3;
  await scene.apply();
  expect(scene.sent()).toEqual([]);

  scene.vendor.quirks.emptyReads = 1;
  await scene.run('delete');
  expect(scene.vendor.clusters()).toEqual([]);
});

it.each([
  [0, 14],
  [2, 1],
  [2, 3],
])('a false not-found after %i calls, %i times over, does not end a delete', async (after, times) => {
  const scene = await sceneWith();
  scene.vendor.faults.arm({ type: 'false-not-found', after, times });
  await scene.run('delete');
  expect(scene.vendor.clusters()).toEqual([]);
});

it('creates no second cluster when the first is listed, and its read says not-found', async () => {
  const { slipway, vendor, run, apply } = await sceneWith();
  await run('delete');
  vendor.faults.arm({ type: 'drop-reply' });
  vendor.faults.arm({ type: 'false-not-found', times: 2 });
  await apply();
  expect(vendor.faults.armed).toEqual([]);
  expect(vendor.clusters()).toMatchObject([{ id: (await slipway.get(NAME)).outputs.id }]);
});

it('does not roll a healthy upgrade back for polls that say nothing', async () => {
  const scene = await rolling();
  const faults: FaultRequest[] = [
    { type: 'foreign-page' },
    { type: 'foreign-page', status: 408 },
    { type: 'foreign-page', status: 403 },
    { type: 'empty-reply' },
    { type: 'unauthorized' },
    { type: 'false-not-found', after: 1 },
  ];
  scene.slipway.once(
    () => scene.cluster().rolls.length > 0,
    () => faults.forEach((fault) => scene.vendor.faults.arm(fault)),
  );
  await scene.apply({ image_id: 'ami-02' });
  expect(scene.vendor.faults.armed).toEqual([]);
  expect(scene.sent()).toEqual(['PUT', 'POST roll']);
});

describe('a rollback', () => {
  it('restores what ran, also when it follows a rollback that failed', async () => {
    const scene = await rolling();
    const { slipway, vendor } = scene;
    vendor.actOutside(scene.cluster().id, 'upgrade');
    scene.alter(inLaunch({ keyPair: 'console' }));

    vendor.quirks.nextRolls = ['failure', 'refused', 'failure'];
    expect(await scene.attempt({ image_id: 'ami-03' })).toMatchObject({ status: 'needs-attention' });
    expect(await slipway.run('retry', NAME)).toMatchObject({ status: 'rolled-back' });
    expect(scene.launch()).toMatchObject({ imageId: 'ami-02', keyPair: 'console' });
    expect(new Set(scene.images())).toEqual(new Set(['ami-02']));
    expect((await slipway.get(NAME)).runningVersion).toBe('ami-02');
  });

  it('sends the old user data when Spot hides it', async () => {
    const scene = await rolling();
    Object.assign(scene.vendor.quirks, { hidesUserData: true, nextRolls: ['failure'] });
    expect(await scene.attempt({ user_data: 'new' })).toMatchObject({ status: 'rolled-back' });
    expect(scene.launch().userData).toBe(base64(BASE.user_data));
  });

  it('from a rotated secret stores neither value', async () => {
    const [before, after] = ['first-token-4711', 'second-token-0815'];
    const scene = await rolling();
    const { slipway, vendor } = scene;
    const store = (TOKEN) =>
      slipway.setConnection('sandbox-ocean-ecs', { ...vendor.connection, secrets: { TOKEN } });
    const spec = { user_data: 'join ${secret:TOKEN}', tags: [{ key: 'token', value: '${secret:TOKEN}' }] };
    await store(before);
    await scene.apply(spec);
    await store(after);
    vendor.quirks.nextRolls = ['failure', 'failure'];
    expect(await scene.attempt(spec)).toMatchObject({ status: 'needs-attention' });
    const visible = await slipway.everythingVisible();
    for (const secret of [before, after]) expect(visible.includes(secret), secret).toBe(false);
  });
});

it("shows the instances' image as running while a roll is owed, and calls that roll disruptive", async () => {
  const scene = await rolling();
  const { slipway, vendor } = scene;
  vendor.quirks.nextRolls = ['refused'];
  const always = { update_policy: { ...ROLLING, conditioned_roll: false } };
  await scene.attempt({ ...always, max_size: 11 });
  expect((await scene.plan({ ...always, max_size: 11 })).steps).toMatchObject([
    { action: 'roll', disruptive: true },
  ]);

  await scene.apply({ image_id: 'ami-02' });
  vendor.quirks.nextRolls = ['refused'];
  await slipway.run('rollback', NAME);
  expect(scene.launch().imageId).toBe('ami-01');
  expect(await slipway.get(NAME)).toMatchObject({
    runningVersion: 'ami-02',
    outputs: { image_id: 'ami-01' },
  });
});

it('sends user data again when its secret is rotated between the call and the poll that shows it', async () => {
  const scene = await sceneWith();
  const { slipway, vendor } = scene;
  const store = (TOKEN) =>
    slipway.setConnection('sandbox-ocean-ecs', { ...vendor.connection, secrets: { TOKEN } });
  await store('first-token-4711');
  vendor.faults.arm({ type: 'stale-reads', times: 1, seconds: 10 });
  slipway.once(
    () => vendor.calls.some(({ summary }) => summary.startsWith('PUT')),
    () => store('second-token-0815'),
  );
  await scene.apply({ user_data: 'join ${secret:TOKEN}' });
  expect(scene.sent()).toEqual(['PUT', 'PUT']);
  expect(scene.launch().userData).toBe(base64('join second-token-0815'));
});

it('keeps an upgrade when a secret in its user data is rotated during the soak', async () => {
  const scene = await rolling();
  const { slipway, vendor } = scene;
  const store = (TOKEN) =>
    slipway.setConnection('sandbox-ocean-ecs', { ...vendor.connection, secrets: { TOKEN } });
  await store('first-token-4711');
  slipway.once(
    ({ phase }: any) => phase === 'gate',
    () => (slipway.pass(1), store('second-token-0815')),
  );
  const spec = { update_policy: ROLLING, image_id: 'ami-02', user_data: 'join ${secret:TOKEN}' };
  const operation = await slipway.apply(manifest(spec, { upgrade: { soak: '10m' } }));
  expect(operation).toMatchObject({ status: 'failed', error: expect.stringContaining('Change user_data') });
  expect(await slipway.get(NAME)).toMatchObject({ version: 'ami-02', runningVersion: 'ami-02' });
  await scene.run('retry');
  expect(scene.launch()).toMatchObject({ imageId: 'ami-02', userData: base64('join second-token-0815') });
});

it('sees that someone else has rolled out the image whose upgrade and rollback both failed', async () => {
  const scene = await rolling();
  const { slipway, vendor } = scene;
  vendor.faults.arm({ type: 'fail-upgrade' });
  vendor.faults.arm({ type: 'fail-rollback' });
  await slipway.apply(manifest({ update_policy: ROLLING, image_id: 'ami-02' }));
  expect(await slipway.get(NAME)).toMatchObject({ status: 'needs-attention', runningVersion: 'ami-01' });
  vendor.actOutside(vendor.clusters()[0].id, 'upgrade');
  expect((await slipway.check(NAME)).runningVersion).toBe('ami-02');
});

it("dates a console's roll no earlier than the cluster's last change", async () => {
  const scene = await rolling();
  scene.slipway.once(
    () => scene.launch().imageId === 'ami-02',
    () => scene.vendor.actOutside(scene.cluster().id, 'upgrade'),
  );
  const changedAt = scene.slipway.clock.now();
  await scene.attempt({ image_id: 'ami-02' });
  expect(scene.cluster().rolls[0].createdAt).toBeGreaterThanOrEqual(changedAt);
});

it('owes no instance the new image once a stop has ended them all', async () => {
  const scene = await rolling();
  const { slipway, vendor } = scene;
  vendor.faults.arm({ type: 'fail-upgrade' });
  vendor.faults.arm({ type: 'fail-rollback' });
  await slipway.apply(manifest({ update_policy: ROLLING, image_id: 'ami-02' }));
  const [{ id }] = vendor.clusters();
  vendor.alterCluster(id, inLaunch({ imageId: 'ami-02' }));
  expect((await slipway.check(NAME)).runningVersion).toBe('ami-01');
  await scene.run('stop');
  await scene.run('start');
  expect(vendor.truthOf(id).version).toBe('ami-02');
  expect((await slipway.check(NAME)).runningVersion).toBe('ami-02');
});
