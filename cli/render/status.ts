import type { Health } from '../../shared/model/health.ts';
import { ago, elapsed, joined, oneLine, paint } from './text.ts';

const APPEARANCES = [
  {
    style: 'green',
    mark: '✓',
    of: ['committed', 'done', 'healthy', 'in-sync', 'pass', 'ready', 'succeeded'],
  },
  {
    style: 'red',
    mark: '✗',
    of: ['fail', 'failed', 'gone', 'halted', 'needs-attention', 'unhealthy', 'unknown'],
  },
  {
    style: 'cyan',
    mark: '›',
    of: ['creating', 'deleting', 'rolling-back', 'running', 'updating', 'upgrading'],
  },
  { style: 'dim', mark: '·', of: ['pending', 'preview', 'stopped', 'unchecked'] },
  { style: 'dim', mark: '-', of: ['skipped'] },
  { style: 'yellow', mark: '■', of: ['cancelled', 'interrupted', 'waiting'] },
  { style: 'yellow', mark: '!', of: ['drifted', 'unverified', 'warning'] },
  { style: 'yellow', mark: '↩', of: ['rolled-back'] },
] as const;

type Appearance = (typeof APPEARANCES)[number];
/** A status that is added to the model does not compile until it is in the table. */
type Status = Appearance['of'][number];

const BY_STATUS = Object.fromEntries(
  APPEARANCES.flatMap((row) => row.of.map((status) => [status, row])),
) as Record<Status, Appearance>;

export function markOf(status: Status): string {
  return paintStatus(status, BY_STATUS[status].mark);
}

export function paintStatus(status: Status, text: string = status): string {
  return paint(BY_STATUS[status].style, text);
}

/** Such as "unhealthy for 2h, checked 5m ago: The head node is down." */
export function renderHealth(health: Health): string {
  const { status, reason, checkedAt, since } = health;
  const hasLasted = status !== 'healthy' && since !== undefined && since !== checkedAt;
  return joined('', [
    paintHealth(health),
    hasLasted && ` for ${elapsed(since)}`,
    checkedAt && `, checked ${ago(checkedAt)}`,
    reason && `: ${oneLine(reason)}`,
  ]);
}

/** A cluster that has not been checked yet is not coloured as a warning. */
export function paintHealth({ status, checkedAt }: Health): string {
  return paintStatus(status === 'unknown' && checkedAt === undefined ? 'unchecked' : status, status);
}
