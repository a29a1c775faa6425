import type { VNode } from 'preact';
import type { ClusterStatus } from '../../../../shared/model/cluster.ts';
import type { Drift } from '../../../../shared/model/drift.ts';
import type { HealthStatus } from '../../../../shared/model/health.ts';
import type { StepReport } from '../../../../shared/model/operation.ts';
import type { Rollout, TargetStatus } from '../../../../shared/model/rollout.ts';
import { label } from '../words.ts';
import { Icon, type IconName } from './icon.tsx';

export type Status =
  ClusterStatus | TargetStatus | StepReport['status'] | Rollout['status'] | Drift['status'] | HealthStatus;
export type Tone = 'good' | 'bad' | 'warn' | 'busy' | 'idle';

interface Appearance {
  readonly tone: Tone;
  readonly icon: IconName;
}

const GOOD: Appearance = { tone: 'good', icon: 'check' };
const FAILED: Appearance = { tone: 'bad', icon: 'cross' };
const ALARMING: Appearance = { tone: 'bad', icon: 'alert' };
const BUSY: Appearance = { tone: 'busy', icon: 'spinner' };
const AHEAD: Appearance = { tone: 'idle', icon: 'ring' };
const DROPPED: Appearance = { tone: 'idle', icon: 'dash' };

export const APPEARANCES: Record<Status, Appearance> = {
  ready: GOOD,
  done: GOOD,
  healthy: GOOD,
  succeeded: GOOD,
  'in-sync': GOOD,
  failed: FAILED,
  gone: FAILED,
  halted: ALARMING,
  unhealthy: ALARMING,
  'needs-attention': ALARMING,
  creating: BUSY,
  updating: BUSY,
  upgrading: BUSY,
  deleting: BUSY,
  running: BUSY,
  pending: AHEAD,
  preview: AHEAD,
  skipped: DROPPED,
  cancelled: DROPPED,
  unknown: DROPPED,
  stopped: { tone: 'idle', icon: 'pause' },
  interrupted: { tone: 'warn', icon: 'pause' },
  waiting: { tone: 'warn', icon: 'clock' },
  unverified: { tone: 'warn', icon: 'alert' },
  drifted: { tone: 'warn', icon: 'alert' },
  'rolling-back': { tone: 'warn', icon: 'spinner' },
  'rolled-back': { tone: 'warn', icon: 'back' },
};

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
