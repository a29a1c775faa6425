/** Which cluster is ours: the one with the stored id. The marker only recovers an id that never arrived. */
import {
  clusterNotFound,
  NameTakenError,
  TransientError,
  type Context,
  type Wanted,
} from '../../sdk/core.ts';
import type { Cluster, ListedCluster } from './api/answers.ts';
import { OceanApi } from './api/client.ts';
import { MARKER_TAG } from './spec/launch.ts';
import type { Ocean } from './types.ts';

export function oceanName({ spec, name }: Wanted<Ocean>): string {
  return spec.name ?? name;
}

export function markerOf({ compute }: ListedCluster): string | undefined {
  return (
    compute?.launchSpecification?.tags?.find(({ tagKey }) => tagKey === MARKER_TAG)?.tagValue ?? undefined
  );
}

export async function storedCluster(context: Context<Ocean>): Promise<Cluster | undefined> {
  const { id } = context.state;
  return id === undefined ? undefined : new OceanApi(context).cluster(id);
}

/** For steps that make no sense without the cluster. */
export async function ownCluster(context: Context<Ocean>): Promise<Cluster> {
  const cluster = await storedCluster(context);
  if (cluster) return cluster;
  throw clusterNotFound('Spot');
}

/**
 * Finds and remembers the cluster with our marker. Failing that, throws if another has our name. `goneId` is known
 * to be deleted, though the list may still hold it.
 */
export async function searchAccount(context: Context<Ocean>, goneId?: string): Promise<Cluster | undefined> {
  const listed = (await new OceanApi(context).clusters()).filter(({ id }) => id !== goneId);
  const marked = listed.filter((cluster) => markerOf(cluster) === context.marker);
  const ours = await firstExisting(context, marked);
  if (ours) {
    await context.saveState({ id: ours.id, createAttempted: undefined });
    return ours;
  }
  const namesakeId = await findNamesake(context, listed);
  if (namesakeId !== undefined) throw nameTaken(context, namesakeId);
  return undefined;
}

export async function findNamesake(
  context: Context<Ocean>,
  listed: ListedCluster[],
): Promise<string | undefined> {
  const namesakes = listed.filter(({ name }) => name === oceanName(context));
  return (await firstExisting(context, namesakes))?.id;
}

export function nameTaken(wanted: Wanted<Ocean>, namesakeId: string): NameTakenError {
  return new NameTakenError('Spot Ocean', oceanName(wanted), namesakeId);
}

/** When the list and a read disagree, either may be wrong, and Spot would accept a second cluster of the name. */
async function firstExisting(context: Context<Ocean>, listed: ListedCluster[]): Promise<Cluster | undefined> {
  for (const { id } of listed) {
    const cluster = await new OceanApi(context).cluster(id);
    if (cluster) return cluster;
  }
  if (listed[0])
    throw new TransientError(`Spot lists the cluster ${listed[0].id}, but says that it does not exist.`);
  return undefined;
}
