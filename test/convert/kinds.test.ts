import { describe, expect, test } from 'vitest';
import { removedBlocks } from '../../cli/convert/removed-blocks.ts';
import { renderManifests } from '../../cli/convert/render.ts';
import { KINDS } from '../../shared/kinds/index.ts';
import { castaiSpec, castaiState, CLIENT_SECRET, CLUSTER_TOKEN } from './fixtures/castai-aks.ts';
import { hopsworksState } from './fixtures/hopsworks.ts';
import { k0sSpec, k0sState } from './fixtures/k0s.ts';
import { oceanSpec, oceanState, REGISTRY_AUTH } from './fixtures/ocean-ecs.ts';
import { stateOf } from './fixtures/state.ts';
import { KUBECONFIG, tanzuSpec, tanzuState } from './fixtures/tanzu-aks.ts';
import { converter } from './support.ts';

const run = converter();

test('every built-in kind has an importer', () => {
  expect(KINDS.filter(({ importer }) => !importer)).toEqual([]);
});

test('one state may hold them all, and no credential in it is printed', async () => {
  const state = stateOf(hopsworksState(), oceanState(), tanzuState(), k0sState(), ...castaiState());
  const { clusters, warnings, problems } = await run({ state });
  expect([clusters.length, warnings, problems]).toEqual([5, [], []]);
  const text = renderManifests(clusters);
  for (const secret of [CLIENT_SECRET, CLUSTER_TOKEN, KUBECONFIG, REGISTRY_AUTH, 'client-key-data'])
    expect(text).not.toContain(secret);
});

test('hopsworks: a RonDB without API nodes has none, and an old marker is not a tag', async () => {
  const nodes = (instance_type, count) => [{ instance_type, count, disk_size: 30, private_ips: [] }];
  const groups = {
    management_nodes: nodes('t3', 1),
    data_nodes: nodes('r5', 2),
    mysql_nodes: nodes('c5', 1),
  };
  const changes = { rondb: [{ ...groups, api_nodes: nodes('', 0) }], tags: { 'slipway-marker': 'f00' } };
  const { spec, problems } = await run({ state: stateOf(hopsworksState('c-1', changes)) });
  expect([problems, Object.keys(spec.rondb), spec.tags]).toEqual([[], Object.keys(groups), undefined]);
});

describe('ocean-ecs', () => {
  test("a 0 that was meant stays, and the provider's ways to say nothing go", async () => {
    const { spec } = await run({ state: stateOf(oceanState()) });
    const { desired_capacity: _moving, user_data, ...settings } = oceanSpec;
    expect(spec).toEqual({
      ...settings,
      user_data: user_data.replace(REGISTRY_AUTH, '${secret:orders-capacity.ECS_ENGINE_AUTH_DATA}'),
      utilize_reserved_instances: true,
      fallback_to_ondemand: true,
      update_policy: {
        should_roll: true,
        conditioned_roll: true,
        roll_config: { batch_size_percentage: 50 },
      },
    });
  });

  test('user data that is not text stays encoded, one that is marked is a secret, and a mask is refused', async () => {
    const withData = (user_data, sensitive?) =>
      run({ state: stateOf({ ...oceanState('o-1', { user_data }), sensitive }) });
    expect((await withData('H4sIAAAA/w==')).spec.user_data_base64).toBe('H4sIAAAA/w==');
    expect((await withData(btoa('join me'), [['user_data']])).secrets).toEqual({
      'orders-capacity.user_data': 'join me',
    });
    expect((await withData(btoa('__hidden__'))).problems).toEqual([expect.stringContaining("Spot's mask")]);
  });
});

test("tanzu-aks: inner specs are flattened, and the service's own labels go", async () => {
  const { spec } = await run({ state: stateOf(tanzuState()) });
  expect(spec).toMatchObject(tanzuSpec);
  expect([spec.meta, spec.config.tags]).toEqual([tanzuSpec.meta, undefined]);
});

test('tanzu-aks and ocean-ecs are read from .tf files too', async () => {
  const { manifests, warnings, problems } = await run({
    'main.tf': `resource "tanzu-mission-control_akscluster" "main" {
      credential_name = "azure-prod"
      subscription_id = "s"
      resource_group  = "retail"
      name            = "storefront"
      spec {
        config {
          location           = "westeurope"
          kubernetes_version = "1.30"
          network_config { dns_prefix = "storefront" }
        }
        dynamic "nodepool" {
          for_each = ["system"]
          content {
            name = nodepool.value
            spec {
              mode    = "SYSTEM"
              count   = 2
              vm_size = "Standard_D4s_v5"
              upgrade_config { max_surge = 5 }
            }
          }
        }
      }
    }
    resource "spotinst_ocean_ecs" "orders" {
      name               = "orders"
      cluster_name       = "orders"
      region             = "us-west-2"
      subnet_ids         = ["subnet-1"]
      security_group_ids = ["sg-1"]
      image_id           = "ami-1"
      desired_capacity   = 0
      user_data          = base64encode("echo ECS_CLUSTER=orders")
    }`,
  });
  expect([warnings, problems]).toEqual([[], []]);
  expect(Object.fromEntries(manifests.map(({ name, spec }) => [name, spec]))).toMatchObject({
    storefront: { nodepool: [{ name: 'system', count: 2, upgrade_config: { max_surge: '5' } }] },
    orders: { desired_capacity: 0, user_data: 'echo ECS_CLUSTER=orders' },
  });
});

test('k0s: the configuration is a mapping again, and the provider has no id to give', async () => {
  const { spec, clusters } = await run({ state: stateOf(k0sState()) });
  expect(spec).toMatchObject(k0sSpec);
  expect(clusters[0].id).toBeUndefined();
});

describe('castai-aks', () => {
  test("the module's inputs are rebuilt from its resources, and Terraform stops managing the whole module", async () => {
    const { spec, secrets, clusters, source } = await run({ state: stateOf(...castaiState()) });
    expect(spec).toMatchObject({
      ...castaiSpec,
      identity: { client_secret: '${secret:shop.client_secret}' },
    });
    expect(Object.keys(spec).filter((key) => key.endsWith('_values'))).toEqual(['agent_values']);
    expect(spec.cluster_controller_version).toBeUndefined();
    expect(secrets).toEqual({ 'shop.client_secret': CLIENT_SECRET });
    expect(clusters[0].connection.endpoint).toBe('https://api.eu.cast.ai');
    expect(removedBlocks(clusters, source).match(/from = .*/g)).toEqual(['from = module.castai']);
  });

  test('sets and resources that the module does not make are kept or named', async () => {
    const resources = castaiState();
    const { attributes } = resources.find(({ name }) => name === 'castai_spot_handler')!;
    attributes.set.push({ name: 'image.tag', value: 'v2' });
    attributes.set_sensitive.push({ name: 'registry.login', value: 'hunter22' });
    const schedule = { type: 'castai_rebalancing_job', attributes: { cluster_id: 'cluster-1' } };
    const { spec, warnings } = await run({ state: stateOf(...resources, schedule) });
    expect(spec.spot_handler_values).toEqual([
      { image: { tag: 'v2' }, registry: { login: '${secret:shop.login}' } },
    ]);
    expect(warnings).toEqual([expect.stringContaining('nothing like castai_rebalancing_job.main')]);
  });

  test('in .tf files, the inputs are read as they stand', async () => {
    const { spec, warnings, problems } = await run({
      'main.tf': `module "cast" {
        source              = "castai/aks/castai"
        version             = "~> 10.5"
        castai_api_token    = var.token
        aks_cluster_name    = "shop"
        aks_cluster_region  = "westeurope"
        resource_group      = "shop"
        node_resource_group = "nodes"
        subscription_id     = "${castaiSpec.subscription_id}"
        tenant_id           = "${castaiSpec.tenant_id}"
        default_node_configuration = module.cast.castai_node_configurations["general"]
        node_configurations = { general = { subnets = ["a"] } }
        node_templates      = { spot = { configuration_id = module.cast.castai_node_configurations["general"] } }
      }`,
    });
    expect([warnings, problems]).toEqual([[], []]);
    expect(spec).toMatchObject({
      default_node_configuration: 'general',
      node_templates: { spot: { configuration_id: 'general' } },
    });
  });
});
