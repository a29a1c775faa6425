/** The managed identity behind `authentication_method: workload_identity`, which CAST AI assumes from Google Cloud. */
import * as z from 'zod';
import { done, SlipwayError } from '../../../sdk/core.ts';
import { missing } from '../../../sdk/ensure.ts';
import { hasStatus } from '../../../sdk/rejections.ts';
import { arm, pathOf, readResource, resourceExists } from '../api/azure.ts';
import { castai, CLUSTERS } from '../api/castai.ts';
import { ensure } from '../ensure.ts';
import type { Session } from '../types.ts';
import { federationId, managedIdentityId, ownResources, putResource } from './resources.ts';

const MARKER_TAG = 'slipway-marker';

const identitySchema = z.object({
  tags: z.record(z.string(), z.string()).nullish(),
  properties: z.object({ clientId: z.string(), principalId: z.string() }),
});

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
export async function isOwnManagedIdentity(session: Session, id: string): Promise<boolean | undefined> {
  const found = await readResource(session, id, identitySchema);
  return (
    found &&
    (found.tags?.[MARKER_TAG] === session.marker ||
      found.properties.principalId === session.state.managedIdentity?.principalId)
  );
}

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
