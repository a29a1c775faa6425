/** The managed identity behind `authentication_method: workload_identity`, which CAST AI enters from Google Cloud. */
import * as z from 'zod';
import { SlipwayError } from '../../../sdk/core.ts';
import { arm, readResource, resourceExists } from '../api/azure.ts';
import { castai, CLUSTERS } from '../api/castai.ts';
import { accepted } from '../api/rest.ts';
import { ensuring, noGoal } from '../ensuring.ts';
import type { Session } from '../types.ts';
import { ledgerOf, putResource } from './ledger.ts';
import { federationId, managedIdentityId } from './names.ts';

const MARKER_TAG = 'slipway-marker';

const identitySchema = z.object({
  tags: z.record(z.string(), z.string()).nullish(),
  properties: z.object({ clientId: z.string(), principalId: z.string() }),
});

/** Remembers its ids if it is there. Someone else's is refused, as a PUT would take it over and a delete end it. */
export async function findManagedIdentity(session: Session): Promise<boolean> {
  const id = managedIdentityId(session.spec);
  const found = await readResource(session, id, identitySchema);
  if (!found) return false;
  if (found.tags?.[MARKER_TAG] !== session.marker && !ledgerOf(session).includes(id)) {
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
export async function isOwnManagedIdentity(session: Session, id: string): Promise<boolean | undefined> {
  const found = await readResource(session, id, identitySchema);
  return (
    found &&
    (found.tags?.[MARKER_TAG] === session.marker ||
      found.properties.principalId === session.state.managedIdentity?.principalId)
  );
}

export const createManagedIdentity = ensuring({
  goal: noGoal,
  isMet: findManagedIdentity,
  async send(context) {
    const location = context.spec.aks_cluster_region.replaceAll(' ', '').toLowerCase();
    await putResource(context, managedIdentityId(context.spec), {
      location,
      tags: { [MARKER_TAG]: context.marker },
    });
  },
});

export const federate = ensuring({
  goal: noGoal,
  isMet: (context) => resourceExists(context, federationId(context.spec)),
  async send(context) {
    const request = {
      method: 'POST',
      path: [...CLUSTERS, 'impersonation-service-account'],
      body: { provider: 'aks' },
      isRead: true,
    } as const;
    const account = await castai(context, request, z.object({ id: z.string() }));
    const properties = {
      issuer: 'https://accounts.google.com',
      subject: account.id,
      audiences: ['api://AzureADTokenExchange'],
    };
    // It goes with its identity, so the ledger need not know of it.
    await context.send(() =>
      arm(context, { method: 'PUT', path: federationId(context.spec), body: { properties } }, accepted),
    );
  },
  passing: ({ status }) => status === 404,
});
