import { shorten } from '../../shared/model/errors.ts';
import type { Operation } from '../../shared/model/operation.ts';
import { markOf, paintStatus } from './status.ts';
import { elapsed, indent, oneLine, paint, table } from './text.ts';

const OUTCOMES: Record<Operation['status'], string> = {
  waiting: 'is waiting',
  running: 'is running',
  succeeded: 'succeeded',
  failed: 'failed',
  'rolled-back': 'was rolled back',
  'needs-attention': 'needs attention',
  cancelled: 'was cancelled',
};

/** How an operation ended or, if it has not, how to go on following it. */
export function renderOutcome(operation: Operation): string {
  const { id, cluster, type, status, createdAt, finishedAt } = operation;
  const duration = finishedAt === undefined ? '' : ` after ${elapsed(createdAt, finishedAt)}`;
  const outcome = `${type} ${paintStatus(status, OUTCOMES[status])}${duration}`;
  const heading = `${markOf(status)} ${paint('bold', cluster)}: ${outcome} ${paint('dim', `(${id})`)}`;
  const detail = detailOf(operation);
  return detail === undefined ? heading : `${heading}\n${indent(detail)}`;
}

function detailOf({ cluster, status, progress, error }: Operation): string | undefined {
  if (status === 'running') return `Follow it with \`slipway wait ${cluster}\`.`;
  return status === 'waiting' ? progress : error;
}

export function renderHistory(operations: readonly Operation[]): string {
  return table(
    ['OPERATION', 'TYPE', 'STATUS', 'STARTED', 'TOOK', 'BY', 'DETAIL'],
    operations.map((operation) => [
      operation.id,
      operation.type,
      paintStatus(operation.status),
      `${elapsed(operation.createdAt)} ago`,
      operation.finishedAt === undefined ? '' : elapsed(operation.createdAt, operation.finishedAt),
      oneLine(operation.requestedBy),
      shorten(oneLine(operation.error ?? changedPaths(operation)), 60),
    ]),
  );
}

function changedPaths({ type, changes }: Operation): string {
  // A create changes every field, which says nothing.
  return type === 'create' ? '' : changes.map(({ path }) => path).join(', ');
}
