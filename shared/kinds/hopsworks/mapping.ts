/**
 * Every field of the spec: where it lives in a cluster as Hopsworks returns it, and what changing it does. A change
 * replaces the cluster unless the field's flags say otherwise.
 */
import type { Traits } from '../../sdk/compare.ts';
import { valueAt, withFallback } from '../../sdk/core.ts';
import { fromWire, toWire, type Codec, type Mapping } from '../../sdk/mapping.ts';
import type { Cluster } from './api/responses.ts';
import { placeOf, registryOf, withRegistry } from './placement.ts';
import { DEFAULT_SEARCH_DOMAIN, type Aws, type Azure, type Gcp } from './spec/clouds.ts';
import { DEFAULT_CONFIGURATION, RONDB_DISK_SIZES, type RonDb } from './spec/rondb.ts';
import { MARKER_TAG, type Spec } from './spec/spec.ts';
import { groupKey, mergeGroups, type WorkerGroup } from './spec/workers.ts';
import { needsRegistry } from './versions.ts';

export const DEFAULT_TRAITS = { effect: 'replace', needsEdit: true, countsIfEmpty: true } as const;

const inPlace = { effect: 'in-place', needsEdit: false } as const;
const restarts = { effect: 'restart', needsEdit: false } as const;
const byUpgrade = { effect: 'upgrade' } as const;
const chosenByVendor = { ifOmitted: 'keep' } as const;

/** Hopsworks requires the member, and reads "" as unset. */
const orBlank = { fallback: '' };
const always = (): boolean => true;

const NODE = { instance_type: {}, disk_size: {} };
const RESIZABLE_NODE = { instance_type: { flags: restarts }, disk_size: {} };
const SPOT = {
  wire: 'spotInfo',
  fields: { max_price_percent: { wire: 'maxPrice' }, fall_back_on_demand: { wire: 'fallBackOnDemand' } },
};

export const WORKER_GROUP: Mapping<WorkerGroup, Traits> = { ...NODE, count: {}, spot_config: SPOT };
export const AUTOSCALED_WORKERS = {
  ...NODE,
  min_workers: {},
  max_workers: {},
  standby_workers: {},
  downscale_wait_time: {},
  spot_config: SPOT,
};
export const PORTS = { feature_store: {}, online_feature_store: {}, kafka: {}, ssh: {} };

const RONDB: Mapping<RonDb, Traits> = {
  single_node: { wire: 'ndbd', fields: RESIZABLE_NODE },
  management_nodes: {
    wire: 'mgmd',
    fields: { ...NODE, count: { codec: { write: () => 1, read: () => 1 } } },
  },
  data_nodes: { wire: 'ndbd', fields: { ...RESIZABLE_NODE, count: {} } },
  mysql_nodes: {
    wire: 'mysqld',
    fields: { ...RESIZABLE_NODE, count: {}, arrow_flight_with_duckdb: { wire: 'arrowFlight' } },
  },
  api_nodes: {
    wire: 'api',
    fields: { ...RESIZABLE_NODE, count: {} },
    isPresent: (nodes) => nodes.instance_type,
  },
  configuration: {
    fields: {
      ndbd_default: { fields: { replication_factor: {} } },
      general: { fields: { benchmark: { fields: { grant_user_privileges: {} } } } },
    },
  },
};

/** Hopsworks requires all four groups. One that the spec lacks is sent with its defaults and no type. */
const UNUSED_RONDB = {
  configuration: {
    ndbdDefault: { replicationFactor: 1 },
    general: { benchmark: { grantUserPrivileges: false } },
  },
  mgmd: { instanceType: '', diskSize: RONDB_DISK_SIZES.management, count: 1 },
  ndbd: { instanceType: '', diskSize: RONDB_DISK_SIZES.data, count: 1 },
  mysqld: { instanceType: '', diskSize: RONDB_DISK_SIZES.mysql, count: 1, arrowFlight: false },
  api: { instanceType: '', diskSize: RONDB_DISK_SIZES.api, count: 0 },
};

const rondbLayout: Codec<RonDb> = {
  write: (rondb) => withFallback({ allInOne: !!rondb.single_node, ...toWire(RONDB, rondb) }, UNUSED_RONDB),
  read(wire) {
    const { single_node, ...groups }: RonDb = fromWire(RONDB, wire);
    if (valueAt(wire, ['allInOne'])) return { single_node };
    return withFallback(groups, { configuration: DEFAULT_CONFIGURATION });
  },
};

const tagList: Codec<Spec['tags']> = {
  write: (tags) => Object.entries(tags).map(([name, value]) => ({ name, value })),
  read(wire) {
    const tags = (wire as { name: string; value: string }[]).filter(({ name }) => name !== MARKER_TAG);
    return Object.fromEntries(tags.map(({ name, value }) => [name, value]));
  },
};

const S3_BUCKET: Mapping<Aws['bucket'], Traits> = {
  name: { wire: 'bucketName' },
  encryption: {
    wire: 'bucketConfiguration.encryption',
    fallback: { mode: 'None', kms_type: 'Managed', bucket_key: false },
    fields: { mode: {}, kms_type: {}, user_key_arn: orBlank, bucket_key: {} },
    flags: chosenByVendor,
  },
  acl: {
    wire: '',
    fields: {
      bucket_owner_full_control: {
        wire: 'bucketConfiguration.acl.bucketOwnerFullControl',
        // No `acl` is sent unless it is on.
        codec: { write: (isOn) => isOn || undefined, read: Boolean },
      },
    },
    flags: chosenByVendor,
  },
};

/** Hopsworks creates whatever part of a network is left blank. */
const network = { wire: '', fallback: {}, flags: chosenByVendor };

const AWS: Mapping<Aws, Traits> = {
  region: {},
  bucket: { wire: '', fields: S3_BUCKET },
  instance_profile_arn: {},
  head_instance_profile_arn: { ...orBlank, flags: chosenByVendor },
  network: {
    ...network,
    fields: { vpc_id: orBlank, subnet_id: orBlank, security_group_id: orBlank },
    isPresent: (names) => names.vpc_id && names.subnet_id,
  },
  eks_cluster_name: orBlank,
  ecr_registry_account_id: { ...orBlank, flags: byUpgrade },
  ebs_encryption: { fields: { kms_key: orBlank }, isPresent: always, flags: chosenByVendor },
};

const AZURE: Mapping<Azure, Traits> = {
  location: {},
  resource_group: {},
  user_assigned_managed_identity: { wire: 'managedIdentity' },
  container: {
    wire: '',
    fields: {
      storage_account: {},
      name: { wire: 'blobContainerName', ...orBlank, flags: chosenByVendor },
      encryption: {
        wire: 'containerConfiguration.encryption',
        fallback: { mode: 'None' },
        flags: chosenByVendor,
      },
    },
  },
  network: {
    ...network,
    fields: {
      virtual_network_name: orBlank,
      subnet_name: orBlank,
      security_group_name: orBlank,
      resource_group: { wire: 'networkResourceGroup', ...orBlank },
      search_domain: { fallback: DEFAULT_SEARCH_DOMAIN },
    },
    isPresent: (names) => names.virtual_network_name && names.subnet_name,
  },
  aks_cluster_name: orBlank,
  acr_registry_name: { ...orBlank, flags: byUpgrade },
};

const GCP: Mapping<Gcp, Traits> = {
  project_id: { wire: 'project' },
  region: {},
  zone: {},
  service_account_email: {},
  bucket: { wire: '', fields: { name: { wire: 'bucketName' } } },
  network: {
    ...network,
    fields: { network_name: orBlank, subnetwork_name: { wire: 'subNetworkName', ...orBlank } },
    isPresent: (names) => names.network_name && names.subnetwork_name,
  },
  gke_cluster_name: orBlank,
  disk_encryption: {
    wire: '',
    fields: { customer_managed_encryption_key: { wire: 'diskEncryption.customerManagedKey' } },
    isPresent: always,
    flags: chosenByVendor,
  },
};

export const CLUSTER: Mapping<Spec, Traits> = {
  name: {},
  version: { flags: byUpgrade },
  ssh_key: { wire: 'sshKeyName', ...orBlank },
  head: { wire: 'clusterConfiguration.head', fields: { ...RESIZABLE_NODE, ha_enabled: {} } },
  rondb: { wire: 'ronDB', codec: rondbLayout, fields: RONDB },
  workers: {
    wire: 'clusterConfiguration.workers',
    fields: WORKER_GROUP,
    flags: { ...inPlace, itemKey: (group) => groupKey(group as WorkerGroup) },
  },
  autoscale: { fields: { non_gpu_workers: { wire: 'nonGpu', fields: AUTOSCALED_WORKERS } }, flags: inPlace },
  open_ports: { wire: 'ports', fields: PORTS, flags: inPlace },
  update_state: { wire: false },
  backup_retention_period: {},
  tags: { codec: tagList },
  issue_lets_encrypt_certificate: { wire: 'letsEncryptIssued' },
  attach_public_ip: { wire: 'publicIPAttached' },
  managed_users: {},
  init_script: orBlank,
  run_init_script_first: {},
  os: {},
  deactivate_hopsworksai_log_collection: { wire: 'deactivateLogReport' },
  collect_logs: {},
  cluster_domain_prefix: {},
  custom_hosted_zone: {},
  aws_attributes: { wire: 'aws', fields: AWS },
  azure_attributes: { wire: 'azure', fields: AZURE },
  gcp_attributes: { wire: 'gcp', fields: GCP },
};

/** A create needs the name and the version, which a manifest may leave open. */
export type CompleteSpec = Spec & { name: string; version: string };

export const CLOSED_PORTS = { feature_store: false, online_feature_store: false, kafka: false, ssh: false };

export function createBody(spec: CompleteSpec, marker: string): object {
  const usesRegistry =
    needsRegistry(spec.version) ||
    spec.aws_attributes?.eks_cluster_name ||
    spec.azure_attributes?.aks_cluster_name;
  const { aws, azure, gcp, letsEncryptIssued, publicIPAttached, ...rest } = toWire(CLUSTER, {
    ...withRegistry(spec, usesRegistry ? registryOf(spec) : undefined),
    workers: mergeGroups(spec.workers),
    tags: { ...spec.tags, [MARKER_TAG]: marker },
  });
  // Unlike a response, a create has the cloud's members at the top, no ports, and other names for two flags.
  const flags = { issueLetsEncrypt: letsEncryptIssued, attachPublicIP: publicIPAttached };
  const cluster = { ...rest, ...flags, ...((aws ?? azure ?? gcp) as object), ports: undefined };
  return { cloudProvider: placeOf(spec).cloud, cluster };
}

export function specOf({ aws, azure, gcp, ...cluster }: Cluster): Spec {
  // Hopsworks may return an empty block for each of the other clouds.
  const cloud = { AWS: { aws }, AZURE: { azure }, GCP: { gcp } }[cluster.provider];
  const read = fromWire(CLUSTER, { ...cluster, ...cloud }) as Spec;
  return {
    ...read,
    // The workers that autoscale runs are no part of a spec.
    workers: read.autoscale ? [] : mergeGroups(read.workers),
    rondb: read.rondb ?? {},
    open_ports: read.open_ports ?? CLOSED_PORTS,
    update_state: 'none',
  };
}

/** Every worker there is, those of autoscale included. */
export function workersOf({ clusterConfiguration }: Cluster): WorkerGroup[] {
  return mergeGroups(
    clusterConfiguration.workers.map((group) => fromWire(WORKER_GROUP, group) as WorkerGroup),
  );
}
