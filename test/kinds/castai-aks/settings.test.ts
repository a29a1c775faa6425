import { describe, expect, it } from 'vitest';
import { SUBNET } from './fixtures.ts';
import { begin } from './scene.ts';

const CONFIGURATION = {
  subnets: [SUBNET],
  ssh_public_key: 'c3NoLXJzYQ==',
  image: 'gallery/image',
  tags: { cost_centre: 'shop' },
  pod_subnet_id: SUBNET,
  os_disk_type: 'premium-ssd',
  aks_image_family: 'ubuntu2404',
  aks_ephemeral_os_disk: { placement: 'nvmeDisk', cache: 'ReadOnly' },
  loadbalancers: [
    { id: 'balancer', ip_based_backend_pools: [{ name: 'ip' }], nic_based_backend_pools: [{ name: 'nic' }] },
  ],
  network_security_group: 'nsg',
  application_security_groups: ['asg'],
  public_ip: {
    public_ip_prefix: 'prefix',
    idle_timeout_in_minutes: 5,
    tags: { RoutingPreference: 'Internet' },
  },
};

const TEMPLATE = {
  configuration_name: 'general',
  rebalancing_config_min_nodes: 2,
  custom_labels: { node_type: 'spot' },
  custom_taints: [{ key: 'spot', value: 'yes' }],
  edge_location_ids: ['edge'],
  constraints: {
    spot: true,
    on_demand: false,
    fallback_restore_rate_seconds: 600,
    spot_diversity_price_increase_limit_percent: 10,
    spot_reliability_enabled: true,
    spot_reliability_price_increase_limit_percent: 20,
    spot_interruption_predictions_type: 'interruption-predictions',
    compute_optimized_state: 'disabled',
    storage_optimized_state: 'enabled',
    burstable_instances: 'disabled',
    customer_specific: 'enabled',
    min_cpu: 4,
    max_cpu: 0,
    min_memory: 4096,
    max_memory: 65_536,
    cpu_manufacturers: ['AMD'],
    instance_families: { exclude: ['standard_B'] },
    custom_priority: [{ instance_families: ['standard_D'], spot: true }],
    gpu: { manufacturers: ['NVIDIA'], min_count: 1, max_count: 0 },
    resource_limits: { cpu_limit_enabled: true, cpu_limit_max_cores: 64 },
  },
};

const POLICY = {
  cpu: {
    apply_threshold: 0.3,
    apply_threshold_strategy: { type: 'DEFAULT_ADAPTIVE' },
    look_back_period_seconds: 86_400,
  },
  memory: {
    apply_threshold: 0.2,
    max: 4096,
    limit: { type: 'MULTIPLIER', multiplier: 1.5, only_if_original_exist: true },
  },
  excluded_containers: ['sidecar'],
  assignment_rules: {
    rules: [
      {
        namespace: { names: ['web'] },
        workload: { labels_expressions: [{ key: 'a', operator: 'DoesNotExist' }] },
      },
    ],
  },
  confidence: {},
  startup: {
    period_seconds: 300,
    two_phase_recommendations: { enabled: true, requests_on_startup: { cpu_cores: 2, memory_gib: 1 } },
  },
  downscaling: { apply_type: 'DEFERRED' },
  memory_event: { apply_type: 'IMMEDIATE' },
  anti_affinity: { consider_anti_affinity: false },
  predictive_scaling: { cpu: { enabled: true } },
  rollout_behavior: { prefer_one_by_one: true },
  jvm: { auto_instrument: true, memory: { optimization: true } },
  anomaly_detection: {
    cpu_pressure: { cpu_stall_threshold_percentage: 50, min_pressured_pod_percentage: 30 },
  },
  hpa_converters: [{ type: 'AVERAGE_VALUE_FROM_ORIGINAL_REQUESTS' }],
};

const EVERYTHING = {
  node_configurations: { general: { ...CONFIGURATION, name: 'general-v1' } },
  default_node_configuration: 'general',
  node_templates: { spot: TEMPLATE },
  workload_scaling_policies: { web: POLICY },
};
const PLAIN = { subnets: [SUBNET] };
const named = (entries: any[], name: string) => entries.find((entry) => entry.name === name);

describe("CAST AI's settings", () => {
  it('sends every field in its wire form, and clears those that leave the spec', async () => {
    const { cluster, plan, apply } = await begin(EVERYTHING);
    const configuration = named(cluster().configurations, 'general-v1');
    expect(configuration).toMatchObject({
      default: true,
      tags: { cost_centre: 'shop' },
      aks: {
        osDiskType: 'OS_DISK_TYPE_PREMIUM_SSD',
        imageFamily: 'FAMILY_UBUNTU_2404',
        osDiskEphemeral: { placement: 'PLACEMENT_NVME_DISK' },
        publicIp: { ipPrefix: 'prefix', tags: [{ ipTagType: 'RoutingPreference', tagValue: 'Internet' }] },
      },
    });
    expect(named(cluster().templates, 'spot')).toMatchObject({
      isEnabled: true,
      configurationId: configuration.id,
      rebalancingConfig: { minNodes: 2 },
      constraints: {
        computeOptimized: false,
        burstable: 'DISABLED',
        enableSpotReliability: true,
        maxCpu: null,
        customPriority: [{ families: ['standard_D'] }],
      },
    });
    const { cpu, memory } = named(cluster().scalingPolicies, 'web').recommendationPolicies;
    expect(cpu).toMatchObject({ args: ['0.8'], min: 0.01 });
    expect(cpu.applyThresholdStrategy, 'a strategy beats the threshold').toEqual({
      defaultAdaptiveThreshold: {},
    });
    expect(memory.applyThresholdStrategy).toEqual({ percentageThreshold: { percentage: 0.2 } });
    expect((await plan(EVERYTHING)).type).toBe('none');

    await apply({
      node_configurations: { 'general-v1': PLAIN },
      node_templates: { spot: {} },
      workload_scaling_policies: { web: {} },
    });
    expect(named(cluster().configurations, 'general-v1').aks).toEqual({
      maxPodsPerNode: 30,
      loadBalancers: [],
      applicationSecurityGroupIds: [],
    });
    expect(named(cluster().templates, 'spot')).not.toHaveProperty('constraints');
    expect(named(cluster().scalingPolicies, 'web').recommendationPolicies).not.toHaveProperty('jvm');
  });

  it("reports a change made in the console in the spec's words, and ignores what CAST AI fills in", async () => {
    const spec = {
      node_configurations: { general: PLAIN },
      autoscaler_settings: { node_downscaler: { evictor: {} } },
    };
    const { cluster, plan } = await begin(spec);
    expect(named(cluster().configurations, 'castai-initial').default, 'no default was asked for').toBe(true);
    Object.assign(named(cluster().configurations, 'general'), {
      minDiskSize: 200,
      image: 'chosen-by-castai',
      sshPublicKey: '',
    });
    cluster().policies.nodeDownscaler.evictor.cycleInterval = '1m0s';
    expect((await plan(spec)).changes).toEqual([
      { path: 'spec.node_configurations.general.min_disk_size', from: 200, to: 100, effect: 'in-place' },
    ]);
    const withAddress = await plan({
      ...spec,
      node_configurations: { general: { ...PLAIN, min_disk_size: 200, public_ip: {} } },
    });
    expect(withAddress.changes.map(({ path }) => path)).toEqual([
      'spec.node_configurations.general.public_ip',
    ]);
  });

  it("waits for CAST AI's default template, keeps it enabled, and never deletes it or a built-in policy", async () => {
    const { world, apply, cluster, plan } = await begin();
    world.seconds.defaultTemplate = 120;
    await apply({
      node_templates: { 'default-by-castai': { constraints: { spot: true } } },
      workload_scaling_policies: { balanced: {} },
    });
    expect(cluster().templates).toMatchObject([
      { isDefault: true, isEnabled: true, constraints: { spot: true } },
    ]);
    expect(named(cluster().scalingPolicies, 'balanced').recommendationPolicies.managementOption).toBe(
      'READ_ONLY',
    );

    await apply({});
    expect([cluster().templates.length, cluster().scalingPolicies.length]).toEqual([1, 2]);
    await expect(plan({ workload_scaling_policies: { readonly: {} } })).rejects.toThrow(
      'named "readonly" that Slipway did not make',
    );
  });

  it('moves the default and the templates off a configuration before deleting it', async () => {
    const using = (key: string) => ({
      node_configurations: { [key]: PLAIN },
      node_templates: { spot: { configuration_id: key } },
    });
    const { apply, plan, cluster } = await begin({ ...using('old'), default_node_configuration_name: 'old' });
    await expect(plan(using('new'))).rejects.toThrow('"old" is the default, which CAST AI cannot delete');
    const { steps } = await apply({ ...using('new'), default_node_configuration_name: 'new' });
    expect(steps.map(({ title }) => title)).toEqual([
      'Set up node configuration new',
      'Make new the default node configuration',
      'Change node template spot',
      'Delete node configuration old',
    ]);
    expect(named(cluster().templates, 'spot').configurationId).toBe(
      named(cluster().configurations, 'new').id,
    );
  });

  it("merges the autoscaler's policies into CAST AI's, and fetches them again after a conflict", async () => {
    const { slipway, apply, cluster, mutations } = await begin({});
    // The intent is recorded between the read of the policies and the write.
    slipway.interceptAws = async (_service, _action, input, call) => {
      if (cluster().templateVersion === 1 && JSON.stringify(input).includes('sendBy')) {
        cluster().templateVersion += 1;
        cluster().policies.spotInstances.enabled = true;
      }
      return call();
    };
    await apply({
      autoscaler_settings: { enabled: true, node_downscaler: { empty_nodes: { enabled: true } } },
    });
    expect(mutations(/policies$/).map(({ rejected }) => rejected)).toEqual([true, false]);
    expect(cluster().policies).toMatchObject({
      enabled: true,
      spotInstances: { enabled: true },
      clusterLimits: { cpu: { maxCores: 100 } },
      nodeDownscaler: {
        emptyNodes: { enabled: true, delaySeconds: 300 },
        evictor: { cycleInterval: '5m10s' },
      },
    });
  });

  it('never takes an error for the policies', async () => {
    const { slipway, connect, apply, mutations } = await begin({});
    slipway.once(
      (event) => event.phase === 'configure',
      () => connect({ api_token: 'a-revoked-key' }),
    );
    expect((await apply({ autoscaler_settings: { enabled: true } }, 'failed')).error).toMatch(
      /GET \S+\/policies \(HTTP 401\).* It said: Unauthorized/,
    );
    expect(mutations(/policies$/)).toEqual([]);
  });
});
