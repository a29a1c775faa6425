import { describe, expect, it } from 'vitest';
import { BASE, base64, manifest, NAME, ROLLING } from './fixtures.ts';
import { inLaunch, sceneWith, succeeded } from './scene.ts';

const NEW_IMAGE = { image_id: 'ami-02' };
const TAGS = { tags: [{ key: 'team', value: 'shop' }] };
const ALWAYS = { ...ROLLING, conditioned_roll: false };
const [OLD, NEW] = ['ami-01', 'ami-02'].map((image) => Array.from({ length: 4 }, () => image));

const rolling = (base = {}) => sceneWith({ update_policy: ROLLING, ...base });

describe('the update policy', () => {
  it('rolls for every field that an instance takes at launch, and for no other', async () => {
    const scene = await rolling();
    const typeOf = async ([field, value]) => [field, (await scene.plan({ [field]: value })).type];
    const upgrades = {
      ...NEW_IMAGE,
      ...TAGS,
      subnet_ids: ['subnet-0c'],
      security_group_ids: ['sg-02'],
      whitelist: ['m5.large'],
      blacklist: ['m5.large'],
      filters: { min_vcpu: 2 },
      user_data: 'other',
      key_pair: 'ops',
      iam_instance_profile: 'ecs',
      associate_public_ip_address: true,
      monitoring: true,
      ebs_optimized: true,
      block_device_mappings: [{ device_name: '/dev/xvda', ebs: {} }],
      optimize_images: { should_optimize_ecs_ami: false, perform_at: 'never' },
      instance_metadata_options: { http_tokens: 'required' },
    };
    const updates = { name: 'other', max_size: 11, spot_percentage: 50, autoscaler: { cooldown: 200 } };
    for (const edit of Object.entries(upgrades)) expect(await typeOf(edit)).toEqual([edit[0], 'upgrade']);
    for (const edit of Object.entries(updates)) expect(await typeOf(edit)).toEqual([edit[0], 'update']);
  });

  it.each([
    ['no policy', undefined, NEW_IMAGE, ['PUT']],
    ['should_roll false', { ...ROLLING, should_roll: false }, NEW_IMAGE, ['PUT']],
    ['a conditioned roll', ROLLING, { max_size: 11 }, ['PUT']],
    ['an unconditioned roll', ALWAYS, { max_size: 11 }, ['PUT', 'POST roll']],
    ['an unconditioned roll', ALWAYS, { ...NEW_IMAGE, max_size: 11 }, ['PUT', 'POST roll', 'PUT']],
  ])('with %s (%j), %j sends %j', async (_name, update_policy, change, calls) => {
    const scene = await sceneWith({ update_policy });
    await scene.apply(change);
    expect(scene.sent()).toEqual(calls);
  });

  it('says so when running instances will be left behind', async () => {
    const { notes } = await (await sceneWith()).plan(NEW_IMAGE);
    expect(notes).toEqual([expect.stringContaining('keep their old image_id')]);
  });

  it('with auto_apply_tags retags the running instances instead of rolling', async () => {
    const scene = await rolling({ update_policy: { ...ROLLING, auto_apply_tags: true } });
    await scene.apply(TAGS);
    expect(scene.sent()).toEqual(['PUT']);
    expect(scene.cluster().instances[0].tags).toContainEqual({ tagKey: 'team', tagValue: 'shop' });
  });
});

describe('a roll', () => {
  it('is awaited, with its progress shown and its id stored', async () => {
    const roll_config = { batch_size_percentage: 25, batch_min_healthy_percentage: 80 };
    const scene = await rolling({ update_policy: { ...ROLLING, roll_config } });
    const seen: string[] = [];
    scene.slipway.intercept = async (name, _event, invoke) => {
      if (name === 'step') seen.push(JSON.stringify((await scene.slipway.history(NAME))[0].steps));
      return invoke();
    };
    const operation = await scene.apply(NEW_IMAGE);

    const [{ id }] = scene.cluster().rolls;
    expect(scene.images()).toEqual(NEW);
    expect(seen.join()).toContain(`roll ${id}: batch 3 of 4, 50% done`);
    expect((await scene.slipway.get(NAME)).outputs).toMatchObject({ last_roll_id: id });
    expect(scene.newCalls()[1].body.roll).toEqual({
      batchSizePercentage: 25,
      batchMinHealthyPercentage: 80,
      comment: expect.stringContaining(operation.id),
    });
  });

  it('is found by its comment when Spot returns no id', async () => {
    const scene = await rolling();
    scene.vendor.quirks.omitsRollId = true;
    await scene.apply(NEW_IMAGE);
    expect(scene.sent()).toEqual(['PUT', 'POST roll']);
    expect((await scene.slipway.get(NAME)).outputs).toMatchObject({
      last_roll_id: scene.cluster().rolls[0].id,
    });
  });

  it('of an empty cluster is a success, and is not owed afterwards', async () => {
    const scene = await rolling({ min_size: 0, desired_capacity: 0 });
    await scene.apply(NEW_IMAGE);
    expect(scene.launch().imageId).toBe('ami-02');
    expect((await scene.plan(NEW_IMAGE)).type).toBe('none');
  });

  it.each([
    ['an upgrade', NEW_IMAGE],
    ['an update', { max_size: 11 }],
  ])("in %s waits for somebody else's", async (_type, change) => {
    const scene = await rolling({ update_policy: ALWAYS });
    scene.vendor.startRoll(scene.cluster().id);
    await scene.apply(change);
    expect(scene.cluster().rolls.map(({ status }) => status)).toEqual(['COMPLETED', 'COMPLETED']);
    expect(scene.newCalls().filter(({ rejected }) => rejected)).toEqual([]);
  });

  it('that could not start stays owed, and is made by the next apply', async () => {
    const scene = await rolling({ update_policy: ALWAYS });
    scene.vendor.quirks.nextRolls = ['refused'];
    expect((await scene.attempt({ max_size: 11 })).status).toBe('failed');
    scene.newCalls();
    expect((await scene.plan({ max_size: 11 })).notes).toEqual([expect.stringContaining('has not reached')]);
    await scene.apply({ max_size: 11 });
    expect(scene.sent()).toEqual(['POST roll']);
    expect((await scene.plan({ max_size: 11 })).type).toBe('none');
  });

  it('is not owed for a change that Spot refused', async () => {
    const scene = await rolling();
    expect((await scene.attempt({ whitelist: ['m5.lrage'] })).status).toBe('failed');
    expect(scene.sent()).toEqual(['PUT']);
    expect((await scene.plan()).steps).toEqual([]);
  });

  it('that was interrupted before it began is still an upgrade, with a way back', async () => {
    const scene = await rolling();
    scene.vendor.faults.arm({ type: 'stale-reads' });
    scene.slipway.once(
      () => scene.launch().imageId === 'ami-02',
      () => scene.slipway.stopExecutions(),
    );
    expect((await scene.attempt(NEW_IMAGE)).status).toBe('needs-attention');
    expect(scene.images()).toEqual(OLD);
    expect((await scene.run('retry')).type).toBe('upgrade');
    expect(scene.images()).toEqual(NEW);
  });
});

describe('a rollback', () => {
  it('restores the launch specification, nulls what was added, and leaves the other edits unmade', async () => {
    const scene = await rolling();
    scene.vendor.quirks.hidesUserData = true;
    scene.vendor.faults.arm({ type: 'fail-upgrade' });
    const { status, error } = await scene.attempt({
      ...NEW_IMAGE,
      key_pair: 'ops',
      user_data: 'bad',
      max_size: 11,
    });
    expect(status).toBe('rolled-back');
    expect(error).toContain('its new instances did not become healthy');
    expect(scene.patches().slice(1)).toEqual([
      inLaunch({ imageId: 'ami-01', keyPair: null, userData: base64(BASE.user_data) }),
    ]);
    expect(scene.images()).toEqual(OLD);
  });

  it('follows a roll that completes with instances unreplaced', async () => {
    const scene = await rolling();
    const straggler = scene.cluster().instances[3].id;
    scene.vendor.quirks.nextRolls = ['partial'];
    const { status, error } = await scene.attempt(NEW_IMAGE);
    expect(status).toBe('rolled-back');
    expect(error).toContain(`ended COMPLETED with 1 of 4 instances not replaced (${straggler})`);
    expect(scene.images()).toEqual(OLD);
  });

  it('follows a roll that was refused with no code, and shows the request id', async () => {
    const scene = await rolling();
    scene.vendor.quirks.nextRolls = ['refused'];
    const { status, error } = await scene.attempt(NEW_IMAGE);
    expect(status).toBe('rolled-back');
    expect(error).toMatch(/HTTP 400, request [\da-f-]{36}/);
    expect(scene.sent()).toEqual(['PUT', 'POST roll', 'PUT', 'POST roll']);
    expect(scene.launch().imageId).toBe('ami-01');
  });

  it("stops a roll that outlasts the manifest's deadline, and not before", async () => {
    const { slipway, vendor, ...scene } = await rolling();
    vendor.quirks.nextRolls = ['stalled'];
    const spec = { ...NEW_IMAGE, update_policy: ROLLING };
    const { status, error } = await slipway.apply(manifest(spec, { deadlines: { upgrade: '12m' } }));
    expect(status).toBe('rolled-back');
    expect(error).toContain('missed its deadline of 12m');
    const [stalled, back] = scene.cluster().rolls;
    expect([stalled.status, back.status]).toEqual(['STOPPED', 'COMPLETED']);
    expect(back.createdAt - stalled.createdAt).toBeGreaterThanOrEqual(12 * 60_000);
    expect(scene.images()).toEqual(OLD);
  });

  it('that fails names both rolls, and the old manifest then finishes it', async () => {
    const scene = await rolling();
    scene.vendor.quirks.nextRolls = ['failure', 'refused'];
    await scene.attempt(NEW_IMAGE);
    expect(scene.images()).toContain('ami-02');
    await scene.apply();
    expect(scene.images()).toEqual(OLD);

    scene.vendor.quirks.nextRolls = ['failure', 'failure'];
    const { status, error } = await scene.attempt(NEW_IMAGE, { retry: true });
    expect(status).toBe('needs-attention');
    for (const { id } of scene.cluster().rolls.slice(-2)) expect(error).toContain(`Roll ${id} ended FAILED`);
  });

  it('on request takes back the launch specification alone, even to a spec that had no policy', async () => {
    const scene = await sceneWith();
    await scene.apply({ ...NEW_IMAGE, max_size: 11, update_policy: ROLLING });
    succeeded(await scene.slipway.run('rollback', NAME));
    expect(scene.images()).toEqual(OLD);
    expect(scene.cluster().settings.capacity.maximum).toBe(11);
  });

  it('returns to the image that Spot had chosen, which is not drift', async () => {
    const scene = await rolling({ optimize_images: { should_optimize_ecs_ami: true, perform_at: 'always' } });
    scene.alter(inLaunch({ imageId: 'ami-optimized' }));
    expect((await scene.plan()).type).toBe('none');
    scene.vendor.faults.arm({ type: 'fail-upgrade' });
    expect((await scene.attempt(NEW_IMAGE)).status).toBe('rolled-back');
    expect(new Set(scene.images())).toEqual(new Set(['ami-optimized']));
  });
});
