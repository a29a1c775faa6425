/** One operation in full, for `get ID`, and the evidence of its failure, for `logs`. */
import type { CheckReport } from '../../shared/model/checks.ts';
import { formatSeconds } from '../../shared/model/fields.ts';
import type { LogEntry } from '../../shared/model/logs.ts';
import type { Operation, StepReport } from '../../shared/model/operation.ts';
import { renderOutcome, requestFacts } from './operation.ts';
import { renderChange } from './plan.ts';
import { renderReadiness } from './readiness.ts';
import { markOf, paintStatus } from './status.ts';
import { columns, count, dueIn, facts, indent, joined, oneLine, paint, sections } from './text.ts';

export function renderOperation(operation: Operation): string {
  const { progress, soak, changes, steps, checks = [], readiness } = operation;
  const summary = facts({
    ...requestFacts(operation),
    Soak: soak && renderSoak(soak),
    Progress: progress && oneLine(progress),
  });
  const details = sections([
    ['Changes', changes.map(renderChange).join('\n')],
    ['Steps', steps.map(renderStep).join('\n')],
    ['Checks', checks.map(renderCheck).join('\n')],
  ]);
  return joined('\n\n', [
    renderOutcome(operation),
    indent(summary),
    details,
    readiness && renderReadiness(readiness),
  ]);
}

export function renderLogs({ operation, logs }: { operation: Operation; logs: LogEntry[] }): string {
  const { status, error, steps, checks = [], readiness, createdAt } = operation;
  const stopped = steps.filter((step) => step.status === 'failed' || step.status === 'interrupted');
  const hasPassed = checks.every(({ results }) => results.every(({ verdict }) => verdict === 'pass'));
  const evidence = sections([
    ['Steps that did not finish', stopped.map(renderStep).join('\n')],
    ['Checks', checks.map(renderCheck).join('\n')],
    ...logs.map(
      ({ source, at, text }) => [`${oneLine(source)} (read at ${timeOf(at)})`, text.trimEnd()] as const,
    ),
  ]);
  return joined('\n\n', [
    `${renderOutcome(operation)}\n${indent(paint('dim', `It began at ${timeOf(createdAt)}.`))}`,
    status === 'running' && error && indent(error),
    evidence,
    readiness && renderReadiness(readiness),
    error === undefined && logs.length + stopped.length === 0 && hasPassed && 'Nothing has failed in it.',
  ]);
}

function renderSoak({ seconds, earnedSeconds, endsAt }: NonNullable<Operation['soak']>): string {
  const end = endsAt === undefined ? 'it earns no time now' : `it ends ${dueIn(endsAt)}`;
  return `${formatSeconds(earnedSeconds)} of ${formatSeconds(seconds)}; ${end}`;
}

function renderStep({ title, status, message, finishedAt }: StepReport): string {
  const when = finishedAt && paint('dim', `(${timeOf(finishedAt)})`);
  return joined('\n', [joined(' ', [markOf(status), oneLine(title), when]), message && indent(message)]);
}

function renderCheck({ name, type, isWaived, results, omitted }: CheckReport): string {
  const rows = results.map(({ stage, hop, verdict, value, runs, from, to }) => [
    runs === 1 ? timeOf(from) : `${timeOf(from)} to ${to.slice(11, 19)}`,
    joined(' ', [stage, hop]),
    paintStatus(verdict),
    count(runs, 'run'),
    oneLine(value),
  ]);
  const earlier = omitted !== undefined && paint('dim', `${count(omitted, 'earlier run')} are not listed.`);
  return `${name} ${paint('dim', `(${type}${isWaived ? ', waived' : ''})`)}\n${indent(joined('\n', [earlier, columns(rows)]))}`;
}

function timeOf(instant: string): string {
  return `${instant.slice(0, 19).replace('T', ' ')} UTC`;
}
