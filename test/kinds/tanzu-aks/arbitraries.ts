/** Valid specs, over every field of the schema. */
import fc from 'fast-check';
import { specWith, subnet } from './fixtures.ts';

const pick = fc.constantFrom;
const some = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const joined = (...parts: fc.Arbitrary<any>[]) =>
  fc.tuple(...parts).map((each) => Object.assign({}, ...each));
const flag = fc.boolean();
const map = fc.dictionary(pick('a', 'b', 'c/d.e'), pick('', 'one', 'zwölf "quoted"'), { maxKeys: 2 });

const networks = joined(
  fc.constant({ dns_prefix: 'shop' }),
  fc.oneof(
    some({ network_plugin: pick('kubenet'), pod_cidr: pick(['10.8.0.0/16'], []) }),
    fc.constant({ network_plugin: 'azure' }),
    fc.constant({
      network_plugin: 'azure',
      network_plugin_mode: 'overlay',
      network_dataplane: 'cilium',
      pod_cidr: ['10.9.0.0/16'],
    }),
  ),
  pick({}, { service_cidr: ['10.2.0.0/16'] }, { service_cidr: ['10.2.0.0/16'], dns_service_ip: '10.2.0.53' }),
  some({
    network_policy: pick('calico'),
    load_balancer_sku: pick('basic', 'standard'),
    docker_bridge_cidr: pick('172.17.0.1/16'),
  }),
);

/** What a cluster cannot change. */
const foundations = joined(
  fc.record({ network_config: networks, isPrivate: flag }),
  some({
    node_resource_group_name: pick('nodes'),
    disk_encryption_set: pick('/keys/disks'),
    linux_config: joined(
      fc.constant({ admin_username: 'ops' }),
      some({ ssh_keys: fc.shuffledSubarray(['k1', 'k2']) }),
    ),
  }),
);

const settings = some({
  tags: map,
  sku: some({ name: pick('BASIC'), tier: pick('FREE', 'PAID') }),
  access_config: some({
    enable_rbac: flag,
    disable_local_accounts: flag,
    aad_config: some({
      managed: flag,
      tenant_id: pick('t1', 't2'),
      admin_group_ids: fc.shuffledSubarray(['g1', 'g2']),
      enable_azure_rbac: flag,
    }),
  }),
  storage_config: some({
    enable_disk_csi_driver: flag,
    enable_file_csi_driver: flag,
    enable_snapshot_controller: flag,
  }),
  addon_config: some({
    azure_keyvault_secrets_provider_addon_config: some({
      enable: flag,
      enable_secret_rotation: flag,
      rotation_poll_interval: pick('2m', '5m'),
    }),
    monitor_addon_config: some({ enable: flag, log_analytics_workspace_id: pick('w1', 'w2') }),
    azure_policy_addon_config: some({ enable: flag }),
  }),
  auto_upgrade_config: some({ upgrade_channel: pick('NONE', 'PATCH', 'STABLE', 'RAPID', 'NODE_IMAGE') }),
  identity_config: pick(
    {},
    { type: 'IDENTITY_TYPE_USER_ASSIGNED', user_assigned: { resource_id: '/identities/aks' } },
  ),
});

const poolSettings = some({
  node_image_version: pick('image1', 'image2'),
  node_labels: map,
  tags: map,
  taints: fc.shuffledSubarray([
    { key: 'a', effect: 'NO_SCHEDULE' },
    { key: 'b', value: 'v', effect: 'NO_EXECUTE' },
    { key: 'c', value: '', effect: 'PREFER_NO_SCHEDULE' },
  ]),
  upgrade_config: some({ max_surge: pick('5', '50%') }),
  auto_scaling_config: fc.record({ enable: flag, min_count: pick(1, 4), max_count: pick(4, 6) }),
});

function pools(mode: string, hasPodSubnets: boolean) {
  const machines = some({
    vm_size: pick('large'),
    os_type: pick('LINUX'),
    os_disk_type: pick('EPHEMERAL', 'MANAGED'),
    os_disk_size_gb: pick(0, 64),
    max_pods: pick(50),
    availability_zones: fc.shuffledSubarray(['1', '2']),
    enable_node_public_ip: flag,
    vnet_subnet_id: pick(subnet('nodes')),
  });
  const regular = some({
    scale_set_priority: pick('REGULAR'),
    type: pick('AVAILABILITY_SET'),
    spot_max_price: pick(-1),
  });
  const spot = joined(
    fc.constant({ scale_set_priority: 'SPOT' }),
    some({ scale_set_eviction_policy: pick('DELETE', 'DEALLOCATE'), spot_max_price: pick(-1, 0.1) }),
  );
  const hardware = joined(
    machines,
    mode === 'USER' ? fc.oneof(regular, spot) : regular,
    hasPodSubnets ? pick({}, { vnet_subnet_id: subnet('nodes'), pod_subnet_id: subnet('pods') }) : pick({}),
  );
  const count = fc.integer({ min: mode === 'USER' ? 0 : 1, max: 8 });
  // Half have plain hardware, or two pools of one name would hardly ever differ in settings alone.
  return joined(
    fc.record({ mode: pick(mode), count, vm_size: pick('small') }),
    poolSettings,
    fc.oneof(pick({}), hardware),
  );
}

function specsOn({ isPrivate, ...foundation }) {
  const { network_plugin, network_plugin_mode } = foundation.network_config;
  const pool = (mode) => pools(mode, network_plugin === 'azure' && !network_plugin_mode);
  const any = fc.oneof(pool('SYSTEM'), pool('USER'), pool('USER'));
  const nodepool = fc
    .tuple(
      fc.shuffledSubarray(['one', 'two', 'three'], { minLength: 1 }),
      fc.shuffledSubarray([0, 1, 2], { minLength: 3 }),
      pool('SYSTEM'),
      any,
      any,
    )
    .map(([names, order, ...drawn]) =>
      order.flatMap((index) => (names[index] ? { name: names[index], ...drawn[index] } : [])),
    );
  const access = joined(
    pick({ enable_private_cluster: isPrivate }),
    some({ authorized_ip_ranges: fc.shuffledSubarray(['192.0.2.0/24', '198.51.100.7']) }),
  );
  const config = joined(
    pick(foundation),
    settings,
    (isPrivate ? fc.record : some)({ api_server_access_config: access }),
  );
  return joined(
    fc.record({ config, nodepool }),
    some({
      meta: some({ description: pick('', 'The shop'), labels: map, annotations: map }),
      cluster_group: pick('default', 'europe'),
      proxy: pick('corporate'),
      agent_name: pick('agent'),
      resource_id: pick('/clusters/shop'),
      wait_for_kubeconfig: flag,
    }),
  ).map(specWith);
}

export const specs = foundations.chain(specsOn);

/** Most pairs share a foundation, since the others are simply a delete and a create. */
export const specPairs = fc.oneof(
  {
    weight: 7,
    arbitrary: foundations.chain((foundation) => fc.tuple(specsOn(foundation), specsOn(foundation))),
  },
  { weight: 1, arbitrary: fc.tuple(specs, specs) },
);
