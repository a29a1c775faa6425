import * as z from 'zod';
import { pending, type Progress } from '../../../sdk/core.ts';
import { unconfirmedAbsence } from '../absence.ts';
import { arm, graph, resourceExists } from '../api/azure.ts';
import { accepted } from '../api/rest.ts';
import { atOnce, type Starting } from '../ensuring.ts';
import { applicationAbsence, findApplication } from './application.ts';
import { forgetSecrets } from './client-secret.ts';
import { isManagedIdentity, ledgerOf, surplusOf } from './ledger.ts';
import { isOwnManagedIdentity } from './managed-identity.ts';
import { includesId, scopesOf } from './names.ts';
import { readRole, writeRole } from './role.ts';

/** Removes what Slipway made in Azure: all of it or, with `keep`, what the spec no longer uses. */
export const pruneIdentity = atOnce(
  z.object({ keep: z.boolean() }),
  async (context, { keep }) => {
    const surplus = surplusOf(context, keep);
    const doubts: (Progress | undefined)[] = [];
    for (const id of surplus.resources) doubts.push(await removeResource(context, id));
    const doubt =
      doubts.find(Boolean) ?? (surplus.application ? await removeApplication(context) : undefined);
    if (doubt) return doubt;
    const keepsRole = keep && !context.spec.identity;
    const role = keepsRole ? await readRole(context) : undefined;
    if (role?.hasSpareScopes) await writeRole(context, scopesOf(context.spec), role);
    return undefined;
  },
  // A deleted assignment holds on to its role for a while. After a not-found, the next poll decides.
  ({ status, reason }) =>
    status === 404 ||
    ['RoleDefinitionHasAssignments', 'RoleScopeBeingRemovedContainsAssignments'].includes(reason),
);

/** Returns `pending` until it is sure that the resource is gone, or is somebody else's. */
async function removeResource(context: Starting, id: string): Promise<Progress | undefined> {
  const isOurs = isManagedIdentity(id)
    ? await isOwnManagedIdentity(context, id)
    : (await resourceExists(context, id)) || undefined;
  const isListed = includesId(ledgerOf(context), id);
  const doubt = isListed && (await unconfirmedAbsence(context, id, isOurs !== undefined));
  if (doubt) return doubt;
  if (isOurs) {
    const reply = await context.send(() => arm(context, { method: 'DELETE', path: id }, accepted.optional()));
    // Azure answers some deletes with an empty 200, and so might a proxy.
    if (!reply && (await resourceExists(context, id))) return pending(`Azure still shows ${id}.`);
  }
  await context.saveState({ resources: ledgerOf(context).filter((other) => !includesId([id], other)) });
  return undefined;
}

/** Its service principal and its secrets go with it. */
async function removeApplication(context: Starting): Promise<Progress | undefined> {
  const application = await findApplication(context);
  const doubt = await applicationAbsence(context, application !== undefined);
  if (doubt) return doubt;
  if (application) {
    await forgetSecrets(
      context,
      application.passwordCredentials.map(({ keyId }) => keyId),
    );
    const path = `/applications/${application.id}`;
    await context.send(() => graph(context, { method: 'DELETE', path }, accepted));
  }
  await context.saveState({ application: undefined, isCreatingApplication: undefined });
  return undefined;
}
