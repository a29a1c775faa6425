import type { Drift } from '../../shared/model/drift.ts';
import type { Health } from '../../shared/model/health.ts';
import { markOf, paintStatus, renderHealth } from './status.ts';
import { ago, indent, joined, paint } from './text.ts';

type Findings = Pick<Drift, 'fields' | 'message' | 'lastKnown'>;

export interface DriftReport extends Findings {
  readonly name: string;
  readonly status: Drift['status'] | 'unchecked';
  readonly checkedAt?: string;
  readonly health: Health;
}

const VERDICTS: Record<DriftReport['status'], string> = {
  'in-sync': 'matches its manifest',
  drifted: 'differs from its manifest',
  gone: 'was deleted outside Slipway',
  unknown: 'could not be checked',
  unchecked: 'has no report yet',
};

export function renderReport(report: DriftReport): string {
  const { name, status, checkedAt, health } = report;
  const isUnhealthy = health.status === 'unhealthy' && status !== 'gone';
  const isInDoubt = status === 'in-sync' && health.status === 'unknown' && health.checkedAt !== undefined;
  const mark = markOf(isUnhealthy ? 'unhealthy' : isInDoubt ? 'warning' : status);
  const verdict = paintStatus(status, VERDICTS[status]);
  const caveat = isUnhealthy
    ? `, ${status === 'in-sync' ? 'but' : 'and'} ${paintStatus('unhealthy', 'is unhealthy')}`
    : '';
  const age = checkedAt === undefined ? '' : paint('dim', ` (${ago(checkedAt)})`);
  // A failed check gives both the same reason.
  const reason = health.reason === report.message ? undefined : health.reason;
  const details = [`Health: ${renderHealth({ ...health, reason })}`, renderFindings(report)];
  return `${mark} ${paint('bold', name)} ${verdict}${caveat}${age}\n${indent(joined('\n', details))}`;
}

export function renderFindings({ fields, message, lastKnown }: Findings): string {
  const lines = fields.map(renderField);
  if (!lastKnown) return joined('\n', [...lines, message]);
  const earlier = `The last check that worked, ${ago(lastKnown.checkedAt)}, found that it ${VERDICTS[lastKnown.status]}`;
  return joined('\n', [message, `${earlier}${lines.length > 0 ? ':' : '.'}`, ...lines.map(indent)]);
}

function renderField({ path, wanted, found, note }: Drift['fields'][number]): string {
  const spell = (value: unknown): string => (value === undefined ? 'nothing' : JSON.stringify(value));
  return `${path}: ${note ?? `wanted ${spell(wanted)}, found ${spell(found)}`}`;
}
