import type { Drift } from '../../shared/model/drift.ts';
import { markOf, paintStatus } from './status.ts';
import { elapsed, indent, paint } from './text.ts';

export interface DriftReport extends Pick<Drift, 'fields' | 'message'> {
  readonly name: string;
  readonly status: Drift['status'] | 'unchecked';
  readonly checkedAt?: string;
}

const VERDICTS: Record<DriftReport['status'], string> = {
  'in-sync': 'matches its manifest',
  drifted: 'differs from its manifest',
  gone: 'was deleted outside Slipway',
  unknown: 'could not be looked at',
  unchecked: 'has no report yet',
};

export function renderReports(reports: readonly DriftReport[]): string {
  return reports.length === 0 ? 'There are no clusters yet.' : reports.map(renderReport).join('\n');
}

export function renderReport(report: DriftReport): string {
  const { name, status, checkedAt } = report;
  const age = checkedAt === undefined ? '' : paint('dim', ` (${elapsed(checkedAt)} ago)`);
  const heading = `${markOf(status)} ${paint('bold', name)} ${paintStatus(status, VERDICTS[status])}${age}`;
  return [heading, indent(renderFindings(report))].filter(Boolean).join('\n');
}

export function renderFindings({ fields, message }: Pick<Drift, 'fields' | 'message'>): string {
  const spell = (value: unknown): string => (value === undefined ? 'nothing' : JSON.stringify(value));
  const lines = fields.map(
    ({ path, wanted, found }) => `${path}: wanted ${spell(wanted)}, found ${spell(found)}`,
  );
  return [...lines, message].filter(Boolean).join('\n');
}
