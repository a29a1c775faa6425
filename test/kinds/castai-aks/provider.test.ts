/** What running the vendor's Terraform provider against the simulator brought to light. */
import { describe, expect, it } from 'vitest';
import { SUBNET } from './fixtures.ts';
import { begin, type Scene } from './scene.ts';

const SPEC = {
  node_configurations: { general: { subnets: [SUBNET] } },
  node_templates: { batch: { constraints: { gpu: {} } } },
  workload_scaling_policies: { web: { rollout_behavior: {} } },
};
const named = (entries: any[], name: string) => entries.find((entry) => entry.name === name);

/** The entries as the simulator holds them now. */
function held({ cluster }: Scene) {
  return {
    configuration: named(cluster().configurations, 'general'),
    template: named(cluster().templates, 'batch'),
    policy: named(cluster().scalingPolicies, 'web'),
  };
}

function withPolicy(web: object) {
  return { ...SPEC, workload_scaling_policies: { web } };
}

describe('the simulator', () => {
  async function caller() {
    const scene = await begin(SPEC);
    const { endpoint, api_token } = scene.vendor.connection;
    async function call(method: string, path: string, body?: object): Promise<any> {
      const response = await fetch(`${endpoint}/v1/${path.replace('ID', scene.cluster().id)}`, {
        method,
        headers: { 'x-api-key': api_token },
        body: JSON.stringify(body),
      });
      const result = await response.json();
      expect(response.status, JSON.stringify(result)).toBe(200);
      return result;
    }
    return { call, ...held(scene) };
  }

  it('serves the check of a key, and reads of a single entry', async () => {
    const { call, configuration, policy } = await caller();
    await call('GET', 'auth/tokens');
    expect(await call('GET', `kubernetes/clusters/ID/node-configurations/${configuration.id}`)).toEqual(
      configuration,
    );
    const { recommendationPolicies } = await call(
      'GET',
      `workload-autoscaling/clusters/ID/policies/${policy.id}`,
    );
    expect(recommendationPolicies.cpu.applyThreshold, 'the strategy in its older form').toBe(0.1);
  });

  it('takes the blank members that the provider sends unasked', async () => {
    const { call, policy } = await caller();
    await call('POST', 'kubernetes/clusters/ID/node-configurations', {
      name: 'other',
      subnets: [SUBNET],
      initScript: null,
      aks: { enableEncryptionAtHost: false },
    });
    await call('POST', 'workload-autoscaling/clusters/ID/policies', {
      name: 'other',
      assignmentRules: [{ namespace: { names: ['shop'], labelsExpressions: [] } }],
      recommendationPolicies: { ...policy.recommendationPolicies, rolloutBehavior: { delaySeconds: 0 } },
    });
    const template = await call('POST', 'kubernetes/clusters/ID/node-templates', {
      name: 'other',
      isEnabled: null,
      stopEnabled: null,
      customInstancesEnabled: false,
      constraints: { bareMetal: null, lifecycleTaintsDisabled: null, maxPricePerCpu: 0 },
    });
    expect(template.isEnabled).toBe(true);
  });
});

describe('an entry that the provider wrote', () => {
  it('is no drift where it says the same in another way', async () => {
    const spec = {
      ...withPolicy({ cpu: { min: 0.5, max: 2 } }),
      node_configurations: {
        ...SPEC.node_configurations,
        linux: { subnets: [SUBNET], aks_image_family: 'azure-linux' },
      },
    };
    const scene = await begin(spec);
    const { configuration, template, policy } = held(scene);
    delete configuration.aks;
    named(scene.cluster().configurations, 'linux').aks.imageFamily = 'family_azure_linux';
    Object.assign(template.constraints, { architectures: [], os: [] });
    const constraints = { min: { constant: { value: 0.5 } }, max: { constant: { value: 2 } } };
    Object.assign(policy.recommendationPolicies.cpu, { min: null, max: null, constraints });
    expect((await scene.plan(spec)).changes).toEqual([]);

    policy.recommendationPolicies.cpu.max = 2;
    constraints.max.constant.value = 3;
    expect((await scene.plan(spec)).changes, 'the newer form counts').toMatchObject([{ from: 3, to: 2 }]);
  });

  it('keeps, through an update, the settings that no spec can say', async () => {
    const scene = await begin(SPEC);
    const before = held(scene);
    const scripts = {
      initScript: 'ZGF0ZQ==',
      containerRuntime: 'containerd',
      kubeletConfig: { maxOpenFiles: 9 },
    };
    const sharing = { gpu: { defaultSharedClientsPerGpu: 4 } };
    const limits = { bareMetal: false, maxPricePerCpu: 0.05, gpu: { fractionalGpus: 'ENABLED' } };
    Object.assign(before.configuration, scripts).aks.enableEncryptionAtHost = true;
    Object.assign(Object.assign(before.template, sharing).constraints, limits);
    before.policy.recommendationPolicies.rolloutBehavior.delaySeconds = 45;

    await scene.apply({
      node_configurations: { general: { subnets: [SUBNET], min_disk_size: 200 } },
      node_templates: { batch: { constraints: { gpu: {}, min_cpu: 8 } } },
      workload_scaling_policies: { web: { apply_type: 'IMMEDIATE', rollout_behavior: {} } },
    });
    expect(held(scene)).toMatchObject({
      configuration: { minDiskSize: 200, ...scripts, aks: { enableEncryptionAtHost: true } },
      template: { ...sharing, constraints: { minCpu: 8, ...limits } },
      policy: { applyType: 'IMMEDIATE', recommendationPolicies: { rolloutBehavior: { delaySeconds: 45 } } },
    });

    await scene.apply({ node_templates: { batch: {} } });
    expect(held(scene).template, 'they go with the block around them').not.toHaveProperty('constraints');
  });

  it('keeps a bound that is a share of the request, until the spec sets that bound', async () => {
    const scene = await begin(SPEC);
    const memory = () => held(scene).policy.recommendationPolicies.memory;
    const min = { percentageOfOriginal: { value: 50 } };
    Object.assign(memory(), { min: null, constraints: { min } });
    expect((await scene.plan(SPEC)).changes).toEqual([]);

    await scene.apply(withPolicy({ memory: { max: 2048 } }));
    expect(memory()).toMatchObject({ max: null, constraints: { min, max: { constant: { value: 2048 } } } });

    await scene.apply(withPolicy({ memory: { min: 64 } }));
    expect(memory().min).toBe(64);
    expect(memory()).not.toHaveProperty('constraints');
  });
});

describe('as the provider does, Slipway', () => {
  it('always says whether a template may use on-demand instances', async () => {
    const spot = (constraints: object) => ({
      node_templates: { batch: { constraints: { spot: true, ...constraints } } },
    });
    const scene = await begin(spot({}));
    expect(held(scene).template.constraints.onDemand).toBe(false);

    held(scene).template.constraints.onDemand = true;
    expect((await scene.plan(spot({}))).changes).toEqual([]);
    await scene.apply(spot({ min_cpu: 2 }));
    expect(held(scene).template.constraints.onDemand).toBe(true);
  });

  it('assigns a policy by the labels of a namespace', async () => {
    const namespace = { labels_expressions: [{ key: 'team', operator: 'Exists' }] };
    const spec = withPolicy({ assignment_rules: { rules: [{ namespace }] } });
    const scene = await begin(spec);
    expect(held(scene).policy.assignmentRules).toMatchObject([
      {
        namespace: { labelsExpressions: [{ key: 'team', operator: 'KUBERNETES_LABEL_SELECTOR_OP_EXISTS' }] },
      },
    ]);
    expect((await scene.plan(spec)).changes).toEqual([]);
  });
});
