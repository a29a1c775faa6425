/** The cluster's own settings. EKS takes one category of them in each call. */
import * as z from 'zod';
import { asChanges, type Difference } from '../../../sdk/compare.ts';
import type { ExistingInput, Wanted } from '../../../sdk/core.ts';
import { toWire } from '../../../sdk/mapping.ts';
import { compact } from '../../../sdk/steps.ts';
import type { InputOf, Request } from '../api/client.ts';
import type { Cluster } from '../api/schemas.ts';
import { CLUSTER, compareWith } from '../mappings.ts';
import { previousSettings } from '../parts.ts';
import { AUTHENTICATION_MODES, type Spec } from '../spec/spec.ts';
import type { Eks } from '../types.ts';
import { refuse, step, type EksStep, type Work } from './work.ts';

export const categorySchema = z.enum([
  'deletion protection',
  'upgrade policy',
  'logging',
  'subnets and security groups',
  'endpoint access',
  'zonal shift',
  'encryption',
  'Auto Mode',
]);
type Category = z.infer<typeof categorySchema>;

/** Where each category's fields begin in the spec. */
const FIELDS: Record<Category, readonly string[]> = {
  'deletion protection': ['deletion_protection'],
  'upgrade policy': ['upgrade_policy'],
  logging: ['enabled_cluster_log_types'],
  'subnets and security groups': ['vpc_config.subnet_ids', 'vpc_config.security_group_ids'],
  'endpoint access': ['vpc_config.endpoint_', 'vpc_config.public_access_cidrs'],
  'zonal shift': ['zonal_shift_config'],
  encryption: ['encryption_config'],
  'Auto Mode': ['compute_config', 'storage_config', 'kubernetes_network_config.elastic_load_balancing'],
};

export function clusterDifferences(wanted: Wanted<Eks>, cluster: Cluster): Difference[] {
  return compareWith(CLUSTER, cluster, wanted.spec, previousSettings(wanted)).differences.map((difference) =>
    // Auto Mode can be given a role once.
    difference.path.join('.') === 'compute_config.node_role_arn' && difference.from !== undefined
      ? { ...difference, effect: 'replace' }
      : difference,
  );
}

export function differencesIn(category: Category, differences: readonly Difference[]): Difference[] {
  return differences.filter(({ path }) => FIELDS[category].some((start) => path.join('.').startsWith(start)));
}

export function planCluster(input: ExistingInput<Eks>): Work {
  const { spec, observed } = input;
  const { cluster } = observed.facts;
  const differences = clusterDifferences(input, cluster);
  if (differencesIn('encryption', differences).some(({ from }) => from !== undefined))
    refuse("A cluster's encryption key cannot be changed. Put encryption_config back as it was.");

  const isLosingNodes = cluster.computeConfig?.enabled === true && spec.compute_config?.enabled === false;
  const settings = categorySchema.options
    .filter((category) => differencesIn(category, differences).length > 0)
    .map((category) => ({
      ...step('configureCluster', category, `Change the cluster's ${category}`, category),
      ...(category === 'Auto Mode' && isLosingNodes && { destructive: true, disruptive: true }),
    }));
  const tags =
    differences.some(({ path }) => path[0] === 'tags') &&
    step('setTags', 'cluster', "Change the cluster's tags", {});
  return {
    steps: compact([...authenticationSteps(spec, cluster), ...settings, tags]),
    changes: asChanges(differences),
  };
}

function authenticationSteps(spec: Spec, cluster: Cluster): EksStep[] {
  const wanted = spec.access_config?.authentication_mode;
  if (wanted === undefined) return [];
  const current = cluster.accessConfig?.authenticationMode ?? 'CONFIG_MAP';
  const [from, to] = [
    AUTHENTICATION_MODES.findIndex((mode) => mode === current),
    AUTHENTICATION_MODES.indexOf(wanted),
  ];
  if (to < from)
    refuse(`The cluster's authentication_mode is ${current}, and EKS cannot take it back to ${wanted}.`);
  return AUTHENTICATION_MODES.slice(from + 1, to + 1).map((mode) =>
    step('setAuthentication', mode, `Set the authentication mode to ${mode}, which cannot be undone`, mode),
  );
}

export function requestFor(category: Category, spec: Spec, name: string): Request {
  const wire = toWire(CLUSTER, { enabled_cluster_log_types: [], ...spec }) as Partial<
    InputOf<'CreateCluster'>
  >;
  if (category === 'encryption')
    return {
      action: 'AssociateEncryptionConfig',
      input: { clusterName: name, encryptionConfig: wire.encryptionConfig },
    };

  const { subnetIds, securityGroupIds = [], ...access } = wire.resourcesVpcConfig ?? {};
  const enabled = spec.compute_config?.enabled ?? false;
  const settings = {
    'deletion protection': { deletionProtection: wire.deletionProtection },
    'upgrade policy': { upgradePolicy: wire.upgradePolicy },
    logging: { logging: wire.logging },
    'subnets and security groups': { resourcesVpcConfig: { subnetIds, securityGroupIds } },
    'endpoint access': {
      resourcesVpcConfig: { endpointPublicAccess: true, endpointPrivateAccess: false, ...access },
    },
    'zonal shift': { zonalShiftConfig: wire.zonalShiftConfig },
    'Auto Mode': {
      computeConfig: enabled ? { nodePools: [], ...wire.computeConfig } : { enabled },
      storageConfig: { blockStorage: { enabled } },
      kubernetesNetworkConfig: { elasticLoadBalancing: { enabled } },
    },
  };
  return { action: 'UpdateClusterConfig', input: { name, ...settings[category] } };
}
