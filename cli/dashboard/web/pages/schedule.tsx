/** What is going to happen to a cluster, and when. */
import type { VNode } from 'preact';
import type { Cluster } from '../../../../shared/model/cluster.ts';
import type { Operation } from '../../../../shared/model/operation.ts';
import { SCHEDULED_ACTIONS } from '../../../summaries.ts';
import { PACE } from '../live.ts';
import { Card, Facts } from '../parts/layout.tsx';
import { DateTime, When } from '../parts/time.tsx';
import { label } from '../words.ts';
import {
  Beginning,
  heedsWindow,
  useOpening,
  useWaitingChange,
  type MaintenanceWindow,
} from './beginning.tsx';
import type { Row } from './fleet-data.ts';

const HELD = ', but not while the change waits';

export function ScheduleCard({
  cluster,
  change,
}: {
  cluster: Cluster;
  change: Operation | undefined;
}): VNode {
  const waiting =
    change &&
    ([
      label(change.type),
      <Beginning operation={change} window={cluster.lifecycle.maintenance_window} />,
    ] as const);
  const scheduled = cluster.scheduled.map(
    ({ action, at, waitsFor }) =>
      [
        label(SCHEDULED_ACTIONS[action]),
        <>
          <When at={at} />
          {waitsFor && HELD}
        </>,
      ] as const,
  );
  return (
    <Card title="Scheduled">
      <Facts
        variant="list"
        of={waiting ? [waiting, ...scheduled] : scheduled}
        whenEmpty="Nothing is scheduled."
      />
    </Card>
  );
}

/** For the fleet's table: a waiting change, and every stop, start and delete. Routine shows only if nothing else does. */
export function Upcoming({ row }: { row: Row }): VNode {
  const { scheduled, window } = row;
  const change = useWaitingChange(row, PACE.slow);
  const notable = scheduled.filter(({ action }) => ['stop', 'start', 'expire'].includes(action));
  const isRoutine = notable.length === 0 && !change;
  return (
    <ul class={isRoutine ? 'upcoming muted' : 'upcoming'}>
      {change && <WaitingLine change={change} window={window} />}
      {(isRoutine ? scheduled.slice(0, 1) : notable).map(({ action, at, waitsFor }) => (
        <li key={action}>
          {label(SCHEDULED_ACTIONS[action])} <DateTime at={at} />
          {waitsFor && HELD}
        </li>
      ))}
      {isRoutine && scheduled.length === 0 && <li>–</li>}
    </ul>
  );
}

function WaitingLine({
  change,
  window,
}: {
  change: Operation;
  window: MaintenanceWindow | undefined;
}): VNode {
  const opensAt = useOpening(change, window)?.opensAt;
  const isAhead = opensAt && Date.parse(opensAt) > Date.now() && heedsWindow(change) === 'always';
  const at = isAhead ? opensAt : change.waiting?.until;
  return (
    <li>
      {label(change.type)} {at && <DateTime at={at} />}
      {change.waiting?.for === 'approval' && (at ? ', if approved' : 'awaits approval')}
    </li>
  );
}
