/** The audit as a table, and for a spreadsheet. Commands load it on demand. */
import { stringify } from 'csv-stringify/sync';
import { spellAuthor } from '../../shared/model/attribution.ts';
import type { AuditEntry } from '../../shared/model/audit.ts';
import { shorten } from '../../shared/model/errors.ts';
import { labelTerms } from '../summaries.ts';
import { spellDecision, spellFlags } from './operation.ts';
import { paintStatus } from './status.ts';
import { joined, oneLine, table } from './text.ts';

const COLUMNS: Record<string, (entry: AuditEntry) => string | undefined> = {
  time: ({ time }) => time,
  action: ({ action }) => action,
  status: ({ status }) => status,
  cluster: ({ cluster }) => cluster,
  connection: ({ connection }) => connection,
  subject: ({ subject }) => subject,
  requested_by: ({ requestedBy }) => requestedBy,
  on_behalf_of: ({ onBehalfOf }) => onBehalfOf,
  message: ({ message }) => message,
  approved_by: ({ approvedBy }) => approvedBy,
  rejected_by: ({ rejectedBy }) => rejectedBy,
  decisions: ({ decisions }) => decisions?.map((each) => `${each.at} ${spellDecision(each)}`).join('\n'),
  overrides: ({ flags = {} }) => spellFlags(flags).replace(/^--/, '').replaceAll(' --', ', '),
  changes: ({ changes }) =>
    changes?.map(({ path, from, to }) => `${path}: ${spellValue(from)} -> ${spellValue(to)}`).join('\n'),
  labels: ({ labels = {} }) => labelTerms(labels).join(),
  finished_at: ({ finishedAt }) => finishedAt,
  error: ({ error }) => error,
  id: ({ id }) => id,
};

export function renderAuditAsCsv(entries: readonly AuditEntry[]): string {
  const rows = entries.map((entry) => Object.values(COLUMNS).map((cellOf) => (cellOf(entry) ?? '').trim()));
  // Every cell is quoted, as a spreadsheet that splits at semicolons would otherwise find a formula after one.
  return stringify([Object.keys(COLUMNS), ...rows], { escape_formulas: true, quoted: true, eof: false });
}

export function renderAudit(entries: readonly AuditEntry[]): string {
  if (entries.length === 0) return 'Nothing was recorded that matches.';
  return table(
    ['TIME (UTC)', 'ACTION', 'OF', 'STATUS', 'BY', 'APPROVED BY', 'DETAIL'],
    entries.map((entry) => [
      entry.time.slice(0, 19).replace('T', ' '),
      entry.action,
      entry.cluster ?? entry.connection ?? '',
      entry.rejectedBy === undefined ? paintStatus(entry.status) : paintStatus(entry.status, 'rejected'),
      oneLine(spellAuthor(entry.requestedBy, entry.onBehalfOf)),
      oneLine(entry.approvedBy ?? ''),
      shorten(oneLine(detailOf(entry)), 100),
    ]),
  );
}

function detailOf({ subject, flags = {}, message, changes = [] }: AuditEntry): string {
  const paths = changes.map(({ path }) => path).join(', ');
  return joined('; ', [subject, spellFlags(flags), message && `"${message}"`, paths]);
}

function spellValue(value: unknown): string {
  return JSON.stringify(value) ?? 'unset';
}
