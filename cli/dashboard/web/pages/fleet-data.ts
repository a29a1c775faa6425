/** The whole fleet, cached in the page so that filtering and sorting need no API calls. */
import type { Cluster } from '../../../../shared/model/cluster.ts';
import { labelTerms, nextScheduled, type Scheduled } from '../../../summaries.ts';
import { call } from '../api.ts';
import { Store } from '../store.ts';
import { needsAttention } from './attention.ts';
import type { MaintenanceWindow } from './beginning.tsx';

/** A cluster without its large fields. */
export interface Row extends Omit<Cluster, 'spec' | 'lifecycle' | 'outputs'> {
  /** What it is filtered and sorted by. The version is the one that runs or, until that has been read, the stored one. */
  readonly facets: Record<'name' | 'kind' | 'version' | 'status' | 'health' | 'drift', string | undefined>;
  readonly needsAttention: boolean;
  readonly next?: Scheduled;
  readonly window?: MaintenanceWindow;
  /** The text that a search matches. */
  readonly text: string;
}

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
  const { spec: _spec, lifecycle, outputs: _outputs, ...summary } = cluster;
  const { name, kind, status, connection, labels, version, runningVersion, health, drift } = summary;
  const states = { status, health: health.status, drift: drift?.status ?? 'unchecked' };
  return {
    ...summary,
    facets: { name, kind, version: runningVersion ?? version, ...states },
    needsAttention: needsAttention(cluster, Date.now()),
    next: nextScheduled(cluster),
    window: lifecycle.maintenance_window,
    text: [name, kind, version, runningVersion, connection, ...labelTerms(labels)].join(' ').toLowerCase(),
  };
}
