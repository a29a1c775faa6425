/** What is kept of a cluster and its parts. Objects are in wire shape, so their times are in epoch seconds. */
import type { ClusterConfig, CreateCluster, CreateNodegroup } from './requests.ts';

type Tags = Record<string, string>;

export interface Health {
  issues: { code: string; message: string; resourceIds?: string[] }[];
}

export interface Failure {
  errorCode: string;
  errorMessage: string;
  resourceIds?: string[];
}

export interface Cluster extends Omit<CreateCluster, 'accessConfig'> {
  arn: string;
  createdAt: number;
  version: string;
  platformVersion: string;
  status: string;
  endpoint: string;
  certificateAuthority: { data: string };
  identity: { oidc: { issuer: string } };
  resourcesVpcConfig: CreateCluster['resourcesVpcConfig'] & { vpcId: string; clusterSecurityGroupId: string };
  logging: NonNullable<ClusterConfig['logging']>;
  accessConfig: { authenticationMode: 'CONFIG_MAP' | 'API_AND_CONFIG_MAP' | 'API' };
  upgradePolicy: { supportType: 'STANDARD' | 'EXTENDED' };
  health: Health;
  tags: Tags;
}

export interface Nodegroup extends CreateNodegroup {
  nodegroupArn: string;
  clusterName: string;
  createdAt: number;
  modifiedAt: number;
  status: string;
  version: string;
  releaseVersion: string;
  amiType: string;
  scalingConfig: { minSize: number; maxSize: number; desiredSize: number };
  health: Health;
  tags: Tags;
}

export interface Addon {
  addonName: string;
  addonArn: string;
  clusterName: string;
  createdAt: number;
  modifiedAt: number;
  status: string;
  addonVersion: string;
  configurationValues?: string;
  serviceAccountRoleArn?: string;
  /** The ARNs of the associations that it owns. */
  podIdentityAssociations?: string[];
  health: Health;
  tags: Tags;
}

export interface AccessEntry {
  principalArn: string;
  accessEntryArn: string;
  clusterName: string;
  createdAt: number;
  modifiedAt: number;
  type: string;
  username: string;
  kubernetesGroups: string[];
  tags: Tags;
  /** Not on the wire, where policies have a list of their own. */
  policies: {
    policyArn: string;
    accessScope: { type: string; namespaces: string[] };
    associatedAt: number;
    modifiedAt: number;
  }[];
}

export interface Association {
  associationId: string;
  associationArn: string;
  clusterName: string;
  createdAt: number;
  modifiedAt: number;
  namespace: string;
  serviceAccount: string;
  roleArn: string;
  targetRoleArn?: string;
  disableSessionTags: boolean;
  ownerArn?: string;
  tags: Tags;
}

export interface Update {
  id: string;
  type: string;
  status: 'InProgress' | 'Successful' | 'Failed' | 'Cancelled';
  params: { type: string; value: string }[];
  createdAt: number;
  errors: Failure[];
}

/** The node group or add-on that an update is of. With neither, it is the cluster's. */
export interface Subject {
  nodegroupName?: string;
  addonName?: string;
}

export interface InsightSeed {
  name: string;
  status: 'PASSING' | 'WARNING' | 'ERROR' | 'UNKNOWN';
  /** @default 'UPGRADE_READINESS' */
  category?: string;
  id?: string;
  reason?: string;
  recommendation?: string;
  kubernetesVersion?: string;
}

export interface Insight {
  id: string;
  name: string;
  category: string;
  kubernetesVersion: string;
  lastRefreshTime: number;
  lastTransitionTime: number;
  description: string;
  insightStatus: { status: InsightSeed['status']; reason: string };
  recommendation?: string;
}

/** A node outside the managed node groups. */
export interface OtherNode {
  name: string;
  type: 'karpenter' | 'fargate' | 'auto' | 'self-managed';
  version: string;
  /** A Karpenter node whose AMI is pinned does not follow an upgrade. */
  isPinned?: boolean;
}

export interface LoadBalancer {
  kind: 'Service' | 'Ingress';
  namespace: string;
  name: string;
  deletedAt?: number;
}

/** One effect of accepted work. It is data, so that work in progress outlives a restart. */
export type Step =
  | { type: 'cluster'; change: Partial<Cluster> }
  | { type: 'control-plane'; version: string; movesKarpenter?: boolean; breaksApplication?: boolean }
  | { type: 'nodegroup'; name: string; change: Partial<Nodegroup> }
  | { type: 'scale'; name: string }
  | { type: 'roll'; name: string; kubelets: string[]; replaced: number }
  | { type: 'addon'; name: string; change: Partial<Addon> }
  | { type: 'addon-settings'; name: string; settings: AddonSettings; owned?: Association[] }
  | { type: 'update'; id: string; change: Partial<Update> }
  | { type: 'refresh'; insights?: Insight[] }
  | { type: 'remove'; part: 'nodegroup' | 'addon' | 'fargate-profile' | 'capability'; name: string }
  | { type: 'remove-load-balancer'; target: LoadBalancer }
  | { type: 'gone' };

export type AddonSettings = Pick<Addon, 'addonVersion' | 'configurationValues' | 'serviceAccountRoleArn'>;

export interface ClusterState {
  /** The cluster's ARN. */
  id: string;
  account: string;
  cluster: Cluster;
  nodeGroups: Nodegroup[];
  addons: Addon[];
  accessEntries: AccessEntry[];
  podIdentityAssociations: Association[];
  fargateProfiles: { fargateProfileName: string; status: string }[];
  capabilities: { capabilityName: string; type: string; status: string }[];
  /** By node group, the minor that each node really runs. */
  kubelets: Record<string, string[]>;
  nodesReplaced: number;
  otherNodes: OtherNode[];
  loadBalancers: LoadBalancer[];
  /** By `group/template version`, the minor of a custom AMI. */
  customImages: Record<string, string>;
  /** Add-ons that were edited inside the cluster, and so conflict with an update. */
  editedAddons: string[];
  updates: (Subject & { update: Update })[];
  /** What is listed, and what the next refresh will find besides EKS's own checks. */
  insights: Insight[];
  findings: InsightSeed[];
  refresh?: { status: string; startedAt: number; endedAt?: number };
  /** The upgrade that a rollback would undo. `finishedAt` is in milliseconds. */
  lastUpgrade?: { from: string; finishedAt: number };
  /** The application is broken on this version and later ones. */
  applicationBrokenFrom?: string;
  /** The creator, if it was given the bootstrap administrator's access. */
  administrator?: string;
  tokens: { key: string; parameters: string; at: number; updateId?: string; reply?: object }[];
  /** Earliest first, with times in milliseconds. */
  pending: (Step & { at: number })[];
  idsIssued: number;
}
