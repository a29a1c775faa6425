/** What is wrong with a cluster, or under way on it. */
import type { VNode } from 'preact';
import type { Cluster } from '../../../../shared/model/cluster.ts';
import type { Operation } from '../../../../shared/model/operation.ts';
import { call } from '../api.ts';
import { useLive } from '../live.ts';
import { Message, Notice } from '../parts/states.tsx';
import { APPEARANCES } from '../parts/status.tsx';
import { When } from '../parts/time.tsx';
import { pathTo } from '../router.ts';
import { Beginning } from './beginning.tsx';

export function Notices({ cluster, change }: { cluster: Cluster; change: Operation | undefined }): VNode {
  const { health, attention } = cluster;
  const showsHealth = health.status !== 'healthy' && health.checkedAt !== undefined;
  // Where bad health is the whole reason, one notice says it.
  const isAboutHealth =
    showsHealth && !attention?.operation && !!health.reason && attention?.reason.endsWith(health.reason);
  return (
    <>
      {attention && !isAboutHealth && (
        <Notice
          tone="bad"
          title="The cluster needs attention"
          text={attention.reason}
          action={attention.operation && <OpenOperation id={attention.operation} />}
        >
          <Commands commands={attention.commands} />
        </Notice>
      )}
      {showsHealth && <HealthNotice health={health} commands={isAboutHealth ? attention?.commands : []} />}
      {change && <WaitingNotice cluster={cluster} change={change} />}
      {(!change || change.id !== cluster.operation) && <OperationNotice cluster={cluster} />}
    </>
  );
}

function Commands({ commands = [] }: { commands?: readonly string[] }): VNode | null {
  if (commands.length === 0) return null;
  return (
    <div class="commands">
      {commands.length > 1 ? 'Run, in this order:' : 'Run:'}
      <ol>
        {commands.map((command) => (
          <li>
            <code>{command}</code>
          </li>
        ))}
      </ol>
    </div>
  );
}

function OpenOperation({ id }: { id: string }): VNode {
  return (
    <a class="button" href={pathTo.operation(id)}>
      Open the operation
    </a>
  );
}

function HealthNotice({
  health: { status, reason, checkedAt, since },
  commands,
}: Pick<Cluster, 'health'> & { commands?: readonly string[] }): VNode {
  const isUnhealthy = status === 'unhealthy';
  return (
    <Notice
      tone={isUnhealthy ? 'bad' : 'warn'}
      title={isUnhealthy ? 'The cluster is unhealthy' : 'The cluster’s health is unknown'}
    >
      {reason && <Message text={reason} />}{' '}
      {since && since !== checkedAt && (
        <span>
          First seen <When at={since} />.
        </span>
      )}
      <Commands commands={commands} />
    </Notice>
  );
}

function WaitingNotice({ cluster, change }: { cluster: Cluster; change: Operation }): VNode {
  const what = change.waiting?.for === 'approval' ? 'approval' : 'the maintenance window';
  return (
    <Notice
      {...APPEARANCES.waiting}
      title={`The ${change.type} is waiting for ${what}`}
      action={<OpenOperation id={change.id} />}
    >
      <Beginning operation={change} window={cluster.lifecycle.maintenance_window} />
    </Notice>
  );
}

function OperationNotice({
  cluster: { status, operation, lastOperation, attention },
}: {
  cluster: Cluster;
}): VNode | null {
  const isTroubled = status === 'failed' || status === 'needs-attention';
  const suspect = isTroubled && lastOperation !== attention?.operation ? lastOperation : undefined;
  // An unhealthy cluster has the same status, so only the operation itself can say whether it failed.
  const { value: last } = useLive(async () => (suspect ? call('getOperation', { id: suspect }) : undefined), {
    pace: () => undefined,
    on: suspect,
  });
  const notable = operation ?? (last?.id === suspect && last?.status !== 'succeeded' ? suspect : undefined);
  if (!notable) return null;
  const news = status === 'waiting' ? 'An operation is waiting' : 'An operation is under way';
  return (
    <Notice
      {...APPEARANCES[status]}
      title={operation ? news : 'The last operation did not succeed'}
      action={<OpenOperation id={notable} />}
    />
  );
}
