/** CAST AI takes its objects whole. An update keeps what the plan does not list, and sends all that it does. */
import { describe, expect, it } from 'vitest';
import { SUBNET, SUBSCRIPTION } from './fixtures.ts';
import { begin } from './scene.ts';

const named = (entries: any[], name: string) => entries.find((entry) => entry.name === name);
const paths = ({ changes }: { changes: { path: string }[] }) =>
  changes.map(({ path }) => path.replace('spec.', ''));

describe('an update', () => {
  it('changes nothing but what its plan lists, in fields that Slipway knows and in others', async () => {
    const spec = (size: number) => ({
      node_configurations: {
        pool: { subnets: [SUBNET], min_disk_size: size, loadbalancers: [{ id: 'lb' }] },
      },
      node_templates: { jobs: { constraints: { min_cpu: size } } },
      workload_scaling_policies: { web: { memory: { min: size } } },
      autoscaler_settings: { cluster_limits: { cpu: { max_cores: size } } },
      no_proxy: [`host-${size}`],
    });
    const { cluster, plan, apply } = await begin(spec(40));
    const held = () => ({
      configuration: named(cluster().configurations, 'pool'),
      template: named(cluster().templates, 'jobs'),
      policy: named(cluster().scalingPolicies, 'web'),
      autoscaler: cluster().policies,
      aks: cluster().aks,
    });
    const { configuration, template, policy, autoscaler, aks } = held();
    const { recommendationPolicies: rules } = policy;
    configuration.image = 'gallery/hardened';
    configuration.aks.osDiskType = 'OS_DISK_TYPE_OF_NEXT_YEAR';
    Object.assign(template, { configurationId: configuration.id, customInstancesEnabled: true });
    Object.assign(template.constraints, { maxMemory: 8192, instanceFamilies: { exclude: ['standard_B'] } });
    policy.assignmentRules = [{ namespace: { names: ['shop'] } }];
    Object.assign(rules.cpu, { max: 4, limit: { type: 'MULTIPLIER', multiplier: 2 } });
    const blocks = [
      configuration.aks,
      configuration.aks.loadBalancers[0],
      template.constraints,
      rules.memory,
    ];
    for (const block of [...Object.values(held()), ...blocks, autoscaler.clusterLimits, aks.httpProxyConfig])
      block.addedNextYear = { level: 0 };
    const expected = structuredClone(held());

    expect((await plan(spec(40))).type).toBe('none');
    expect(paths(await plan(spec(50)))).toEqual([
      'no_proxy[0]',
      'node_configurations.pool.min_disk_size',
      'autoscaler_settings.cluster_limits.cpu.max_cores',
      'node_templates.jobs.constraints.min_cpu',
      'workload_scaling_policies.web.memory.min',
    ]);
    await apply(spec(50));
    Object.assign(expected.configuration, { minDiskSize: 50, version: 2 });
    expected.template.constraints.minCpu = 50;
    expected.policy.recommendationPolicies.memory.min = 50;
    expected.autoscaler.clusterLimits.cpu.maxCores = 50;
    expected.aks.httpProxyConfig.noProxy = ['host-50'];
    expect(held()).toEqual(expected);
  });

  it('lists the unknown fields that go with a block or a list item, and keeps an item that only moves', async () => {
    const spec = (pool: object) => ({ node_configurations: { pool: { subnets: [SUBNET], ...pool } } });
    const { cluster, plan, apply } = await begin(
      spec({ public_ip: { idle_timeout_in_minutes: 5 }, loadbalancers: [{ id: 'a' }, { id: 'b' }] }),
    );
    const aks = () => named(cluster().configurations, 'pool').aks;
    aks().publicIp.zone = 'one';
    for (const balancer of aks().loadBalancers) balancer.weight = `of ${balancer.id}`;

    const smaller = spec({ loadbalancers: [{ id: 'b' }] });
    expect((await plan(smaller)).changes.filter(({ path }) => path.includes('.aks.'))).toEqual([
      { path: 'spec.node_configurations.pool.aks.loadBalancers[0].weight', from: 'of a', effect: 'in-place' },
      { path: 'spec.node_configurations.pool.aks.publicIp.zone', from: 'one', effect: 'in-place' },
    ]);
    await apply(smaller);
    expect(aks()).not.toHaveProperty('publicIp');
    expect(aks().loadBalancers).toMatchObject([{ id: 'b', weight: 'of b' }]);
  });

  it('does not mix what the console chose into a choice that the spec makes', async () => {
    const spec = {
      workload_scaling_policies: { web: { memory: { limit: { type: 'NO_LIMIT' } } } },
      node_templates: { jobs: { custom_labels: { team: 'a' } } },
    };
    const { cluster, plan, apply } = await begin(spec);
    const memory = () => named(cluster().scalingPolicies, 'web').recommendationPolicies.memory;
    const before = structuredClone(memory());
    Object.assign(memory(), {
      function: 'QUANTILE',
      args: ['0.9'],
      limit: { type: 'MULTIPLIER', multiplier: 2 },
      applyThresholdStrategy: { customAdaptiveThreshold: { numerator: 1, denominator: 2, exponent: 1 } },
    });
    named(cluster().templates, 'jobs').customLabel = { key: 'older', value: 'form' };
    expect(paths(await plan(spec))).toContain('node_templates.jobs.custom_labels.older');
    await apply(spec);
    expect(memory()).toEqual(before);
    expect(named(cluster().templates, 'jobs')).not.toHaveProperty('customLabel');
  });

  it("keeps an administrator's exceptions in the Azure role", async () => {
    const { apply, resources } = await begin({});
    const permission = () => resources('roleDefinitions')[0].properties.permissions[0];
    permission().notActions = ['Microsoft.Compute/snapshots/delete'];
    await apply({ additional_resource_groups: [`/subscriptions/${SUBSCRIPTION}/resourceGroups/network`] });
    await apply({});
    expect(permission().notActions).toEqual(['Microsoft.Compute/snapshots/delete']);
  });
});

describe('an empty value', () => {
  const spec = (map: object, constraints: object, anti_affinity?: object) => ({
    node_configurations: { tags: { subnets: [SUBNET], tags: map } },
    node_templates: { jobs: { custom_labels: map, constraints } },
    workload_scaling_policies: { web: { anti_affinity } },
  });
  const EMPTY = spec({ bare: '' }, { max_cpu: 0 }, { consider_anti_affinity: false });

  it('is written, imported and removed', async () => {
    const { slipway, manifest, cluster, plan, apply, run } = await begin(spec({}, {}));
    const held = () => [
      named(cluster().configurations, 'tags').tags,
      named(cluster().templates, 'jobs').customLabels,
      named(cluster().scalingPolicies, 'web').recommendationPolicies.antiAffinity,
    ];
    named(cluster().templates, 'jobs').constraints.maxCpu = 32;
    expect(paths(await plan(EMPTY))).toEqual([
      'node_configurations.tags.tags.bare',
      'node_templates.jobs.custom_labels.bare',
      'node_templates.jobs.constraints.max_cpu',
      'workload_scaling_policies.web.anti_affinity.consider_anti_affinity',
    ]);
    await apply(EMPTY);
    expect(held()).toEqual([{ bare: '' }, { bare: '' }, { considerAntiAffinity: false }]);
    expect(named(cluster().templates, 'jobs').constraints.maxCpu).toBeNull();

    await run('forget');
    await slipway.import(manifest({ ...EMPTY, node_templates: { jobs: {} } }), cluster().id);
    expect((await slipway.get('shop')).spec).toMatchObject({
      node_templates: { jobs: { custom_labels: { bare: '' } } },
    });
    await apply(spec({}, {}));
    expect(held()).toEqual([{}, {}, undefined]);
  });
});

it('marks what a plan destroys, and what it restarts', async () => {
  const { plan } = await begin({ install_live: true, node_templates: { jobs: {} } });
  const { steps, changes } = await plan({ agent_version: '2.0.0', install_pod_mutator: true });
  const titles = (flag: 'destructive' | 'disruptive') =>
    steps.filter((step) => step[flag]).map(({ title }) => title);
  expect(titles('destructive')).toEqual(['Uninstall castai-live', 'Delete node template jobs']);
  expect(titles('disruptive')).toEqual(['Upgrade castai-agent']);
  expect(paths({ changes: changes.filter(({ effect }) => effect === 'delete') })).toEqual([
    'install_live',
    'node_templates.jobs',
  ]);
});
