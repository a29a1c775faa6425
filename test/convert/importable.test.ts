/** A cluster that exists can be imported. Each is given its values at the simulated vendor, not through a spec. */
import { describe, expect, test } from 'vitest';
import { SUBNET } from '../kinds/castai-aks/fixtures.ts';
import { begin } from '../kinds/castai-aks/scene.ts';
import { sceneWith as oceanScene } from '../kinds/ocean-ecs/scene.ts';
import { subnet } from '../kinds/tanzu-aks/fixtures.ts';
import { sceneWith as tanzuScene } from '../kinds/tanzu-aks/scene.ts';
import { castaiCall } from './fixtures/castai-aks.ts';
import { hopsworksState } from './fixtures/hopsworks.ts';
import { k0sState } from './fixtures/k0s.ts';
import { oceanResource, oceanState } from './fixtures/ocean-ecs.ts';
import { stateOf } from './fixtures/state.ts';
import { tanzuResource } from './fixtures/tanzu-aks.ts';
import { converter } from './support.ts';

const run = converter();

async function converted(text: string) {
  const result = await run({ 'main.tf': text }, undefined, { connectionFor: (kind) => `sandbox-${kind}` });
  expect(result.problems).toEqual([]);
  return result;
}

/** Imports the converted manifest, and then one that differs, for which the cluster's own spec is stored. */
async function expectImportable(slipway, id: string, text: string, difference: object) {
  const [manifest] = (await converted(text)).manifests;
  async function planAfterImporting(spec: object) {
    await slipway.run('forget', manifest.name);
    const { status, error } = await slipway.import({ ...manifest, spec }, id);
    expect({ status, error }).toEqual({ status: 'succeeded' });
    return slipway.plan(manifest);
  }
  expect(await planAfterImporting(manifest.spec)).toMatchObject({ type: 'none', changes: [] });
  expect(await planAfterImporting({ ...manifest.spec, ...difference })).toMatchObject({
    changes: [],
    steps: [],
  });
}

describe('tanzu-aks', () => {
  const overlay = 'network_plugin = "azure"\nnetwork_plugin_mode = "overlay"\nnetwork_dataplane = "cilium"';
  const cilium = {
    networkPlugin: 'azure',
    networkPluginMode: 'overlay',
    networkDataplane: 'cilium',
    networkPolicy: 'cilium',
  };
  const scaling = (bounds: string) => `auto_scaling_config {\nenable = true\n${bounds}\n}`;

  test.each([
    ["Cilium's policy", { network: `${overlay}\nnetwork_policy = "cilium"` }, { network: cilium }],
    ["Cilium's policy, left to Azure", { network: overlay }, { network: cilium }],
    [
      'a policy in capitals',
      { network: 'network_policy = "Calico"' },
      { network: { networkPolicy: 'Calico' } },
    ],
    ['no plugin and no policy', {}, { network: { networkPlugin: 'none', networkPolicy: 'none' } }],
    [
      'a Docker bridge among the pods',
      { network: 'docker_bridge_cidr = "172.17.0.1/16"\npod_cidr = ["172.16.0.0/12"]' },
      { network: { dockerBridgeCidr: '172.17.0.1/16', podCidrs: ['172.16.0.0/12'] } },
    ],
    [
      'a pool that scales to nothing',
      { apps: scaling('max_count = 4') },
      { apps: { autoScaling: { enabled: true, maxCount: 4 } } },
    ],
    [
      "a system pool whose count is the autoscaler's",
      { system: `count = 0\n${scaling('min_count = 1\nmax_count = 4')}` },
      { system: { autoScaling: { enabled: true, minCount: 1, maxCount: 4 } } },
    ],
    [
      'spot settings on a regular pool',
      { apps: 'scale_set_eviction_policy = "DELETE"\nspot_max_price = 0.5' },
      { apps: { scaleSetEvictionPolicy: 'DELETE', spotMaxPrice: 0.5 } },
    ],
    [
      'an id in another case',
      { apps: `vnet_subnet_id = "${subnet('nodes').toUpperCase()}"` },
      { apps: { vnetSubnetId: subnet('nodes').toUpperCase() } },
    ],
    [
      'values that the provider does not send',
      {
        top: 'ready_wait_timeout = "1.5h"',
        network: 'pod_cidr = [""]',
        apps: 'max_pods = 0\nspot_max_price = 0',
      },
      {},
    ],
  ] as any[])('with %s', async (_what, written, held) => {
    const { slipway, alter } = await tanzuScene();
    alter(({ cluster, pools }: any) => {
      Object.assign(cluster.spec.config.networkConfig, held.network);
      for (const pool of pools) Object.assign(pool.spec, held[pool.fullName.name]);
    });
    const { outputs } = await slipway.get('shop');
    await expectImportable(slipway, outputs.uid as string, tanzuResource(written), {
      meta: { description: 'new' },
    });
  });

  test('with Cilium and a pool that scales to nothing is also created', async () => {
    const apps = scaling('max_count = 4');
    const { spec } = await converted(
      tanzuResource({ network: `${overlay}\nnetwork_policy = "cilium"`, apps }),
    );
    const { held, plan }: any = await tanzuScene(spec);
    expect(held().cluster.spec.config.networkConfig).toMatchObject(cilium);
    expect((await plan(spec)).type).toBe('none');
  });
});

describe('ocean-ecs', () => {
  const task = (cron_expression: string) => ({
    scheduled_task: { tasks: [{ is_enabled: false, task_type: 'clusterRoll', cron_expression }] },
  });
  const heldTask = {
    scheduling: { tasks: [{ isEnabled: false, taskType: 'clusterRoll', cronExpression: 'never' }] },
  };
  const timeWindows = ['Tue:01:00-Tue:09:00', 'Tue:04:00-Tue:11:00'];

  test.each([
    [
      'windows for images that overlap',
      oceanResource(
        `optimize_images {\nshould_optimize_ecs_ami = true\nperform_at = "timeWindow"\ntime_windows = ${JSON.stringify(timeWindows)}\n}`,
      ),
      { compute: { optimizeImages: { shouldOptimizeEcsAmi: true, performAt: 'timeWindow', timeWindows } } },
    ],
    [
      'a schedule that is not cron',
      oceanResource(
        'scheduled_task {\ntasks {\nis_enabled = false\ntask_type = "clusterRoll"\ncron_expression = "never"\n}\n}',
      ),
      heldTask,
    ],
    [
      'a subnet listed twice',
      oceanResource('', '["subnet-0a", "subnet-0b", "subnet-0a", ""]'),
      { compute: { subnetIds: ['subnet-0a', 'subnet-0b', 'subnet-0a'] } },
    ],
    ['a policy that does not say how to roll', oceanResource('update_policy { should_roll = true }'), {}],
    ['a first capacity of 0, below its minimum', oceanResource('min_size = 1\ndesired_capacity = 0'), {}],
    [
      'shutdown hours that are off and empty',
      oceanResource('scheduled_task {\nshutdown_hours { time_windows = [] }\n}'),
      {},
    ],
  ])('with %s', async (_what, text, held) => {
    const { slipway, alter, cluster } = await oceanScene({ user_data: undefined });
    alter(held);
    await expectImportable(slipway, cluster().id, text, { key_pair: 'new' });
  });

  test('keeps a schedule that is not cron, and is given no other', async () => {
    const { alter, apply, attempt, sent } = await oceanScene();
    const refused = {
      status: 'failed',
      error: expect.stringContaining('tasks[0].cron_expression: must be a Unix cron'),
    };
    expect(await attempt(task('0 24 * * *'))).toMatchObject(refused);
    alter(heldTask);
    expect(await attempt(task('0 3 * *'))).toMatchObject(refused);
    expect(sent()).toEqual([]);
    await apply({ ...task('never'), max_size: 11 });
  });

  test('loses what the provider does not send, and keeps the zeros that it does', async () => {
    const { spec } = await converted(
      oceanResource(`draining_timeout = 0
        monitoring = false
        block_device_mappings {
          device_name = "/dev/xvdb"
          no_device   = ""
          ebs {
            volume_size = 0
            iops        = "0"
            throughput  = 0
            snapshot_id = "snap-1"
          }
        }
        instance_metadata_options {
          http_tokens                 = "required"
          http_put_response_hop_limit = 1357997531
        }
        autoscaler {
          cooldown                 = 0
          auto_headroom_percentage = 0
          down { max_scale_down_percentage = 0 }
          resource_limits {
            max_vcpu       = 0
            max_memory_gib = 64
          }
        }
        update_policy {
          should_roll = true
          roll_config {
            batch_size_percentage        = 30
            batch_min_healthy_percentage = 0
          }
        }`),
    );
    expect(spec).toMatchObject({ draining_timeout: 0, monitoring: false });
    expect([
      spec.block_device_mappings,
      spec.instance_metadata_options,
      spec.autoscaler,
      spec.update_policy.roll_config,
    ]).toEqual([
      [{ device_name: '/dev/xvdb', ebs: { snapshot_id: 'snap-1' } }],
      { http_tokens: 'required' },
      {
        is_enabled: false,
        is_auto_config: false,
        auto_headroom_percentage: 0,
        down: {},
        resource_limits: { max_memory_gib: 64 },
      },
      { batch_size_percentage: 30 },
    ]);
  });
});

test('castai-aks with a disk that CAST AI places, a key on two lines, and thresholds below 1%', async () => {
  const { slipway, cluster } = await begin({
    node_configurations: { pool: { subnets: [SUBNET] } },
    workload_scaling_policies: { web: {} },
  });
  const named = (entries: any[], name: string) => entries.find((entry) => entry.name === name);
  const configuration = named(cluster().configurations, 'pool');
  configuration.sshPublicKey = 'c3No\nLXJzYQ==\n';
  configuration.aks.osDiskEphemeral = { placement: 'PLACEMENT_UNSPECIFIED' };
  named(cluster().scalingPolicies, 'web').recommendationPolicies.anomalyDetection = {
    cpuPressure: { cpuStallThresholdPercentage: 0.5, minPressuredPodPercentage: 0 },
  };
  const text = castaiCall(`version = "10.4.0"
    node_configurations = {
      pool = { subnets = ["${SUBNET}"], ssh_public_key = "c3No\\nLXJzYQ==\\n", aks_ephemeral_os_disk = { placement = "unspecified" } }
    }
    workload_scaling_policies = {
      web = {
        cpu               = { max = 0 }
        anomaly_detection = { cpu_pressure = { cpu_stall_threshold_percentage = 0.5, min_pressured_pod_percentage = 0 } }
      }
    }`);
  await expectImportable(slipway, cluster().id, text, { no_proxy: ['new'] });
});

test("k0s: the provider's install flags become fields, as k0sctl's do", async () => {
  const flags = ['--enable-worker', '--data-dir /srv/k0s', '--enable-dynamic-config', '--debug'];
  const ssh = { address: '192.0.2.1', port: 22 };
  const withHost = async (host: object) => {
    const cluster = k0sState();
    const { spec, problems } = await run({
      state: stateOf({ ...cluster, attributes: { ...cluster.attributes, hosts: [{ ssh, ...host }] } }),
    });
    expect(problems).toEqual([]);
    return spec;
  };
  expect(await withHost({ role: 'controller', install_flags: flags })).toMatchObject({
    dynamic_config: true,
    hosts: [{ role: 'controller+worker', data_dir: '/srv/k0s', install_flags: ['--debug'] }],
  });
  expect((await withHost({ role: 'controller', no_taints: true })).hosts[0]).not.toHaveProperty('no_taints');
});

test('a tag with an empty value is in the manifest', async () => {
  const state = stateOf(
    hopsworksState('c-1', { tags: { bare: '' } }),
    oceanState('o-1', { tags: [{ key: 'bare', value: '' }] }),
  );
  const { manifests } = await run({ state });
  expect(manifests.map(({ spec }) => spec.tags)).toEqual([{ bare: '' }, [{ key: 'bare', value: '' }]]);
});
