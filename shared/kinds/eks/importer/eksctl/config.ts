/** The part of a ClusterConfig that has a counterpart. A value that is only passed on is left to the spec's schema. */
import * as z from 'zod';
import { parse, valueAt, type Path } from '../../../../sdk/core.ts';
import { booleanOf, type Attributes, type Findings } from '../../../../sdk/importer/contract.ts';

const passedOn = z.unknown().optional();
const text = z.string().optional();
const texts = z.array(z.string()).optional();
const flag = z.preprocess((value) => booleanOf(value) ?? value, z.boolean()).optional();

function block<Shape extends z.ZodRawShape>(shape: Shape): z.ZodOptional<z.ZodObject<Shape>> {
  return z.object(shape).optional();
}

function list<Shape extends z.ZodRawShape>(shape: Shape): z.ZodOptional<z.ZodArray<z.ZodObject<Shape>>> {
  return z.array(z.object(shape)).optional();
}

/** By zone, or by a name of the user's. */
const subnets = z.record(z.string(), z.object({ id: text, az: text, cidr: text })).optional();

const taints = z.union(
  [
    z.array(z.object({ key: z.string(), value: passedOn, effect: z.string() })),
    z.record(z.string(), z.string()).transform((byKey) =>
      Object.entries(byKey).map(([key, both]) => {
        const [effect = '', value] = both.split(':').reverse();
        return { key, value, effect };
      }),
    ),
  ],
  'must be a list of {key, value, effect}, or a mapping of keys to VALUE:EFFECT',
);

const nodeGroup = z.object({
  name: z.string(),
  instanceType: text,
  instanceTypes: texts,
  amiFamily: text,
  ami: text,
  spot: flag,
  minSize: passedOn,
  maxSize: passedOn,
  desiredCapacity: passedOn,
  privateNetworking: flag,
  availabilityZones: texts,
  subnets: texts,
  labels: passedOn,
  tags: passedOn,
  taints: taints.optional(),
  releaseVersion: text,
  iam: block({ instanceRoleARN: passedOn }),
  launchTemplate: block({ id: passedOn, version: passedOn }),
  updateConfig: block({ maxUnavailable: passedOn, maxUnavailablePercentage: passedOn }),
  nodeRepairConfig: block({ enabled: flag }),
});
export type NodeGroupConfig = z.infer<typeof nodeGroup>;

const configSchema = z.object({
  apiVersion: text,
  kind: text,
  metadata: z.object({
    name: z.string().min(1),
    region: text,
    version: text,
    tags: passedOn,
    forceUpdateVersion: flag,
  }),
  iam: block({
    serviceRoleARN: passedOn,
    podIdentityAssociations: list({
      namespace: passedOn,
      serviceAccountName: passedOn,
      roleARN: passedOn,
      targetRoleARN: passedOn,
      disableSessionTags: flag,
    }),
  }),
  vpc: block({
    id: text,
    subnets: block({ private: subnets, public: subnets }),
    controlPlaneSubnetIDs: texts,
    controlPlaneOnPrivateSubnets: flag,
    securityGroup: text,
    controlPlaneSecurityGroupIDs: texts,
    clusterEndpoints: block({ publicAccess: flag, privateAccess: flag }),
    publicAccessCIDRs: passedOn,
  }),
  privateCluster: block({ enabled: flag }),
  kubernetesNetworkConfig: block({ ipFamily: text, serviceIPv4CIDR: passedOn }),
  cloudWatch: block({ clusterLogging: block({ enableTypes: texts }) }),
  secretsEncryption: block({ keyARN: passedOn }),
  upgradePolicy: block({ supportType: passedOn }),
  zonalShiftConfig: block({ enabled: flag }),
  autoModeConfig: block({ enabled: flag, nodePools: texts, nodeRoleARN: passedOn }),
  accessConfig: block({
    authenticationMode: passedOn,
    bootstrapClusterCreatorAdminPermissions: flag,
    accessEntries: list({
      principalARN: passedOn,
      type: passedOn,
      kubernetesGroups: passedOn,
      kubernetesUsername: passedOn,
      accessPolicies: list({ policyARN: passedOn, accessScope: passedOn }),
    }),
  }),
  managedNodeGroups: z.array(nodeGroup).optional(),
  addons: list({
    name: z.string(),
    version: text,
    configurationValues: passedOn,
    serviceAccountRoleARN: passedOn,
    resolveConflicts: text,
    podIdentityAssociations: list({ namespace: passedOn, serviceAccountName: passedOn, roleARN: passedOn }),
  }),
});
export type Config = z.infer<typeof configSchema>;

const UNMANAGED = 'Slipway neither upgrades them nor rolls them back';
const CONSEQUENCES = new Map([
  ['nodeGroups', `are self-managed nodes: ${UNMANAGED}`],
  ['fargateProfiles', `run Fargate pods: ${UNMANAGED}`],
  ['karpenter', `makes its own nodes: ${UNMANAGED}`],
]);

/** Warns of every setting that it leaves out. */
export function parseConfig(attributes: Attributes, place: string, findings: Findings): Config {
  const config = parse(configSchema, attributes, `The ClusterConfig in ${place}`);
  for (const [path, keys] of leftOut(attributes, config, [])) {
    const explained = path.length === 0 ? keys.filter((key) => CONSEQUENCES.has(key)) : [];
    for (const key of explained) findings.warn([key], CONSEQUENCES.get(key) ?? '');
    const others = keys.filter((key) => !explained.includes(key));
    const isGroup = path.length === 2 && path[0] === 'managedNodeGroups';
    const rest = isGroup
      ? 'The launch template that eksctl made stays in use'
      : 'What eksctl made stays as it is';
    if (others.length > 0) findings.warn(path, `Slipway has no setting for ${others.join(', ')}. ${rest}`);
  }
  return config;
}

/** The keys that parsing has dropped, by the path of their block. */
function leftOut(given: unknown, kept: unknown, path: Path): [Path, string[]][] {
  if (typeof given !== 'object' || given === null || Array.isArray(given) !== Array.isArray(kept)) return [];
  const members: [string | number, unknown][] = Array.isArray(given)
    ? [...given.entries()]
    : Object.entries(given);
  const isKept = (key: string | number): boolean => valueAt(kept, [key]) !== undefined;
  const dropped = members.filter(([key]) => !isKept(key)).map(([key]) => String(key));
  const inner = members.flatMap(([key, item]) =>
    isKept(key) ? leftOut(item, valueAt(kept, [key]), [...path, key]) : [],
  );
  return dropped.length > 0 ? [[path, dropped], ...inner] : inner;
}
