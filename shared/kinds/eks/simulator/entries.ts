/** Makes access entries and pod identity associations, for callers and for EKS itself. */
import { nextId, partArn, roleArn } from './ids.ts';
import type { AccessEntryRequest, AssociationRequest } from './requests.ts';
import type { AccessEntry, Association, ClusterState, Nodegroup } from './state.ts';

const ADMIN_POLICY = 'arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy';
const SERVICE_ROLE = 'aws-service-role/eks.amazonaws.com/AWSServiceRoleForAmazonEKS';

export function entryOf(state: ClusterState, principal: string): AccessEntry | undefined {
  return state.accessEntries.find(({ principalArn }) => principalArn === principal);
}

export function defaultUsername(principalArn: string): string {
  return principalArn.replace(/:iam::(\d+):role\/(?:.*\/)?(.+)/, ':sts::$1:assumed-role/$2/{{SessionName}}');
}

export function addEntry(state: ClusterState, request: AccessEntryRequest, now: number): AccessEntry {
  const { principalArn, type = 'STANDARD', tags = {} } = request;
  const isNode = type !== 'STANDARD';
  const [, , , , account, resource = ''] = principalArn.split(':');
  const principal = resource.replace('/', `/${account}/`);
  const entry: AccessEntry = {
    principalArn,
    accessEntryArn: partArn(state, 'access-entry', `${principal}/${nextId(state)}`),
    clusterName: state.cluster.name,
    createdAt: now,
    modifiedAt: now,
    type,
    username:
      request.username ?? (isNode ? 'system:node:{{EC2PrivateDNSName}}' : defaultUsername(principalArn)),
    kubernetesGroups: isNode ? ['system:nodes'] : (request.kubernetesGroups ?? []),
    tags,
    policies: [],
  };
  state.accessEntries.push(entry);
  return entry;
}

function grant(state: ClusterState, request: AccessEntryRequest, now: number): AccessEntry | undefined {
  if (state.cluster.accessConfig.authenticationMode === 'CONFIG_MAP') return undefined;
  return entryOf(state, request.principalArn) ? undefined : addEntry(state, request, now);
}

export function grantAdministrator(state: ClusterState, principalArn: string, now: number): void {
  grant(state, { principalArn }, now)?.policies.push({
    policyArn: ADMIN_POLICY,
    accessScope: { type: 'cluster', namespaces: [] },
    associatedAt: now,
    modifiedAt: now,
  });
}

export function grantNodeAccess(state: ClusterState, { nodeRole, amiType }: Nodegroup, now: number): void {
  grant(
    state,
    { principalArn: nodeRole, type: amiType.startsWith('WINDOWS') ? 'EC2_WINDOWS' : 'EC2_LINUX' },
    now,
  );
}

/** The entries that EKS makes when a cluster first has access entries. */
export function grantBuiltInAccess(state: ClusterState, now: number): void {
  grant(state, { principalArn: roleArn(state.account, SERVICE_ROLE), username: 'eks:managed' }, now);
  if (state.administrator) grantAdministrator(state, state.administrator, now);
  for (const group of state.nodeGroups) grantNodeAccess(state, group, now);
  const autoModeRole = state.cluster.computeConfig?.nodeRoleArn;
  if (autoModeRole) grant(state, { principalArn: autoModeRole, type: 'EC2' }, now);
}

export function newAssociation(state: ClusterState, request: AssociationRequest, now: number): Association {
  const associationId = `a-${nextId(state).replaceAll('-', '').slice(0, 17)}`;
  return {
    disableSessionTags: false,
    tags: {},
    ...request,
    associationId,
    associationArn: partArn(state, 'podidentityassociation', associationId),
    clusterName: state.cluster.name,
    createdAt: now,
    modifiedAt: now,
  };
}
