/** The whole fleet, held in the page so that filtering and sorting ask the API nothing. */
import type { Cluster } from '../../../../shared/model/cluster.ts';
import { call } from '../api.ts';
import { Store } from '../store.ts';

export type Row = Pick<
  Cluster,
  'name' | 'kind' | 'status' | 'connection' | 'labels' | 'version' | 'operation'
> & {
  readonly drift: NonNullable<Cluster['drift']>['status'] | 'unchecked';
  readonly next?: Cluster['scheduled'][number];
  /** What a search looks in. */
  readonly text: string;
};

export interface Fleet {
  readonly rows: readonly Row[];
  readonly isComplete: boolean;
}

/** It outlives the fleet's page, so that coming back shows it at once. */
export const fleet = new Store<Fleet | undefined>(undefined);

/** Reads every page. The first reading shows each as it comes; later ones replace the fleet at their end. */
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

function rowOf({
  name,
  kind,
  status,
  connection,
  labels,
  version,
  operation,
  drift,
  scheduled,
}: Cluster): Row {
  const terms = Object.entries(labels).map((pair) => pair.join('='));
  return {
    name,
    kind,
    status,
    connection,
    labels,
    version,
    operation,
    drift: drift?.status ?? 'unchecked',
    // A look for drift is nearly always next, and would hide a coming stop or delete.
    next: scheduled.find(({ action }) => action !== 'drift') ?? scheduled[0],
    text: [name, kind, version, connection, ...terms].join(' ').toLowerCase(),
  };
}
