import { describe, expect, it } from 'vitest';
import { BASE, base64, manifest, NAME } from './fixtures.ts';
import { emptyScene, inLaunch, sceneWith, succeeded } from './scene.ts';

const PROFILE = { iam_instance_profile: 'ecs-instance' };

describe('creating a cluster', () => {
  it("sends all eight field groups under the SDK's names", async () => {
    const scene = await emptyScene();
    await scene.apply({
      name: 'Order workers',
      tags: [{ key: 'team', value: 'shop' }],
      filters: { min_memory_gib: 0.5, max_memory_gib: 64, max_vcpu: 16, is_ena_supported: true },
      key_pair: 'ops',
      monitoring: true,
      instance_metadata_options: { http_tokens: 'required', http_put_response_hop_limit: 2 },
      block_device_mappings: [
        {
          device_name: '/dev/xvda',
          ebs: { dynamic_volume_size: { base_size: 30, resource: 'CPU', size_per_resource_unit: 5 } },
        },
        { device_name: '/dev/sdb', no_device: '' },
      ],
      autoscaler: { resource_limits: { max_vcpu: 100, max_memory_gib: 400 } },
      fallback_to_ondemand: false,
      cluster_orientation: { availability_vs_cost: 'cheapest' },
      scheduled_task: {
        shutdown_hours: { is_enabled: false, time_windows: ['Fri:20:00-Mon:06:00'] },
        tasks: [{ is_enabled: true, cron_expression: '0 3 * * 1', task_type: 'clusterRoll' }],
      },
      optimize_images: { should_optimize_ecs_ami: true, perform_at: 'always' },
      logging: { export: { s3: { id: 'di-123' } } },
      update_policy: { should_roll: false },
    });
    expect(scene.newCalls()[0].body.cluster).toEqual({
      name: 'Order workers',
      clusterName: 'orders',
      region: 'us-west-2',
      capacity: { minimum: 1, maximum: 10, target: 4 },
      compute: {
        subnetIds: BASE.subnet_ids,
        instanceTypes: {
          filters: {
            minMemoryGiB: 0.5,
            maxMemoryGiB: 64,
            maxVcpu: 16,
            isEnaSupported: true,
            excludeMetal: false,
          },
        },
        optimizeImages: { shouldOptimizeEcsAmi: true, performAt: 'always' },
        launchSpecification: {
          imageId: 'ami-01',
          securityGroupIds: ['sg-01'],
          keyPair: 'ops',
          userData: base64(BASE.user_data),
          associatePublicIpAddress: false,
          useAsTemplateOnly: false,
          monitoring: true,
          instanceMetadataOptions: { httpTokens: 'required', httpPutResponseHopLimit: 2 },
          blockDeviceMappings: [
            {
              deviceName: '/dev/xvda',
              ebs: {
                volumeType: 'standard',
                dynamicVolumeSize: { baseSize: 30, resource: 'CPU', sizePerResourceUnit: 5 },
              },
            },
            { deviceName: '/dev/sdb', noDevice: '' },
          ],
          tags: [
            { tagKey: 'team', tagValue: 'shop' },
            { tagKey: 'slipway:marker', tagValue: expect.any(String) },
          ],
        },
      },
      // No boolean that the manifest left out is sent as false, which would turn scaling off.
      autoScaler: { resourceLimits: { maxVCpu: 100, maxMemoryGib: 400 } },
      strategy: {
        utilizeReservedInstances: true,
        utilizeCommitments: false,
        fallbackToOd: false,
        clusterOrientation: { availabilityVsCost: 'cheapest' },
      },
      scheduling: {
        shutdownHours: { isEnabled: false, timeWindows: ['Fri:20:00-Mon:06:00'] },
        tasks: [{ isEnabled: true, cronExpression: '0 3 * * 1', taskType: 'clusterRoll' }],
      },
      logging: { export: { s3: { id: 'di-123' } } },
    });
  });

  it('keeps zero capacities', async () => {
    const scene = await emptyScene();
    await scene.apply({ min_size: 0, max_size: 0, desired_capacity: 0 });
    expect(scene.newCalls()[0].body.cluster.capacity).toEqual({ minimum: 0, maximum: 0, target: 0 });
  });

  it("labels Ocean's name and ECS's", async () => {
    const scene = await emptyScene();
    expect((await scene.apply()).steps[0].title).toBe(
      'Create Ocean cluster "workers" for ECS cluster "orders"',
    );
    expect((await scene.slipway.get(NAME)).outputs).toMatchObject({
      ocean_name: 'workers',
      ecs_cluster_name: 'orders',
      registered_instances: 4,
    });
  });

  it('fails, saying what to check, when no instance can join ECS', async () => {
    const scene = await emptyScene();
    scene.vendor.quirks.instancesCannotJoin = true;
    expect(await scene.attempt()).toMatchObject({
      status: 'failed',
      error: expect.stringContaining('ECS_CLUSTER'),
    });
  });

  it('names the instance type that Spot calls by its position', async () => {
    const scene = await emptyScene();
    const { error } = await scene.attempt({ whitelist: ['m5.large', 'm5.lrage'] });
    expect(error).toContain('spec.whitelist[1] is "m5.lrage"');
  });
});

describe('an instance profile', () => {
  it.each([
    ['ecs-instance', 'name'],
    ['arn:aws:iam::123456789012:instance-profile/ecs', 'arn'],
    ['arn:aws-cn:iam::123456789012:instance-profile/ecs', 'arn'],
    ['arn:aws-us-gov:iam::123456789012:instance-profile/path/ecs', 'arn'],
  ])('%s is sent as its %s', async (profile, member) => {
    const scene = await sceneWith({ iam_instance_profile: profile });
    expect(scene.launch().iamInstanceProfile).toEqual({ [member]: profile });
  });

  it('that AWS knows costs no wait', async () => {
    const scene = await emptyScene(PROFILE);
    const began = scene.slipway.clock.now();
    await scene.apply();
    expect(scene.cluster().createdAt).toBe(began);
  });

  it.each(['create', 'update'])('that is fresh is retried on %s, with growing pauses', async (type) => {
    const scene = await (type === 'create' ? emptyScene() : sceneWith());
    scene.vendor.quirks.profilesKnownFrom = scene.slipway.clock.after(90);
    await scene.apply(PROFILE);
    const refused = scene.newCalls().filter(({ rejected }) => rejected).length;
    expect(refused).toBeGreaterThan(2);
    expect(refused).toBeLessThan(25);
    expect(scene.vendor.clusters()).toHaveLength(1);
    expect(scene.launch().iamInstanceProfile).toEqual({ name: 'ecs-instance' });
  });

  it('that never appears is given up on, by name', async () => {
    const scene = await emptyScene(PROFILE);
    scene.vendor.quirks.profilesKnownFrom = Infinity;
    const { status, error } = await scene.attempt();
    expect(status).toBe('failed');
    expect(error).toContain('does not know the instance profile "ecs-instance" after 3m');
  });
});

describe('user data', () => {
  it('is encoded even when the plain text happens to be valid base64', async () => {
    expect((await sceneWith({ user_data: 'true' })).launch().userData).toBe(base64('true'));
  });

  it('passes unchanged as user_data_base64, and either spelling plans nothing', async () => {
    const scene = await sceneWith({}, { user_data: undefined, user_data_base64: base64(BASE.user_data) });
    expect(scene.launch().userData).toBe(base64(BASE.user_data));
    expect(await scene.plan()).toMatchObject({ steps: [], changes: [] });
  });

  it('draws a note when it seems to be encoded already', async () => {
    const { notes } = await (await emptyScene()).plan({ user_data: base64(BASE.user_data) });
    expect(notes).toEqual([expect.stringContaining('user_data_base64')]);
  });

  it('that Spot masks is neither drift nor written back, and can still be changed', async () => {
    const scene = await sceneWith();
    scene.vendor.quirks.hidesUserData = true;
    expect((await scene.plan()).type).toBe('none');
    await scene.apply({ key_pair: 'ops' });
    await scene.apply({ key_pair: 'ops', user_data: 'new' });
    expect(scene.patches()).toEqual([inLaunch({ keyPair: 'ops' }), inLaunch({ userData: base64('new') })]);
    expect((await scene.plan({ key_pair: 'ops', user_data: 'new' })).type).toBe('none');
  });

  it('that Spot masks is not stored by an import', async () => {
    const scene = await sceneWith();
    scene.vendor.quirks.hidesUserData = true;
    await scene.run('forget');
    succeeded(await scene.slipway.import(manifest({ max_size: 11 }), scene.cluster().id));
    expect((await scene.slipway.get(NAME)).spec).toMatchObject({ max_size: 10, user_data: BASE.user_data });
  });

  it('follows a rotated secret even while masked, and shows in no log or item', async () => {
    const { slipway, vendor, ...scene } = await emptyScene({ user_data: 'join ${secret:KEY}' });
    vendor.quirks.hidesUserData = true;
    for (const KEY of ['first-key-4711', 'second-key-4712']) {
      await slipway.setConnection('sandbox-ocean-ecs', { ...vendor.connection, secrets: { KEY } });
      await scene.apply();
      expect(scene.launch().userData).toBe(base64(`join ${KEY}`));
      const visible = await slipway.everythingVisible();
      const leaks = [KEY, base64(`join ${KEY}`), vendor.connection.token].filter((text) =>
        visible.includes(text),
      );
      expect(leaks).toEqual([]);
    }
  });
});
