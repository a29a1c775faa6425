/** Hopsworks cannot look a name up, and listing a large account before each of many creates would be quadratic. */
import { LRUCache } from 'lru-cache';
import { digestOf, type Context } from '../../../sdk/core.ts';
import type { ClusterEntry } from '../../../sdk/ownership.ts';
import type { Hopsworks } from '../types.ts';
import { HopsworksApi } from './client.ts';

const LARGE_ACCOUNT = 50;

type Groups = Map<string | undefined, ClusterEntry[]>;

interface Index {
  readonly byName: Groups;
  readonly byMarker: Groups;
  expiresAt: number;
}

const indexes = new LRUCache<string, Index>({ max: 8 });

/**
 * The account's clusters or, in a large account, those that had `name` in a recent list. That list is kept for a
 * minute per thousand clusters, so that each create's share of it stays the same as the account grows.
 */
export async function recentList(
  context: Context<Hopsworks>,
  name: string,
  goneId: string | undefined,
): Promise<ClusterEntry[]> {
  const { clock, connection, marker } = context;
  const account = digestOf(connection);
  const index = indexes.get(account);
  // Which cluster is ours is never decided from an old list.
  const mayHoldOurs = index?.byMarker.get(marker)?.some(({ id }) => id !== goneId);
  if (index && !mayHoldOurs) {
    if (clock.now() < index.expiresAt) return index.byName.get(name) ?? [];
    // Other creates go on using the old list while this one fetches the next.
    index.expiresAt = clock.after(60);
  }

  const entries = await new HopsworksApi(context).clusters();
  if (entries.length >= LARGE_ACCOUNT) {
    const expiresAt = clock.after(60 * Math.max(1, entries.length / 1000));
    indexes.set(account, {
      byName: groupBy(entries, 'name'),
      byMarker: groupBy(entries, 'marker'),
      expiresAt,
    });
  } else indexes.delete(account);
  return entries;
}

function groupBy(entries: ClusterEntry[], key: 'name' | 'marker'): Groups {
  const groups: Groups = new Map(entries.map((entry) => [entry[key], []]));
  for (const entry of entries) groups.get(entry[key])?.push(entry);
  return groups;
}
