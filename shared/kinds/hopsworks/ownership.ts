/** Which cluster is ours, and whether a read of it is current. */
import { LRUCache } from 'lru-cache';
import { clusterNotFound, digestOf, type Context, type Wanted } from '../../sdk/core.ts';
import { Ownership, type ClusterEntry } from '../../sdk/ownership.ts';
import { HopsworksApi } from './api/client.ts';
import type { Cluster } from './api/responses.ts';
import type { Hopsworks } from './types.ts';

/** How long the service is given to show a change that it has accepted. */
export const LAG_SECONDS = 120;
const LARGE_ACCOUNT = 50;

type Groups = Map<string | undefined, ClusterEntry[]>;

interface Index {
  readonly byName: Groups;
  readonly byMarker: Groups;
  expiresAt: number;
}

const indexes = new LRUCache<string, Index>({ max: 8 });

export function vendorName({ spec, name }: Wanted<Hopsworks>): string {
  return spec.name ?? name;
}

export const ownership = new Ownership<Hopsworks, Cluster>({
  vendor: 'Hopsworks',
  hasUniqueNames: true,
  nameOf: vendorName,
  read: (context, id) => new HopsworksApi(context).cluster(id),
  // Until a create has been sent, nothing is ours, and Hopsworks refuses a name that an old list shows as free.
  list: (context, goneId) =>
    context.state.createAttempted ? new HopsworksApi(context).clusters() : recentList(context, goneId),
});

/**
 * The account's clusters or, in a large account, those that had the wanted name in a recent list. Hopsworks cannot
 * look a name up, and listing a large account before each of many creates would be quadratic. So the list is kept
 * for a minute per thousand clusters, and each create's share of it stays the same as the account grows.
 */
async function recentList(context: Context<Hopsworks>, goneId?: string): Promise<ClusterEntry[]> {
  const { clock, connection, marker } = context;
  const account = digestOf(connection);
  const index = indexes.get(account);
  // Which cluster is ours is never decided from an old list.
  const mayHoldOurs = index?.byMarker.get(marker)?.some(({ id }) => id !== goneId);
  if (index && !mayHoldOurs) {
    if (clock.now() < index.expiresAt) return index.byName.get(vendorName(context)) ?? [];
    // Other creates go on using the old list while this one fetches the next.
    index.expiresAt = clock.after(60);
  }

  const entries = await new HopsworksApi(context).clusters();
  if (entries.length >= LARGE_ACCOUNT) {
    indexes.set(account, {
      byName: groupBy(entries, 'name'),
      byMarker: groupBy(entries, 'marker'),
      expiresAt: clock.after(60 * Math.max(1, entries.length / 1000)),
    });
  } else indexes.delete(account);
  return entries;
}

function groupBy(entries: ClusterEntry[], key: 'name' | 'marker'): Groups {
  const groups: Groups = new Map(entries.map((entry) => [entry[key], []]));
  for (const entry of entries) groups.get(entry[key])?.push(entry);
  return groups;
}

/**
 * For a while after a change, the service may still show the cluster as it was. So each accepted change is
 * saved as `unseen` until some read differs from the one before it. No step ends, and no plan is made, on
 * a read that may be stale.
 */
export function unseenChange(
  context: Context<Hopsworks>,
  before: Cluster | undefined,
): Hopsworks['state']['unseen'] {
  return { acceptedAt: context.clock.now(), fingerprintBefore: fingerprintOf(before) };
}

/** Reads the cluster with the stored id. If `state.unseen` is still set afterwards, the read may be stale. */
export async function readCluster(context: Context<Hopsworks>): Promise<Cluster | undefined> {
  const { unseen } = context.state;
  const cluster = await ownership.stored(context);
  if (cluster && unseen && unseen.fingerprintBefore !== fingerprintOf(cluster)) {
    await context.saveState({ unseen: undefined });
  }
  return cluster;
}

/** For steps that make no sense without the cluster. */
export async function ownCluster(context: Context<Hopsworks>): Promise<Cluster> {
  const cluster = await readCluster(context);
  if (!cluster) throw clusterNotFound('Hopsworks');
  return cluster;
}

/** For a plan, which may follow a step that was interrupted before it saw its change. */
export function mayBeStale(context: Context<Hopsworks>, cluster: Cluster | undefined): boolean {
  const { unseen } = context.state;
  return (
    unseen?.fingerprintBefore === fingerprintOf(cluster) &&
    context.clock.secondsSince(unseen.acceptedAt) < LAG_SECONDS
  );
}

function fingerprintOf(cluster: Cluster | undefined): string {
  const { state, version, upgradeInProgress, clusterConfiguration, autoscale, ronDB, ports } = cluster ?? {};
  return digestOf({ state, version, upgradeInProgress, clusterConfiguration, autoscale, ronDB, ports });
}
