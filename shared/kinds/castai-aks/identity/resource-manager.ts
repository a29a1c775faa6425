/** What Slipway makes in Azure Resource Manager: a managed identity, a role and its assignments. */
import * as z from 'zod';
import { accepted } from '../../../sdk/api-client.ts';
import { done, pending, SlipwayError, type Progress } from '../../../sdk/core.ts';
import { missing } from '../../../sdk/ensure.ts';
import { hasCode, hasStatus } from '../../../sdk/rejections.ts';
import { maybeList } from '../../../sdk/response-fields.ts';
import { arm, distinctIds, includesId, pathOf, readResource, resourceExists } from '../api/azure.ts';
import { castai, CLUSTERS } from '../api/castai.ts';
import { ensure, immediate, unconfirmedAbsence } from '../ensure.ts';
import type { Session, StepContext } from '../types.ts';
import { removeApplication } from './application.ts';
import {
  assignmentId,
  federationId,
  incompleteIdentity,
  isManagedIdentity,
  managedIdentityId,
  ownResources,
  principalOf,
  putResource,
  roleGuid,
  roleId,
  scopesOf,
  surplusOf,
} from './resources.ts';

const MARKER_TAG = 'slipway-marker';

const writeAndDelete = (type: string): string[] => [`${type}/write`, `${type}/delete`];

/** What lets CAST AI add and remove nodes. */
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

const identitySchema = z.object({
  tags: z.record(z.string(), z.string()).nullish(),
  properties: z.object({ clientId: z.string(), principalId: z.string() }),
});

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

/** Saves its ids if it exists. Someone else's is refused, as a PUT would take it over and a delete remove it. */
export async function findManagedIdentity(session: Session): Promise<boolean> {
  const id = managedIdentityId(session.spec);
  const found = await readResource(session, id, identitySchema);
  if (!found) return false;
  if (found.tags?.[MARKER_TAG] !== session.marker && !ownResources(session).includes(id)) {
    throw new SlipwayError(
      'refused',
      `Azure already has a managed identity ${id} that Slipway did not make. Name it under \`identity\`, or delete it.`,
    );
  }
  if (found.properties.principalId !== session.state.managedIdentity?.principalId) {
    await session.saveState({ managedIdentity: found.properties });
  }
  return true;
}

/** Its name does not come from the marker, so its id alone does not show whose it is. Undefined if not found. */
async function isOwnManagedIdentity(session: Session, id: string): Promise<boolean | undefined> {
  const found = await readResource(session, id, identitySchema);
  return (
    found &&
    (found.tags?.[MARKER_TAG] === session.marker ||
      found.properties.principalId === session.state.managedIdentity?.principalId)
  );
}

/** The identity behind `authentication_method: workload_identity`, which CAST AI assumes from Google Cloud. */
export const createManagedIdentity = ensure({
  vendor: 'Azure',
  poll: async (context) => ((await findManagedIdentity(context)) ? done : missing('the managed identity')),
  send(context) {
    const { spec, marker } = context;
    const location = spec.aks_cluster_region.replaceAll(' ', '').toLowerCase();
    return putResource(context, managedIdentityId(spec), { location, tags: { [MARKER_TAG]: marker } });
  },
});

export const federate = ensure({
  vendor: 'Azure',
  poll: async (context) =>
    (await resourceExists(context, federationId(context.spec))) ? done : missing('the federated credential'),
  async send(context) {
    const path = [...CLUSTERS, 'impersonation-service-account'];
    const request = { method: 'POST', path, body: { provider: 'aks' }, isRead: true } as const;
    const account = await castai(context).call(request, z.object({ id: z.string() }));
    const properties = {
      issuer: 'https://accounts.google.com',
      subject: account.id,
      audiences: ['api://AzureADTokenExchange'],
    };
    // It is deleted with its identity, so it need not be in `state.resources`.
    await context.send(() => arm(context).write('PUT', pathOf(federationId(context.spec)), { properties }));
  },
  retryOn: (error) => hasStatus(error, 404),
});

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

function writeRole(context: StepContext, assignableScopes: string[], live?: Role): Promise<void> {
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

/** A deleted assignment holds on to its role for a while. After a not-found, the next poll decides. */
function isTooEarly(error: unknown): boolean {
  return (
    hasStatus(error, 404) ||
    hasCode(error, 'RoleDefinitionHasAssignments', 'RoleScopeBeingRemovedContainsAssignments')
  );
}

/** Removes what Slipway made in Azure: all of it or, with `keep`, what the spec no longer uses. */
export const pruneIdentity = immediate(
  { goal: z.object({ keep: z.boolean() }), retryOn: isTooEarly },
  async (context, { keep }) => {
    const surplus = surplusOf(context, keep);
    const results: (Progress | void)[] = [];
    for (const id of surplus.resources) results.push(await removeResource(context, id));
    const unconfirmed = results.find(Boolean) ?? (surplus.application && (await removeApplication(context)));
    if (unconfirmed) return unconfirmed;
    const role = keep && !context.spec.identity ? await readRole(context) : undefined;
    return role?.hasSpareScopes ? writeRole(context, scopesOf(context.spec), role) : undefined;
  },
);

/** Returns `pending` until it is sure that the resource is gone, or is somebody else's. */
async function removeResource(context: StepContext, id: string): Promise<Progress | void> {
  const isOurs = isManagedIdentity(id)
    ? await isOwnManagedIdentity(context, id)
    : (await resourceExists(context, id)) || undefined;
  const isListed = includesId(ownResources(context), id);
  const unconfirmed = isListed && (await unconfirmedAbsence(context, id, isOurs !== undefined));
  if (unconfirmed) return unconfirmed;
  if (isOurs) {
    const request = { method: 'DELETE', path: pathOf(id), isBodyOptional: true } as const;
    const body = await context.send(() => arm(context).call(request, accepted));
    // Azure responds to some deletes with an empty 200, and so might a proxy.
    if (!body && (await resourceExists(context, id))) return pending(`Azure still shows ${id}.`);
  }
  return context.saveState({ resources: ownResources(context).filter((other) => !includesId([id], other)) });
}
