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

interface Appearance {
  readonly style: Style;
  readonly mark: string;
}

const GOOD: Appearance = { style: 'green', mark: '✓' };
const BAD: Appearance = { style: 'red', mark: '✗' };
const BUSY: Appearance = { style: 'cyan', mark: '›' };
const IDLE: Appearance = { style: 'dim', mark: '·' };
const HALTED: Appearance = { style: 'yellow', mark: '■' };
const NOTABLE: Appearance = { style: 'yellow', mark: '!' };

const APPEARANCES: Record<Status, Appearance> = {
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
  return paint(APPEARANCES[status].style, APPEARANCES[status].mark);
}

export function paintStatus(status: Status, text: string = status): string {
  return paint(APPEARANCES[status].style, text);
}
