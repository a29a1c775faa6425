import * as z from 'zod';
import { accepted } from '../../../sdk/api-client.ts';
import { pending, type Progress } from '../../../sdk/core.ts';
import { hasCode, hasStatus } from '../../../sdk/rejections.ts';
import { arm, includesId, pathOf, resourceExists } from '../api/azure.ts';
import { immediate, unconfirmedAbsence } from '../ensure.ts';
import type { StepContext } from '../types.ts';
import { removeApplication } from './application.ts';
import { isOwnManagedIdentity } from './managed-identity.ts';
import { isManagedIdentity, ownResources, scopesOf, surplusOf } from './resources.ts';
import { readRole, writeRole } from './role.ts';

/** A deleted assignment holds on to its role for a while. After a not-found, the next poll decides. */
function isTooEarly(error: unknown): boolean {
  return (
    hasStatus(error, 404) ||
    hasCode(error, 'RoleDefinitionHasAssignments', 'RoleScopeBeingRemovedContainsAssignments')
  );
}

const goal = z.object({ keep: z.boolean() });

/** Removes what Slipway made in Azure: all of it or, with `keep`, what the spec no longer uses. */
export const pruneIdentity = immediate({ goal, retryOn: isTooEarly }, async (context, { keep }) => {
  const surplus = surplusOf(context, keep);
  const results: (Progress | void)[] = [];
  for (const id of surplus.resources) results.push(await removeResource(context, id));
  const unconfirmed = results.find(Boolean) ?? (surplus.application && (await removeApplication(context)));
  if (unconfirmed) return unconfirmed;
  const role = keep && !context.spec.identity ? await readRole(context) : undefined;
  return role?.hasSpareScopes ? writeRole(context, scopesOf(context.spec), role) : undefined;
});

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
