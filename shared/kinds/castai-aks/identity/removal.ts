import * as z from 'zod';
import { arm, graph, resourceExists } from '../api/azure.ts';
import { anything, ifFound } from '../api/rest.ts';
import { atOnce, type Starting } from '../ensuring.ts';
import { findApplication } from './application.ts';
import { forgetSecrets } from './client-secret.ts';
import { surplusOf } from './ledger.ts';
import { scopesOf } from './names.ts';
import { readRole, writeRole } from './role.ts';

/** Removes what Slipway made in Azure: all of it or, with `keep`, what the spec no longer uses. */
export const pruneIdentity = atOnce(
  z.object({ keep: z.boolean() }),
  async (context, { keep }) => {
    const surplus = surplusOf(context, keep);
    for (const id of surplus.resources) await removeResource(context, id);
    if (surplus.application) await removeApplication(context);
    const keepsRole = keep && !context.spec.identity;
    if (keepsRole && (await readRole(context))?.hasSpareScopes)
      await writeRole(context, scopesOf(context.spec));
  },
  // A deleted assignment holds on to its role for a while.
  ({ reason }) =>
    ['RoleDefinitionHasAssignments', 'RoleScopeBeingRemovedContainsAssignments'].includes(reason),
);

async function removeResource(context: Starting, id: string): Promise<void> {
  if (await resourceExists(context, id)) {
    await context.send(() => ifFound(arm(context, { method: 'DELETE', path: id }, anything)));
  }
  await context.remember({ resources: context.memory.resources.filter((other) => other !== id) });
}

/** Its service principal and its secrets go with it. */
async function removeApplication(context: Starting): Promise<void> {
  const application = await findApplication(context);
  if (application) {
    await forgetSecrets(
      context,
      application.passwordCredentials.map(({ keyId }) => keyId),
    );
    await context.send(() =>
      ifFound(graph(context, { method: 'DELETE', path: `/applications/${application.id}` }, anything)),
    );
  }
  await context.remember({ application: undefined, isCreatingApplication: undefined });
}
