/** What Slipway calls the things that it makes in Azure. Ids come from the marker, so a repeat makes no twin. */
import { digestOf, type Wanted } from '../../../sdk/core.ts';
import { groupId } from '../api/azure.ts';
import type { Spec } from '../spec/spec.ts';
import type { CastaiAks } from '../types.ts';

type Subject = Pick<Wanted<CastaiAks>, 'spec' | 'marker'>;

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

/** A role's name has to be unique in the tenant, which a cluster's name is not. */
export function roleName(subject: Subject): string {
  return `CastAKSRole-${subject.spec.aks_cluster_name}-${roleGuid(subject).slice(0, 8)}`;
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

export function distinctIds(ids: readonly string[]): string[] {
  return ids.filter((id, index) => !includesId(ids.slice(0, index), id));
}

/** Azure ignores case in ids, and does not always keep it. */
export function includesId(ids: readonly string[], id: string): boolean {
  return ids.some((other) => other.toLowerCase() === id.toLowerCase());
}

function guidOf(...parts: string[]): string {
  const hex = digestOf(parts.map((part) => part.toLowerCase()));
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
}
