/** Naming and tracking what Slipway makes in Azure. Ids come from the marker, so a repeat makes no twin. */
import { digestOf, SlipwayError } from '../../../sdk/core.ts';
import { arm, distinctIds, groupId, includesId, pathOf } from '../api/azure.ts';
import type { Desired, Spec, State, StepContext } from '../types.ts';

type Subject = Pick<Desired, 'spec' | 'previous' | 'marker' | 'state'>;

/** A resource goes before those that it refers to. */
const REMOVAL_ORDER = ['/roleAssignments/', '/roleDefinitions/', '/userAssignedIdentities/'];

const NAME_LIMIT = 64;

export function applicationName(spec: Spec): string {
  return `CAST AI ${spec.aks_cluster_name}-${spec.resource_group}`.slice(0, NAME_LIMIT);
}

export function managedIdentityId(spec: Spec): string {
  const group = groupId(spec, spec.resource_group);
  return `${group}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/${spec.aks_cluster_name}-castai-identity`;
}

/** A group's name may have characters that a federated credential's may not. */
export function federationId(spec: Spec): string {
  const name = `castai-${spec.aks_cluster_name}-${spec.resource_group}`
    .replace(/[^\w-]/g, '-')
    .slice(0, NAME_LIMIT);
  return `${managedIdentityId(spec)}/federatedIdentityCredentials/${name}`;
}

export function roleGuid({ spec, marker }: Subject): string {
  return guidOf(marker, groupId(spec, spec.resource_group));
}

export function roleId(subject: Subject): string {
  const group = groupId(subject.spec, subject.spec.resource_group);
  return `${group}/providers/Microsoft.Authorization/roleDefinitions/${roleGuid(subject)}`;
}

export function assignmentId({ marker }: Subject, scope: string, principalId: string): string {
  return `${scope}/providers/Microsoft.Authorization/roleAssignments/${guidOf(marker, scope, principalId)}`;
}

/** Where CAST AI gets its role. */
export function scopesOf(spec: Spec): string[] {
  const groups = [spec.resource_group, spec.node_resource_group].map((group) => groupId(spec, group));
  return distinctIds([...groups, ...spec.additional_resource_groups]);
}

function guidOf(...parts: string[]): string {
  const hex = digestOf(parts.map((part) => part.toLowerCase()));
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
}

export function isManagedIdentity(id: string): boolean {
  return id.includes('/userAssignedIdentities/');
}

export function ownResources(subject: Subject): string[] {
  return distinctIds(subject.state.resources.map((id) => repairedId(subject, id)));
}

/**
 * An earlier release stored ids through secret masking, so rotating a secret that equalled a group or a
 * subscription changed them. The GUID that ends the id of a role or an assignment still says which one it is.
 */
function repairedId(subject: Subject, id: string): string {
  const nameOf = (resource: string): string => resource.slice(resource.lastIndexOf('/'));
  const groupOf = (resource: string): string => resource.slice(0, resource.lastIndexOf('/providers/'));
  if (!isManagedIdentity(id)) return derivedIds(subject).find((other) => nameOf(other) === nameOf(id)) ?? id;
  // It is in the group of the role, so both ids went wrong in the same way.
  const isBesideRole = subject.state.resources.some(
    (other) => nameOf(other) === nameOf(roleId(subject)) && groupOf(other) === groupOf(id),
  );
  return isBesideRole ? managedIdentityId(subject.spec) : id;
}

/** The role and the assignments that these specs call for. Their ids come from the marker, so they are ours. */
function derivedIds(subject: Subject): string[] {
  const { spec, previous = spec, state } = subject;
  const principals = [state.application, state.managedIdentity].flatMap((made) => made?.principalId ?? []);
  const scopes = distinctIds([...scopesOf(spec), ...scopesOf(previous)]);
  return [
    roleId(subject),
    ...principals.flatMap((principal) => scopes.map((scope) => assignmentId(subject, scope, principal))),
  ];
}

/** What a delete also checks, as an earlier release dropped from the list whatever it did not find. */
function unlistedIds(subject: Subject): string[] {
  const { spec, state } = subject;
  if (spec.identity || !principalOf(subject)) return [];
  return [...derivedIds(subject), ...(state.managedIdentity ? [managedIdentityId(spec)] : [])];
}

export async function putResource(context: StepContext, id: string, body: object): Promise<void> {
  await context.saveState({ resources: distinctIds([...context.state.resources, id]) });
  await context.send(() => arm(context).write('PUT', pathOf(id), body));
}

/** The principal of the identity that Slipway made for this spec, if its ids are saved. */
export function principalOf({ spec, state }: Subject): State['managedIdentity'] {
  const made = spec.authentication_method === 'client_secret' ? state.application : state.managedIdentity;
  const { clientId, principalId } = made ?? {};
  return clientId === undefined || principalId === undefined ? undefined : { clientId, principalId };
}

/** What the spec has no use for. With `keep` false, that is everything. */
export function surplusOf(subject: Subject, keep: boolean): { resources: string[]; application: boolean } {
  const { spec, state } = subject;
  const method = keep && !spec.identity ? spec.authentication_method : undefined;
  const principal = principalOf(subject);
  const wanted = [
    roleId(subject),
    ...(method === 'workload_identity' ? [managedIdentityId(spec)] : []),
    ...(principal ? scopesOf(spec).map((scope) => assignmentId(subject, scope, principal.principalId)) : []),
  ];
  const rank = (id: string): number => REMOVAL_ORDER.findIndex((type) => id.includes(type));
  return {
    resources: distinctIds([...ownResources(subject), ...(keep ? [] : unlistedIds(subject))])
      .filter((id) => !method || !includesId(wanted, id))
      .sort((a, b) => rank(a) - rank(b)),
    application: method !== 'client_secret' && Boolean(state.application ?? state.isCreatingApplication),
  };
}

export function hasSurplus(subject: Subject, keep: boolean): boolean {
  const { resources, application } = surplusOf(subject, keep);
  return resources.length > 0 || application;
}

export function incompleteIdentity(): never {
  throw new SlipwayError(
    'vendor',
    'The identity for CAST AI is incomplete. Apply the manifest to complete it.',
  );
}
