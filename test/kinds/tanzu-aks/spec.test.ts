import { describe, expect, test } from 'vitest';
import { connectionSchema } from '../../../shared/kinds/tanzu-aks/connection.ts';
import { specSchema } from '../../../shared/kinds/tanzu-aks/spec/spec.ts';
import { describeViolation } from '../../../shared/model/errors.ts';
import { check } from '../../../shared/model/validation.ts';
import { apps, manifest, onVersion, specWith, subnet, system } from './fixtures.ts';
import { emptyScene } from './scene.ts';

function violations(schema, input) {
  const result = check(schema, input);
  return result.valid ? [] : result.violations.map(describeViolation);
}

const network = (fields) => ({ config: { network_config: { dns_prefix: 'shop', ...fields } } });
const pool = (fields) => ({ nodepool: [system, { ...apps, ...fields }] });
const flat = network({ network_plugin: 'azure' });
const subnets = pool({ vnet_subnet_id: subnet('nodes'), pod_subnet_id: subnet('pods') });
const spot = { scale_set_priority: 'SPOT' };

const INVALID: [string, object][] = [
  [
    'config.network_config.network_plugin_mode: overlay needs network_plugin: azure',
    network({ network_plugin_mode: 'overlay' }),
  ],
  [
    'config.network_config.pod_cidr: cannot be set with',
    network({ network_plugin: 'azure', pod_cidr: ['10.1.0.0/16'] }),
  ],
  [
    'config.network_config.pod_cidr[0]: must be a CIDR range',
    network({ pod_cidr: ['10.1.0.0'], docker_bridge_cidr: '10.1.0.1/24' }),
  ],
  [
    'config.network_config.dns_service_ip: must lie inside service_cidr',
    network({ dns_service_ip: '10.1.0.10', service_cidr: ['10.0.0.0/16', 'fd00::/108'] }),
  ],
  [
    'config.network_config.dns_service_ip: must be an IP address',
    network({ dns_service_ip: '10.0.0', service_cidr: ['10.0.0.0/16'] }),
  ],
  [
    'config.network_config.docker_bridge_cidr: must not overlap service_cidr',
    network({ docker_bridge_cidr: '10.0.0.1/8', service_cidr: ['10.2.0.0/16'] }),
  ],
  [
    'config.network_config.network_policy: must be one of azure, calico',
    network({ network_policy: 'Calico' }),
  ],
  [
    'config.network_config.load_balancer_sku: must be one of basic, standard',
    network({ load_balancer_sku: 'gold' }),
  ],
  ['config.kubernetes_version: must be a version in quotes', onVersion(1.3 as any)],
  [
    'config.identity_config.user_assigned: goes with type',
    { config: { identity_config: { type: 'IDENTITY_TYPE_USER_ASSIGNED' } } },
  ],
  [
    'config.api_server_access_config.enable_private_cluster: is required',
    { config: { api_server_access_config: {} } },
  ],
  ['ready_wait_timeout: must be a duration', { ready_wait_timeout: '1h30' }],
  ['meta.labels: must not hold slipway-marker', { meta: { labels: { 'slipway-marker': 'x' } } }],
  ['nodepool: must have at least one pool with mode: SYSTEM', { nodepool: [apps] }],
  ['nodepool: must have at least one pool with mode: SYSTEM', { nodepool: [] }],
  ['nodepool[1]: must be a mapping', { nodepool: [system, null] }],
  ['nodepool[1].name: must be unique', pool({ name: 'system' })],
  ['nodepool[1].name: must be 1 to 12 lower-case', pool({ name: 'my-apps' })],
  ['nodepool[1].count: must be at least 1 in a SYSTEM pool', pool({ mode: 'SYSTEM', count: 0 })],
  [
    'nodepool[1].auto_scaling_config.min_count: must be at least 1 in a SYSTEM pool',
    pool({ mode: 'SYSTEM', auto_scaling_config: { enable: true, max_count: 2 } }),
  ],
  ['nodepool[1].taints[0].effect: is required', pool({ taints: [{ key: 'k' }] })],
  [
    'nodepool[1].auto_scaling_config.min_count: must not be more than max_count',
    pool({ auto_scaling_config: { enable: true, min_count: 3, max_count: 2 } }),
  ],
  [
    'nodepool[1].auto_scaling_config.max_count: is required when enable is true',
    pool({ auto_scaling_config: { enable: true, min_count: 3 } }),
  ],
  ['nodepool[1].scale_set_priority: SPOT needs mode: USER', pool({ ...spot, mode: 'SYSTEM' })],
  ['nodepool[1].scale_set_priority: SPOT needs mode: USER', pool({ ...spot, type: 'AVAILABILITY_SET' })],
  [
    'nodepool[1].scale_set_eviction_policy: needs scale_set_priority: SPOT',
    pool({ scale_set_eviction_policy: 'DELETE' }),
  ],
  ['nodepool[1].spot_max_price: needs scale_set_priority: SPOT', pool({ spot_max_price: 0.5 })],
  ['nodepool[1].spot_max_price: must be more than 0, or -1', pool({ ...spot, spot_max_price: 0 })],
  ['nodepool[1].pod_subnet_id: needs network_plugin: azure, without overlay', subnets],
  [
    'nodepool[1].pod_subnet_id: needs network_plugin: azure, without overlay',
    { ...subnets, ...network({ network_plugin: 'azure', network_plugin_mode: 'overlay' }) },
  ],
  [
    'nodepool[1].pod_subnet_id: needs a vnet_subnet_id',
    { ...flat, ...pool({ pod_subnet_id: subnet('pods') }) },
  ],
  [
    'nodepool[1].pod_subnet_id: needs a vnet_subnet_id',
    { ...flat, ...pool({ vnet_subnet_id: subnet('a'), pod_subnet_id: subnet('a') }) },
  ],
  [
    'nodepool[1].pod_subnet_id: must be in the same virtual network',
    { ...flat, ...pool({ vnet_subnet_id: subnet('a'), pod_subnet_id: subnet('b', 'other') }) },
  ],
  [
    "nodepool[1].vnet_subnet_id: must be a subnet's resource id",
    pool({ vnet_subnet_id: subnet('a/subnets/b') }),
  ],
];

describe('an invalid spec', () => {
  test.each(INVALID)('is told that %s', (message, spec) => {
    expect(violations(specSchema, specWith(spec))).toEqual([expect.stringContaining(message)]);
  });

  test('is refused before any call to the vendor, whether it would create or update', async () => {
    const { slipway, vendor, apply, attempt } = await emptyScene();
    for (const [message, spec] of INVALID) await expect(attempt(spec)).rejects.toThrow(`spec.${message}`);
    expect(vendor.calls).toEqual([]);

    await apply();
    const calls = vendor.calls.length;
    await expect(slipway.apply(manifest({ nodepool: [apps] }))).rejects.toThrow(/mode: SYSTEM/);
    expect(vendor.calls).toHaveLength(calls);
  });

  test('is told all that is wrong at once', () => {
    const nodepool = [{ ...apps, count: 'two', scale_set_eviction_policy: 'DELETE' }, apps];
    const spec = specWith({ ...network({ network_plugin_mode: 'overlay', dns_prefix: 7 }), nodepool });
    expect(violations(specSchema, spec)).toHaveLength(6);
  });
});

test.each([
  [
    'service addresses under kubenet',
    network({ network_plugin: 'kubenet', service_cidr: ['10.2.0.0/16'], dns_service_ip: '10.2.0.10' }),
  ],
  ['zones in a scale set', pool({ availability_zones: ['1', '2'] })],
  ['an empty user pool', pool({ count: 0 })],
  ['pod subnets under Azure CNI', { ...flat, ...subnets }],
  [
    'secrets, which are checked once filled',
    network({ dns_service_ip: '${secret:IP}', service_cidr: ['10.2.0.0/16'] }),
  ],
])('a spec may have %s', (_what, spec) => {
  expect(violations(specSchema, specWith(spec))).toEqual([]);
});

test.each([
  ['api_token: give either', {}],
  [
    'api_token: give either',
    { api_token: 't', username: 'u', password: 'p', auth_endpoint: 'https://id.invalid' },
  ],
  ['password: goes with username', { username: 'u', auth_endpoint: 'https://id.invalid' }],
  [
    'password: must be one non-empty line',
    { username: 'u', password: 'p\nq', auth_endpoint: 'https://id.invalid' },
  ],
  ['auth_endpoint: is required with username', { username: 'u', password: 'p' }],
  ['auth_endpoint: must be an https:// URL', { api_token: 't', auth_endpoint: 'http://id.invalid' }],
  ['ca: must be a certificate in PEM', { api_token: 't', ca: './ca.pem' }],
])('a connection is told that %s', (message, fields) => {
  const connection = { endpoint: 'https://tmc.invalid', ...fields };
  expect(violations(connectionSchema, connection)).toEqual([expect.stringContaining(message)]);
});
