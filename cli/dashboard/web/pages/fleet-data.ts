/** The whole fleet, cached in the page so that filtering and sorting need no API calls. */
import type { Cluster } from '../../../../shared/model/cluster.ts';
import type { Health } from '../../../../shared/model/health.ts';
import { labelTerms, nextScheduled, type Scheduled } from '../../../summaries.ts';
import { call } from '../api.ts';
import { Store } from '../store.ts';
import { needsAttention } from './attention.ts';

export type Row = Pick<
  Cluster,
  'name' | 'kind' | 'status' | 'connection' | 'labels' | 'operation' | 'observedAt'
> &
  Pick<Health, 'reason' | 'checkedAt'> & {
    /** The version that runs or, until that has been read, the stored one. */
    readonly version?: string;
    readonly versions: Pick<Cluster, 'version' | 'runningVersion'>;
    readonly health: Health['status'];
    readonly needsAttention: boolean;
    readonly driftCheckedAt?: string;
    readonly drift: NonNullable<Cluster['drift']>['status'] | 'unchecked';
    readonly next?: Scheduled;
    /** The text that a search matches. */
    readonly text: string;
  };

export interface Fleet {
  readonly rows: readonly Row[];
  readonly isComplete: boolean;
}

/** It outlives the fleet's page, so that coming back shows it at once. */
export const fleet = new Store<Fleet | undefined>(undefined);

/** Reads every page. The first load shows each page as it arrives; later loads replace the fleet when complete. */
export async function sweep(signal: AbortSignal): Promise<void> {
  const rows: Row[] = [];
  let cursor: string | undefined;
  do {
    const { items, next } = await call('listClusters', { limit: 100, cursor });
    if (signal.aborted) return;
    rows.push(...items.map(rowOf));
    cursor = next;
    const isComplete = next === undefined;
    if (isComplete || !fleet.value?.isComplete) fleet.set({ rows: [...rows], isComplete });
  } while (cursor !== undefined);
}

function rowOf(cluster: Cluster): Row {
  const { name, kind, connection, labels, version, runningVersion, health, drift } = cluster;
  return {
    name,
    kind,
    connection,
    labels,
    status: cluster.status,
    operation: cluster.operation,
    version: runningVersion ?? version,
    versions: { version, runningVersion },
    observedAt: cluster.observedAt,
    health: health.status,
    reason: health.reason,
    checkedAt: health.checkedAt,
    needsAttention: needsAttention(cluster, Date.now()),
    drift: drift?.status ?? 'unchecked',
    driftCheckedAt: drift?.checkedAt,
    next: nextScheduled(cluster),
    text: [name, kind, version, runningVersion, connection, ...labelTerms(labels)].join(' ').toLowerCase(),
  };
}
