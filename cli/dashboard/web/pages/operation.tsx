import type { VNode } from 'preact';
import type { Operation } from '../../../../shared/model/operation.ts';
import { hasPlan } from '../../../effects.ts';
import { call } from '../api.ts';
import { PACE, useLive } from '../live.ts';
import { Caller, Card, Facts, Heading, Simulated } from '../parts/layout.tsx';
import { Loaded } from '../parts/states.tsx';
import { Badge } from '../parts/status.tsx';
import { Elapsed, When } from '../parts/time.tsx';
import { Diff } from '../parts/values.tsx';
import { pathTo, useTitle } from '../router.ts';
import { count, label } from '../words.ts';
import { OperationActions } from './operation-actions.tsx';
import { Checks } from './operation-checks.tsx';
import { Logs } from './operation-logs.tsx';
import { ReadinessCard } from './operation-readiness.tsx';
import { LeftFailing, Situation } from './operation-situation.tsx';
import { Timeline } from './operation-timeline.tsx';
import { overridesOf, shownStatus } from './operation-progress.ts';
import { findCluster, readAftermath } from './since.tsx';

export function OperationPage({ id }: { id: string }): VNode {
  const live = useLive(() => call('getOperation', { id }), {
    pace: ({ status, finishedAt }) => (finishedAt ? undefined : status === 'running' ? PACE.busy : PACE.calm),
  });
  useTitle(live.value ? titleOf(live.value) : 'Operation');
  return (
    <Loaded live={live}>{(operation) => <Details operation={operation} refresh={live.refresh} />}</Loaded>
  );
}

function titleOf({ type, cluster }: Operation): string {
  return `${label(type)} ${cluster}`;
}

function Details({ operation, refresh }: { operation: Operation; refresh: () => void }): VNode {
  const { id, cluster: name, changes, onBehalfOf, approvedBy, continues, checks = [], readiness } = operation;
  // The cluster may have been deleted, so the page must work without this.
  const { value: cluster } = useLive(() => findCluster(name), { on: operation.status });
  const { value: aftermath } = useLive(() => readAftermath(operation), {
    pace: () => undefined,
    on: [operation.status, cluster?.status, cluster?.lastOperation].join(),
  });
  return (
    <>
      <Heading
        trail={[
          ['Fleet', '/'],
          [name, pathTo.cluster(name)],
        ]}
        title={titleOf(operation)}
        status={
          <>
            <Badge status={shownStatus(operation)} />
            <LeftFailing operation={operation} />
            <Simulated connection={cluster?.connection} />
          </>
        }
      >
        <OperationActions operation={operation} cluster={cluster} refresh={refresh} />
      </Heading>
      <Facts
        variant="strip"
        of={[
          ['Started', <When at={operation.createdAt} />],
          ['Took', operation.finishedAt && <Elapsed from={operation.createdAt} to={operation.finishedAt} />],
          ['Asked for by', <Caller name={operation.requestedBy} />],
          ['On behalf of', onBehalfOf && <Caller name={onBehalfOf} />],
          ['Message', operation.message],
          ['Approved by', approvedBy && <Caller name={approvedBy} />],
          ['Continues', continues && <a href={pathTo.operation(continues)}>an earlier operation</a>],
          ['Overrides', overridesOf(operation)],
          ['Id', <span class="mono">{id}</span>],
        ]}
      />
      <Situation operation={operation} cluster={cluster} aftermath={aftermath} />
      <div class="columns">
        <div class="stack">
          <Timeline operation={operation} />
          {operation.error !== undefined && <Logs operation={operation} />}
          {readiness && <ReadinessCard readiness={readiness} />}
        </div>
        <div class="stack">
          {checks.length > 0 && <Checks checks={checks} />}
          <Card title="Plan" aside={changes.length > 0 && count(changes.length, 'change')}>
            {changes.length > 0 ? <Diff changes={changes} /> : <p class="muted">{whyNoChanges(operation)}</p>}
          </Card>
        </div>
      </div>
    </>
  );
}

function whyNoChanges(operation: Operation): string {
  const { status, phase, finishedAt } = operation;
  if (status === 'running' && phase === 'plan') return 'It is being made.';
  const endedUnplanned = finishedAt && status !== 'succeeded' && !hasPlan(operation);
  return endedUnplanned ? 'It has no plan on record.' : 'No field of the manifest changes.';
}
