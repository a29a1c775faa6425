import type { VNode } from 'preact';
import type { Cluster } from '../../../../shared/model/cluster.ts';
import { hiddenStatus } from '../../../summaries.ts';
import { label } from '../words.ts';
import { Icon, type IconName } from './icon.tsx';

const ROWS = [
  ['good', 'check', ['ready', 'done', 'healthy', 'succeeded', 'in-sync', 'committed', 'pass']],
  ['bad', 'cross', ['failed', 'gone', 'fail', 'blocks']],
  ['bad', 'alert', ['halted', 'unhealthy', 'needs-attention', 'checks-not-passing']],
  ['busy', 'spinner', ['creating', 'updating', 'upgrading', 'deleting', 'running']],
  ['idle', 'ring', ['pending', 'preview', 'note']],
  ['idle', 'dash', ['skipped', 'cancelled', 'unknown', 'deleted', 'forgotten']],
  ['idle', 'pause', ['stopped']],
  ['warn', 'pause', ['interrupted']],
  ['warn', 'clock', ['waiting']],
  ['warn', 'alert', ['unverified', 'drifted', 'warning']],
  ['warn', 'dash', ['waived', 'not-checked']],
  ['warn', 'spinner', ['rolling-back']],
  ['warn', 'back', ['rolled-back']],
] as const satisfies [Tone, IconName, string[]][];

export type Tone = 'good' | 'bad' | 'warn' | 'busy' | 'idle';
/** A status that is added to the model does not compile until it is in the table. */
export type Status = (typeof ROWS)[number][2][number];

export const APPEARANCES = Object.fromEntries(
  ROWS.flatMap(([tone, icon, statuses]) => statuses.map((status) => [status, { tone, icon }])),
) as Record<Status, { tone: Tone; icon: IconName }>;

export function Badge({ status }: { status: Status }): VNode {
  const { tone, icon } = APPEARANCES[status];
  return (
    <span class={`badge ${tone}`}>
      <Icon name={icon} />
      {label(status)}
    </span>
  );
}

/** A status as its shape alone. */
export function Mark({ status }: { status: Status }): VNode {
  const { tone, icon } = APPEARANCES[status];
  return (
    <span class={`mark ${tone}`} role="img" aria-label={label(status)} title={label(status)}>
      <Icon name={icon} />
    </span>
  );
}

/** A waiting change must not hide that its cluster is stopped, or in trouble. */
export function ClusterStatus({ cluster }: { cluster: Pick<Cluster, 'status' | 'waiting'> }): VNode {
  const hidden = hiddenStatus(cluster);
  return (
    <>
      <Badge status={cluster.status} /> {hidden && <Badge status={hidden} />}
    </>
  );
}
