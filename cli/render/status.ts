import type { ClusterStatus } from '../../shared/model/cluster.ts';
import type { Drift } from '../../shared/model/drift.ts';
import type { HealthStatus } from '../../shared/model/health.ts';
import type { Operation, StepReport } from '../../shared/model/operation.ts';
import type { Rollout, TargetStatus } from '../../shared/model/rollout.ts';
import { paint, type Style } from './text.ts';

type Status =
  | ClusterStatus
  | Operation['status']
  | StepReport['status']
  | Drift['status']
  | HealthStatus
  | Rollout['status']
  | TargetStatus
  | 'unchecked'
  | 'warning';

interface Look {
  readonly style: Style;
  readonly mark: string;
}

const GOOD: Look = { style: 'green', mark: '✓' };
const BAD: Look = { style: 'red', mark: '✗' };
const BUSY: Look = { style: 'cyan', mark: '›' };
const IDLE: Look = { style: 'dim', mark: '·' };
const HALTED: Look = { style: 'yellow', mark: '■' };
const NOTABLE: Look = { style: 'yellow', mark: '!' };

const LOOKS: Record<Status, Look> = {
  done: GOOD,
  healthy: GOOD,
  'in-sync': GOOD,
  ready: GOOD,
  succeeded: GOOD,
  failed: BAD,
  gone: BAD,
  halted: BAD,
  'needs-attention': BAD,
  unhealthy: BAD,
  unknown: BAD,
  creating: BUSY,
  deleting: BUSY,
  'rolling-back': BUSY,
  running: BUSY,
  updating: BUSY,
  upgrading: BUSY,
  pending: IDLE,
  preview: IDLE,
  skipped: { style: 'dim', mark: '-' },
  stopped: IDLE,
  unchecked: IDLE,
  cancelled: HALTED,
  interrupted: HALTED,
  waiting: HALTED,
  drifted: NOTABLE,
  unverified: NOTABLE,
  warning: NOTABLE,
  'rolled-back': { style: 'yellow', mark: '↩' },
};

export function markOf(status: Status): string {
  return paint(LOOKS[status].style, LOOKS[status].mark);
}

export function paintStatus(status: Status, text: string = status): string {
  return paint(LOOKS[status].style, text);
}
