/** Hopsworks cannot look a name up, and listing a large account before each of many creates is quadratic. */
import { LRUCache } from 'lru-cache';
import { digestOf, type Context } from '../../../sdk/core.ts';
import type { Hopsworks } from '../types.ts';
import type { ListedCluster } from './answers.ts';
import { HopsworksApi } from './client.ts';

const LARGE_ACCOUNT = 50;
const KEPT_SECONDS = 60;

const lists = new LRUCache<string, { askedAt: number; clusters: ListedCluster[] }>({ max: 8 });

/** The account's clusters. Those of a large account may be a minute old. */
export async function recentList(context: Context<Hopsworks>): Promise<ListedCluster[]> {
  const { clock, connection } = context;
  const account = digestOf(connection);
  const kept = lists.get(account);
  if (kept && clock.secondsSince(kept.askedAt) < KEPT_SECONDS) return kept.clusters;
  const askedAt = clock.now();
  const clusters = await new HopsworksApi(context).clusters();
  if (clusters.length >= LARGE_ACCOUNT) lists.set(account, { askedAt, clusters });
  return clusters;
}
