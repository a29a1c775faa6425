import type { VNode } from 'preact';
import type { Cluster } from '../../../../shared/model/cluster.ts';
import type { Operation } from '../../../../shared/model/operation.ts';
import { call } from '../api.ts';
import { PACE, useLive } from '../live.ts';
import { Card, Facts, Heading, Labels, Simulated } from '../parts/layout.tsx';
import { Loaded } from '../parts/states.tsx';
import { Badge, ClusterStatus } from '../parts/status.tsx';
import { Age, When } from '../parts/time.tsx';
import { hasMembers, plain, Tree, VersionRemark } from '../parts/values.tsx';
import { pathTo, useQuery, useTitle } from '../router.ts';
import { useWaitingChange } from './beginning.tsx';
import { DriftCard } from './cluster-drift.tsx';
import { History } from './cluster-history.tsx';
import { Notices } from './cluster-notices.tsx';
import { RemovedCluster } from './cluster-removed.tsx';
import { ScheduleCard } from './schedule.tsx';

export function ClusterPage({ name }: { name: string }): VNode {
  useTitle(name);
  const showsSpec = useQuery().get('tab') === 'spec';
  const live = useLive(() => call('getCluster', { name }), {
    pace: ({ operation, status }) => (operation && status !== 'waiting' ? PACE.busy : PACE.calm),
  });
  const change = useWaitingChange(live.value, PACE.calm);
  if (live.error?.status === 404) return <RemovedCluster name={name} absence={live.error.message} />;
  return (
    <Loaded live={live}>
      {(cluster) => (
        <>
          <Summary cluster={cluster} change={change} />
          <nav class="tabs" aria-label="Cluster">
            <a href={pathTo.cluster(name)} aria-current={!showsSpec}>
              Overview
            </a>
            <a href={`${pathTo.cluster(name)}?tab=spec`} aria-current={showsSpec}>
              Spec
            </a>
          </nav>
          {showsSpec ? (
            <Spec cluster={cluster} />
          ) : (
            <Overview cluster={cluster} change={change} refresh={live.refresh} />
          )}
        </>
      )}
    </Loaded>
  );
}

interface PartProps {
  readonly cluster: Cluster;
  /** The change that is waiting. */
  readonly change: Operation | undefined;
}

function Summary({ cluster, change }: PartProps): VNode {
  const { name, health, connection, labels, version, runningVersion, observedAt } = cluster;
  const { rollbackUntil, supportEndsAt } = cluster;
  return (
    <>
      <Heading
        trail={[['Fleet', '/']]}
        title={name}
        status={
          <>
            <ClusterStatus cluster={cluster} />
            <Simulated connection={connection} />
          </>
        }
      />
      <Facts
        variant="strip"
        of={[
          ['Kind', cluster.kind],
          [
            'Health',
            <span title={health.reason}>
              <Badge status={health.status} />{' '}
              <Age as="small" class="muted" verb="checked" at={health.checkedAt} />
            </span>,
          ],
          [
            'Version',
            (runningVersion ?? version) && (
              <span class="row">
                {runningVersion ?? version}
                {runningVersion && <Age as="small" class="muted" verb="read" at={observedAt} />}
                <VersionRemark version={version} runningVersion={runningVersion} />
              </span>
            ),
          ],
          ['Rollback window ends', rollbackUntil && <When at={rollbackUntil} />],
          ['Standard support ends', supportEndsAt && <When at={supportEndsAt} />],
          ['Connection', connection],
          ['Updated', <When at={cluster.updatedAt} />],
          ['Labels', hasMembers(labels) && <Labels labels={labels} />],
        ]}
      />
      <Notices cluster={cluster} change={change} />
    </>
  );
}

function Overview({ cluster, change, refresh }: PartProps & { refresh: () => void }): VNode {
  const outputs = Object.entries(cluster.outputs).map(
    ([name, value]) =>
      [name, hasMembers(value) ? <Tree value={value} /> : <span class="mono">{plain(value)}</span>] as const,
  );
  return (
    <>
      <History name={cluster.name} cluster={cluster} />
      <div class="columns">
        <Card
          title="Outputs"
          aside={
            outputs.length > 0 &&
            (cluster.observedAt ? <Age verb="Read" at={cluster.observedAt} /> : 'Of unknown age')
          }
        >
          <Facts variant="list" of={outputs} whenEmpty="There are none yet." />
        </Card>
        <div class="stack">
          <ScheduleCard cluster={cluster} change={change} />
          <DriftCard cluster={cluster} onChecked={refresh} />
        </div>
      </div>
    </>
  );
}

function Spec({ cluster: { spec, lifecycle } }: { cluster: Cluster }): VNode {
  return (
    <div class="columns">
      <Card title="Spec" aside="As last applied, with its defaults">
        <Tree value={spec} />
      </Card>
      <Card title="Lifecycle">
        <Tree value={lifecycle} />
      </Card>
    </div>
  );
}
