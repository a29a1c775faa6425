/** When a waiting change will begin. */
import type { VNode } from 'preact';
import { OPERATION_TYPES } from '../../../../shared/engine/workflow/operation-types.ts';
import type { Cluster } from '../../../../shared/model/cluster.ts';
import type { Lifecycle } from '../../../../shared/model/lifecycle.ts';
import type { Operation } from '../../../../shared/model/operation.ts';
import { ENDPOINTS, type Opening } from '../../contract.ts';
import { call, post } from '../api.ts';
import { PACE, useLive } from '../live.ts';
import { When } from '../parts/time.tsx';

export type MaintenanceWindow = NonNullable<Lifecycle['maintenance_window']>;

export function useWaitingChange(
  cluster: Pick<Cluster, 'status' | 'operation' | 'waiting'> | undefined,
  pace: number,
): Operation | undefined {
  const id = cluster?.status === 'waiting' ? cluster.operation : cluster?.waiting?.operation;
  const { value } = useLive(async () => (id ? call('getOperation', { id }) : undefined), {
    pace: () => (id ? pace : undefined),
    on: id,
  });
  return value?.id === id && value?.waiting ? value : undefined;
}

/** The window that would hold up an operation that still waits for approval. */
export function useOpening(operation: Operation, window: MaintenanceWindow | undefined): Opening | undefined {
  const applies = operation.waiting?.for === 'approval' && heedsWindow(operation) !== 'never' && window;
  const load = async (): Promise<Opening | undefined> => {
    if (!applies) return undefined;
    const query = new URLSearchParams({ ...applies, at: String(Date.now()) });
    return post<Opening>(`${ENDPOINTS.opening}?${query.toString()}`);
  };
  const { value } = useLive(load, { pace: () => PACE.slow, on: JSON.stringify(applies) });
  return applies ? value : undefined;
}

/** An operation's report does not say which steps are disruptive, so some can only be told as `if disruptive`. */
export function heedsWindow({
  type,
  flags,
  steps,
  changes,
}: Operation): 'always' | 'if disruptive' | 'never' {
  const { window } = OPERATION_TYPES[type];
  if (flags?.now || steps.length === 0 || window === 'never') return 'never';
  const disrupts =
    steps.some((step) => step.destructive) || changes.some(({ effect }) => effect !== 'in-place');
  return disrupts ? 'always' : window;
}

export function Beginning({
  operation,
  window,
}: {
  operation: Operation;
  window: MaintenanceWindow | undefined;
}): VNode {
  const opening = useOpening(operation, window);
  const { waiting, hops } = operation;
  const verb = hops?.some(({ status }) => status === 'committed') ? 'goes on' : 'begins';
  if (waiting?.for === 'window')
    return (
      <>
        It {verb} when the window opens
        {waiting.until && (
          <>
            : <When at={waiting.until} />
          </>
        )}
        .
      </>
    );
  const heeds = window ? heedsWindow(operation) : 'never';
  if (heeds === 'never') return <>It {verb} as soon as it is approved.</>;
  const inWindow =
    heeds === 'always'
      ? `Once approved, it ${verb} in the maintenance window`
      : `Once approved, it ${verb} at once or, if a step is disruptive, in the maintenance window`;
  if (!opening) return <>{inWindow}.</>;
  const isOpen = Date.parse(opening.opensAt) <= Date.now();
  return (
    <>
      {inWindow}, which {isOpen ? 'is open until' : 'next opens'}{' '}
      <When at={isOpen ? opening.closesAt : opening.opensAt} />.
    </>
  );
}
