/** The list of what Slipway made in Azure, which is all that it may delete there. */
import type { Wanted } from '../../../model/driver.ts';
import { arm } from '../api/azure.ts';
import { anything } from '../api/rest.ts';
import type { Starting } from '../ensuring.ts';
import type { CastaiAks } from '../types.ts';
import { assignmentId, distinctIds, includesId, managedIdentityId, roleId, scopesOf } from './names.ts';

export type Subject = Pick<Wanted<CastaiAks>, 'spec' | 'marker' | 'memory'>;

export interface Principal {
  readonly clientId: string;
  readonly principalId: string;
}

/** A resource goes before those that it refers to. */
const REMOVAL_ORDER = ['/roleAssignments/', '/roleDefinitions/', '/userAssignedIdentities/'];

export async function putResource(context: Starting, id: string, body: object): Promise<void> {
  await context.remember({ resources: distinctIds([...context.memory.resources, id]) });
  await context.send(() => arm(context, { method: 'PUT', path: id, body }, anything));
}

/** The principal of the identity that Slipway made for this spec, as far as it is remembered. */
export function principalOf({ spec, memory }: Subject): Principal | undefined {
  const made = spec.authentication_method === 'client_secret' ? memory.application : memory.managedIdentity;
  return made?.principalId === undefined
    ? undefined
    : { clientId: made.clientId, principalId: made.principalId };
}

export interface Surplus {
  readonly resources: string[];
  readonly application: boolean;
}

/** What the spec has no use for. With `keep` false, that is everything. */
export function surplusOf(subject: Subject, keep: boolean): Surplus {
  const { spec, memory } = subject;
  const method = keep && !spec.identity ? spec.authentication_method : undefined;
  const principal = principalOf(subject);
  const wanted = [
    roleId(subject),
    ...(method === 'workload_identity' ? [managedIdentityId(spec)] : []),
    ...(principal ? scopesOf(spec).map((scope) => assignmentId(subject, scope, principal.principalId)) : []),
  ];
  const rank = (id: string): number => REMOVAL_ORDER.findIndex((type) => id.includes(type));
  return {
    resources: memory.resources
      .filter((id) => !method || !includesId(wanted, id))
      .sort((a, b) => rank(a) - rank(b)),
    application: method !== 'client_secret' && Boolean(memory.application ?? memory.isCreatingApplication),
  };
}

export function isEmpty({ resources, application }: Surplus): boolean {
  return resources.length === 0 && !application;
}
