import type { VNode } from 'preact';
import type { RolloutSummary } from '../../../../shared/model/rollout.ts';
import { call } from '../api.ts';
import { Breakable, Caller, Heading, Table } from '../parts/layout.tsx';
import { usePages } from '../parts/paging.tsx';
import { Empty, Loaded } from '../parts/states.tsx';
import { Badge } from '../parts/status.tsx';
import { When } from '../parts/time.tsx';
import { pathTo, useTitle } from '../router.ts';
import { figure } from '../words.ts';

export function RolloutsPage(): VNode {
  useTitle('Rollouts');
  const [live, footer] = usePages((cursor) => call('listRollouts', { limit: 25, cursor }));
  return (
    <>
      <Heading title="Rollouts" />
      <Loaded live={live}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty title="No rollouts yet">
              A rollout takes one change through many clusters: a canary first, then wave by wave. See{' '}
              <code>slipway rollout --help</code>.
            </Empty>
          ) : (
            <div class="card">
              <Table columns={['Change', 'Status', 'Progress', 'Started', 'By']}>
                {items.map((rollout) => (
                  <RolloutRow key={rollout.id} rollout={rollout} />
                ))}
              </Table>
              {footer}
            </div>
          )
        }
      </Loaded>
    </>
  );
}

function RolloutRow({ rollout }: { rollout: RolloutSummary }): VNode {
  return (
    <tr>
      <th scope="row">
        <a href={pathTo.rollout(rollout.id)}>
          <Breakable text={rollout.description} />
        </a>
      </th>
      <td>
        <Badge status={rollout.status} />
      </td>
      <td data-label="Progress" class="wide">
        <Tally rollout={rollout} />
      </td>
      <td data-label="Started">
        <When at={rollout.createdAt} />
      </td>
      <td data-label="By" class="wraps">
        <Caller name={rollout.requestedBy} />
      </td>
    </tr>
  );
}

export function Tally({
  rollout: { total, succeeded, failed, waiting },
}: {
  rollout: RolloutSummary;
}): VNode {
  const share = (amount: number): { width: string } => ({ width: `${(100 * amount) / Math.max(1, total)}%` });
  return (
    <span class="row">
      <span class="meter" aria-hidden="true">
        <span class="good" style={share(succeeded)} />
        <span class="bad" style={share(failed)} />
      </span>
      {figure(succeeded)} of {figure(total)} done{failed > 0 && `, ${figure(failed)} failed`}
      {waiting && waiting.approval > 0 && `, ${figure(waiting.approval)} waiting for approval`}
    </span>
  );
}
