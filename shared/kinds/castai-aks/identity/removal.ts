import * as z from 'zod';
import { accepted } from '../../../sdk/api-client.ts';
import { pending, type Progress } from '../../../sdk/core.ts';
import { hasCode, hasStatus } from '../../../sdk/rejections.ts';
import { arm, graph, pathOf, resourceExists } from '../api/azure.ts';
import { immediate, unconfirmedAbsence } from '../ensure.ts';
import type { StepContext } from '../types.ts';
import { applicationAbsence, findApplication, forgetSecrets } from './application.ts';
import { isOwnManagedIdentity } from './managed-identity.ts';
import { includesId, isManagedIdentity, ownResources, scopesOf, surplusOf } from './resources.ts';
import { readRole, writeRole } from './role.ts';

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
    const results: (Progress | undefined)[] = [];
    for (const id of surplus.resources) results.push(await removeResource(context, id));
    const unconfirmed =
      results.find(Boolean) ?? (surplus.application ? await removeApplication(context) : undefined);
    if (unconfirmed) return unconfirmed;
    const keepsRole = keep && !context.spec.identity;
    const role = keepsRole ? await readRole(context) : undefined;
    if (role?.hasSpareScopes) await writeRole(context, scopesOf(context.spec), role);
    return undefined;
  },
);

/** Returns `pending` until it is sure that the resource is gone, or is somebody else's. */
async function removeResource(context: StepContext, id: string): Promise<Progress | undefined> {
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
  await context.saveState({ resources: ownResources(context).filter((other) => !includesId([id], other)) });
  return undefined;
}

/** Its service principal and its secrets go with it. */
async function removeApplication(context: StepContext): Promise<Progress | undefined> {
  const application = await findApplication(context);
  const unconfirmed = await applicationAbsence(context, application !== undefined);
  if (unconfirmed) return unconfirmed;
  if (application) {
    const keyIds = application.passwordCredentials.map(({ keyId }) => keyId);
    await forgetSecrets(context, keyIds);
    await context.send(() => graph(context).write('DELETE', ['applications', application.id]));
  }
  await context.saveState({ application: undefined, isCreatingApplication: undefined });
  return undefined;
}
