/**
 * Which cluster is ours: the one with the stored id. The marker only recovers an id that never arrived, and the
 * stored place only says where to read first.
 */
import { NameTakenError, TransientError, type Context, type Wanted } from '../../sdk/core.ts';
import { placeOf, type ListedCluster, type Place, type WireCluster } from './api/schemas.ts';
import * as api from './api/client.ts';
import { RefusedRead } from '../../sdk/rejections.ts';
import { MARKER_LABEL } from './spec/spec.ts';
import { VENDOR, type TanzuAks } from './types.ts';

type SearchContext = Context<TanzuAks> & { readonly goneId?: string };

export const CONTRADICTION = `${VENDOR} shows the cluster in one response, and not in another.`;

export function wantedPlace({ spec, name }: Wanted<TanzuAks>): Place {
  return {
    credentialName: spec.credential_name,
    subscriptionId: spec.subscription_id,
    resourceGroupName: spec.resource_group,
    name: spec.name ?? name,
  };
}

/**
 * Returns undefined only if the cluster is neither at its place nor listed. An earlier release stored the place
 * through secret masking, so that a rotation could change it; one that proves wrong is corrected.
 */
export async function findOwn(context: SearchContext): Promise<WireCluster | undefined> {
  const { id, place } = context.state;
  if (id === undefined && !place) return undefined;
  let refusal: RefusedRead | undefined;
  let cluster =
    place &&
    (await api.cluster(context, place).catch((error: unknown) => {
      // A wrong place may be malformed, or out of the connection's reach.
      if (!(error instanceof RefusedRead)) throw error;
      refusal = error;
      return undefined;
    }));

  if (!cluster || !isOwn(context, cluster)) {
    const candidates = await api.clusters(context, id);
    // A list may still hold the cluster that this one replaces, which has the same marker.
    const listed = candidates.find(
      (each) => isOwn(context, each) && (id !== undefined || each.meta.uid !== context.goneId),
    );
    if (!listed && refusal) throw refusal;
    if (!listed) return undefined;
    cluster = await api.cluster(context, placeOf(listed));
    if (cluster?.meta.uid !== listed.meta.uid) throw new TransientError(CONTRADICTION);
  }
  if (cluster.meta.uid !== id || !place || !isAt(place, cluster))
    await context.saveState({ id: cluster.meta.uid, place: placeOf(cluster) });
  return cluster;
}

/**
 * Where to send the delete of a cluster that `findOwn` does not show, or undefined if nowhere is safe. The call names
 * a place and no uid, and one not-found may hide someone else's cluster, so both the list and a read have to show none there.
 */
export async function placeForUnseenDelete(
  context: SearchContext,
): Promise<{ place: Place; isListed: boolean } | undefined> {
  const { id, place: stored } = context.state;
  if (id === undefined || !stored) return undefined;
  const listed = await api.clusters(context);
  const own = listed.find(({ meta }) => meta.uid === id);
  const place = own ? placeOf(own) : stored;
  const holders = [...listed.filter((cluster) => isAt(place, cluster)), await api.cluster(context, place)];
  if (holders.every((holder) => !holder || holder.meta.uid === id))
    return { place, isListed: own !== undefined };
  if (own) throw new TransientError(CONTRADICTION);
  return undefined;
}

/** The id of someone else's cluster in the place that we want. `own` is what `findOwn` has just returned. */
export async function findNamesake(
  context: SearchContext,
  own: WireCluster | undefined,
): Promise<string | undefined> {
  const cluster = await api.cluster(context, wantedPlace(context));
  if (!cluster || !context.state.place || !isOwn(context, cluster)) return cluster?.meta.uid;
  if (!own) throw new TransientError(CONTRADICTION);
  return undefined;
}

export function assertNameFree(wanted: Wanted<TanzuAks>, namesakeId: string | undefined): void {
  if (namesakeId !== undefined) throw new NameTakenError(VENDOR, wantedPlace(wanted).name, namesakeId);
}

function isOwn({ state: { id }, marker }: SearchContext, { meta }: ListedCluster): boolean {
  return id === undefined ? meta.labels?.[MARKER_LABEL] === marker : meta.uid === id;
}

/** Azure's names are the same in any case. */
function isAt(place: Place, { fullName }: ListedCluster): boolean {
  const parts = ['credentialName', 'subscriptionId', 'resourceGroupName', 'name'] as const;
  return parts.every((part) => place[part].toLowerCase() === fullName[part].toLowerCase());
}
