import type { VNode } from 'preact';
import type { Cluster } from '../../../../shared/model/cluster.ts';
import type { Operation } from '../../../../shared/model/operation.ts';
import { changedPaths } from '../../../summaries.ts';
import { call } from '../api.ts';
import { Caller, Card, Table } from '../parts/layout.tsx';
import { usePages } from '../parts/paging.tsx';
import { Loaded } from '../parts/states.tsx';
import { Badge } from '../parts/status.tsx';
import { Elapsed, When } from '../parts/time.tsx';
import { pathTo } from '../router.ts';
import { label } from '../words.ts';
import { LeftFailing } from './operation-situation.tsx';

export function History({
  cluster: { name, status, operation, lastOperation },
}: {
  cluster: Cluster;
}): VNode {
  // The cluster is already being polled, and shows when its history has changed.
  const [live, footer] = usePages((cursor) => call('listOperations', { name, limit: 8, cursor }), {
    pace: () => undefined,
    on: [status, operation, lastOperation].join(),
  });
  return (
    <Card title="History">
      <Loaded live={live}>
        {({ items }) => (
          <>
            <Table columns={['Operation', 'Status', 'Started', 'Took', 'By', 'Changes']}>
              {items.map((item) => (
                <HistoryRow key={item.id} operation={item} />
              ))}
            </Table>
            {footer}
          </>
        )}
      </Loaded>
    </Card>
  );
}

function HistoryRow({ operation }: { operation: Operation }): VNode {
  const { id, type, status, createdAt, finishedAt, requestedBy } = operation;
  const paths = changedPaths(operation);
  return (
    <tr>
      <th scope="row">
        <a href={pathTo.operation(id)}>{label(type)}</a>
      </th>
      <td>
        <Badge status={status} /> <LeftFailing operation={operation} />
      </td>
      <td>
        <When at={createdAt} />
      </td>
      <td>
        <Elapsed from={createdAt} to={finishedAt} />
      </td>
      <td class="clipped" title={requestedBy}>
        <Caller name={requestedBy} />
      </td>
      <td class="mono muted clipped" title={paths}>
        {paths}
      </td>
    </tr>
  );
}
