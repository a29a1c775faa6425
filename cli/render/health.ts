import type { Health } from '../../shared/model/health.ts';
import { paintStatus } from './status.ts';
import { ago, elapsed, oneLine } from './text.ts';

/** Such as "unhealthy for 2h, checked 5m ago: The head node is down." */
export function renderHealth(health: Health): string {
  const { status, reason, checkedAt, since } = health;
  const hasLasted = status !== 'healthy' && since !== undefined && since !== checkedAt;
  return [
    paintHealth(health),
    hasLasted && ` for ${elapsed(since)}`,
    checkedAt && `, checked ${ago(checkedAt)}`,
    reason && `: ${oneLine(reason)}`,
  ]
    .filter(Boolean)
    .join('');
}

/** A cluster that has not been checked yet is not coloured as a warning. */
export function paintHealth({ status, checkedAt }: Health): string {
  return paintStatus(status === 'unknown' && checkedAt === undefined ? 'unchecked' : status, status);
}
