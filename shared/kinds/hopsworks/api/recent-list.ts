/** Hopsworks cannot look a name up, and listing a large account before each of many creates would be quadratic. */
import { LRUCache } from 'lru-cache';
import { digestOf, type Context } from '../../../sdk/core.ts';
import type { ClusterEntry } from '../../../sdk/ownership.ts';
import type { Hopsworks } from '../types.ts';
import { HopsworksApi } from './client.ts';

const LARGE_ACCOUNT = 50;

interface Index {
  readonly byName: Map<string | undefined, ClusterEntry[]>;
  readonly markers: Set<string | undefined>;
  expiresAt: number;
}

const indexes = new LRUCache<string, Index>({ max: 8 });

/**
 * The account's clusters or, in a large account, those that had `name` in a recent list. That list is kept for a
 * minute per thousand clusters, so that each create's share of it stays the same as the account grows.
 */
export async function recentList(context: Context<Hopsworks>, name: string): Promise<ClusterEntry[]> {
  const { clock, connection, marker } = context;
  const account = digestOf(connection);
  const index = indexes.get(account);
  // Which cluster is ours is never decided from an old list.
  if (index && !index.markers.has(marker)) {
    if (clock.now() < index.expiresAt) return index.byName.get(name) ?? [];
    // Other creates go on using the old list while this one fetches the next.
    index.expiresAt = clock.after(60);
  }

  const entries = await new HopsworksApi(context).clusters();
  if (entries.length < LARGE_ACCOUNT) indexes.delete(account);
  else indexes.set(account, indexOf(entries, clock.after(60 * Math.max(1, entries.length / 1000))));
  return entries;
}

function indexOf(entries: ClusterEntry[], expiresAt: number): Index {
  const byName: Index['byName'] = new Map();
  for (const entry of entries) byName.set(entry.name, [...(byName.get(entry.name) ?? []), entry]);
  return { byName, markers: new Set(entries.map(({ marker }) => marker)), expiresAt };
}
