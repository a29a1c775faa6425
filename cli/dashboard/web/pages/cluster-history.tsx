import type { VNode } from 'preact';
import type { Cluster } from '../../../../shared/model/cluster.ts';
import type { Operation } from '../../../../shared/model/operation.ts';
import { changedPaths } from '../../../summaries.ts';
import { call } from '../api.ts';
import { Breakable, Caller, Card, Table } from '../parts/layout.tsx';
import { usePages } from '../parts/paging.tsx';
import { Loaded } from '../parts/states.tsx';
import { Badge } from '../parts/status.tsx';
import { Elapsed, When } from '../parts/time.tsx';
import { pathTo } from '../router.ts';
import { label } from '../words.ts';
import { isRemoval } from './aftermath.ts';
import { LeftFailing } from './operation-situation.tsx';

/** Without `cluster`, it is the history of one that is no longer there. */
export function History({ name, cluster }: { name: string; cluster?: Cluster }): VNode {
  // The cluster is already being polled, and shows when its history has changed.
  const [live, footer] = usePages((cursor) => call('listOperations', { name, limit: 8, cursor }), {
    pace: () => undefined,
    on: [cluster?.status, cluster?.operation, cluster?.lastOperation].join(),
  });
  return (
    <Card title="History">
      <Loaded live={live}>
        {({ items }) => (
          <>
            <Table columns={['Operation', 'Status', 'Started', 'Took', 'By', 'Changes']}>
              {items.map((item, index) => (
                <HistoryRow key={item.id} operation={item} isOfEarlier={isOfEarlierCluster(items, index)} />
              ))}
            </Table>
            {footer}
          </>
        )}
      </Loaded>
    </Card>
  );
}

/** History is kept by name, and a name can be used again. */
function isOfEarlierCluster(history: readonly Operation[], index: number): boolean {
  const removal = history.slice(0, index + 1).findLastIndex(isRemoval);
  return history.slice(0, Math.max(0, removal)).some(({ type }) => type === 'create' || type === 'import');
}

function HistoryRow({ operation, isOfEarlier }: { operation: Operation; isOfEarlier: boolean }): VNode {
  const { id, type, status, createdAt, finishedAt, requestedBy } = operation;
  const paths = changedPaths(operation);
  return (
    <tr>
      <th scope="row">
        <a href={pathTo.operation(id)}>{label(type)}</a>
        {isOfEarlier && <small>of an earlier cluster of this name</small>}
      </th>
      <td>
        <Badge status={status} /> <LeftFailing operation={operation} />
      </td>
      <td data-label="Started">
        <When at={createdAt} />
      </td>
      <td data-label="Took" class="timing">
        <Elapsed from={createdAt} to={finishedAt} />
      </td>
      <td data-label="By" class="wraps">
        <Caller name={requestedBy} />
      </td>
      <td data-label="Changes" class="wraps">
        {paths && (
          <span class="mono muted clamped">
            <Breakable text={paths} />
          </span>
        )}
      </td>
    </tr>
  );
}
