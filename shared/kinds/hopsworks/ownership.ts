/** Which cluster is ours: the one with the stored id. The marker only recovers an id that never arrived. */
import { NameTakenError, TransientError, type Context, type Wanted } from '../../sdk/core.ts';
import type { Cluster, ListedCluster } from './api/answers.ts';
import { HopsworksApi } from './api/client.ts';
import { recentList } from './api/recent-list.ts';
import { MARKER_TAG } from './spec/spec.ts';
import type { Hopsworks } from './types.ts';

export interface Search {
  /** The cluster that carries our marker. Its id has been remembered. */
  readonly ours?: Cluster;
  /** Someone else's cluster with the name that we want. */
  readonly namesakeId?: string;
}

export function vendorName({ spec, name }: Wanted<Hopsworks>): string {
  return spec.name ?? name;
}

/** `goneId` is known to be deleted, though the list may still hold it. */
export async function searchAccount(context: Context<Hopsworks>, goneId?: string): Promise<Search> {
  const api = new HopsworksApi(context);
  // Until a create has been sent, nothing is ours, and a namesake that the list lacks gets the create refused.
  const listed = await (context.state.createAttempted ? api.clusters() : recentList(context));
  const marked = listed.filter(({ tags }) =>
    tags.some(({ name, value }) => name === MARKER_TAG && value === context.marker),
  );
  const ours = await firstExisting(api, marked);
  const doubtful = ours ? undefined : marked.find(({ id }) => id !== goneId);
  if (doubtful) {
    throw new TransientError(`Hopsworks lists the cluster ${doubtful.id}, but says that it does not exist.`);
  }
  if (!ours) return { namesakeId: await findNamesake(context, listed) };
  await context.saveState({ id: ours.id, createAttempted: undefined, unseen: undefined });
  return { ours };
}

export async function findNamesake(
  context: Context<Hopsworks>,
  listed: readonly ListedCluster[],
): Promise<string | undefined> {
  const namesakes = listed.filter(({ name }) => name === vendorName(context));
  return (await firstExisting(new HopsworksApi(context), namesakes))?.id;
}

export function nameTaken(wanted: Wanted<Hopsworks>, namesakeId: string): NameTakenError {
  return new NameTakenError('Hopsworks', vendorName(wanted), namesakeId);
}

/** The list lags, and may still hold a cluster that has been deleted. */
async function firstExisting(api: HopsworksApi, candidates: ListedCluster[]): Promise<Cluster | undefined> {
  for (const { id } of candidates) {
    const cluster = await api.cluster(id);
    if (cluster) return cluster;
  }
  return undefined;
}
