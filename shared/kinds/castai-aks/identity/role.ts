/** The role that lets CAST AI add and remove nodes, and its assignments. */
import * as z from 'zod';
import { done } from '../../../sdk/core.ts';
import { missing } from '../../../sdk/ensure.ts';
import { hasCode } from '../../../sdk/rejections.ts';
import { maybeList } from '../../../sdk/response-fields.ts';
import { distinctIds, includesId, readResource, resourceExists } from '../api/azure.ts';
import { ensure } from '../ensure.ts';
import type { Session, StepContext } from '../types.ts';
import {
  assignmentId,
  incompleteIdentity,
  principalOf,
  putResource,
  roleGuid,
  roleId,
  scopesOf,
} from './resources.ts';

const writeAndDelete = (type: string): string[] => [`${type}/write`, `${type}/delete`];

const ACTIONS_BY_PROVIDER = {
  Compute: [
    '*/read',
    'virtualMachines/*',
    'virtualMachineScaleSets/*',
    'disks/beginGetAccess/action',
    ...['disks', 'snapshots', 'galleries', 'galleries/images', 'galleries/images/versions'].flatMap(
      writeAndDelete,
    ),
  ],
  Network: [
    '*/read',
    ...writeAndDelete('networkInterfaces'),
    'loadBalancers/backendAddressPools/write',
    'applicationGateways/backendhealth/action',
    'applicationSecurityGroups/joinIpConfiguration/action',
    ...[
      'networkInterfaces',
      'networkSecurityGroups',
      'virtualNetworks/subnets',
      'applicationGateways/backendAddressPools',
      'loadBalancers/backendAddressPools',
    ].map((type) => `${type}/join/action`),
  ],
  ContainerService: [
    '*/read',
    'managedClusters/agentPools/*',
    ...['start', 'stop', 'runCommand'].map((verb) => `managedClusters/${verb}/action`),
  ],
  Resources: ['*/read', 'tags/write'],
  Authorization: ['locks/read', 'roleAssignments/read', 'roleDefinitions/read'],
  ManagedIdentity: ['userAssignedIdentities/assign/action'],
};

const ACTIONS = Object.entries(ACTIONS_BY_PROVIDER).flatMap(([provider, actions]) =>
  actions.map((action) => `Microsoft.${provider}/${action}`),
);

/** Each of these says that a new role, scope, principal or assignment has not reached every replica. */
const PROPAGATING = [
  'PrincipalNotFound',
  'RoleDefinitionDoesNotExist',
  'RoleAssignmentScopeNotAssignableToRoleDefinition',
  'RoleAssignmentExists',
];

const definitionSchema = z.object({
  properties: z.object({
    assignableScopes: maybeList(z.string()),
    permissions: maybeList(z.looseObject({ actions: maybeList(z.string()) })),
  }),
});

export interface Role {
  readonly scopes: string[];
  /** It has just our actions, and can be assigned wherever the spec asks. */
  readonly suffices: boolean;
  readonly hasSpareScopes: boolean;
  /** To write back. What else an administrator put in them, such as `notActions`, stays. */
  readonly permissions: readonly object[];
}

export async function readRole(session: Session): Promise<Role | undefined> {
  const definition = await readResource(session, roleId(session), definitionSchema);
  if (!definition) return undefined;
  const { assignableScopes: scopes, permissions } = definition.properties;
  const actions = distinctIds(permissions.flatMap((permission) => permission.actions));
  const wanted = scopesOf(session.spec);
  const hasOurActions =
    actions.length === ACTIONS.length && ACTIONS.every((action) => includesId(actions, action));
  return {
    scopes,
    permissions: hasOurActions ? permissions : [{ notActions: [], ...permissions[0], actions: ACTIONS }],
    suffices: hasOurActions && wanted.every((scope) => includesId(scopes, scope)),
    hasSpareScopes: scopes.some((scope) => !includesId(wanted, scope)),
  };
}

export function writeRole(context: StepContext, assignableScopes: string[], live?: Role): Promise<void> {
  const properties = {
    // It has to be unique in the tenant, which a cluster's name is not.
    roleName: `CastAKSRole-${context.spec.aks_cluster_name}-${roleGuid(context).slice(0, 8)}`,
    description: 'Lets CAST AI manage the nodes of an AKS cluster. Managed by Slipway.',
    type: 'CustomRole',
    permissions: live?.permissions ?? [{ notActions: [], actions: ACTIONS }],
    assignableScopes,
  };
  return putResource(context, roleId(context), { properties });
}

/** It only adds scopes: Azure removes one only after its assignments are gone. */
export const defineRole = ensure({
  vendor: 'Azure',
  async poll(context) {
    const live = await readRole(context);
    return live?.suffices ? done : missing('the role', live);
  },
  send: (context, _goal, live) =>
    writeRole(context, distinctIds([...scopesOf(context.spec), ...(live?.scopes ?? [])]), live),
});

export const assignRole = ensure({
  vendor: 'Azure',
  goal: z.object({ scope: z.string() }),
  async poll(context, { scope }) {
    const { principalId } = principalOf(context) ?? incompleteIdentity();
    const exists = await resourceExists(context, assignmentId(context, scope, principalId));
    return exists ? done : missing('the role assignment', principalId);
  },
  send(context, { scope }, principalId) {
    const subscription = scope.split('/').slice(0, 3).join('/');
    const roleDefinitionId = `${subscription}/providers/Microsoft.Authorization/roleDefinitions/${roleGuid(context)}`;
    return putResource(context, assignmentId(context, scope, principalId), {
      properties: { roleDefinitionId, principalId, principalType: 'ServicePrincipal' },
    });
  },
  retryOn: (error) => hasCode(error, ...PROPAGATING),
});
