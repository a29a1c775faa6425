import { isOpen, type Operation, type StepReport } from '../../shared/model/operation.ts';
import { trackOf } from '../../shared/engine/workflow/phases.ts';
import { markOf } from '../render/status.ts';
import { count, elapsed, joined, oneLine, paint } from '../render/text.ts';

const GAP = '  ';

/** The lines of the live view: every step if there is room, else a line per operation, else the open ones. */
export function renderFrame(operations: readonly Operation[], spinner: string, height: number): string[] {
  const detailed = operations.flatMap((operation) => [
    headingOf(operation),
    ...operation.steps.map((step) => `  ${stepLine(step, spinner)}`),
  ]);
  if (detailed.length <= height) return detailed;

  const fitsAll = operations.length <= height;
  const shown = fitsAll ? operations : operations.filter(isOpen).slice(0, height - 1);
  const lines = shown.map((operation) => summaryLine(operation, spinner));
  if (fitsAll) return lines;
  const finished = operations.filter((operation) => !isOpen(operation)).length;
  return [...lines, paint('dim', `${finished} of ${count(operations.length, 'operation')} finished`)];
}

function headingOf(operation: Operation): string {
  const { cluster, type, createdAt, finishedAt } = operation;
  const activity = isOpen(operation) ? activityOf(operation) : undefined;
  return joined(GAP, [paint('bold', cluster), type, paint('dim', elapsed(createdAt, finishedAt)), activity]);
}

function activityOf({ phase, progress, cancelRequested }: Operation): string | undefined {
  const remark = progress && paint('dim', oneLine(progress));
  if (phase && trackOf(phase) === 'rollback') return joined(GAP, [paint('yellow', 'rolling back'), remark]);
  return cancelRequested ? joined(GAP, [paint('yellow', 'cancelling'), remark]) : remark;
}

function summaryLine(operation: Operation, spinner: string): string {
  const { status, steps } = operation;
  const mark = status === 'running' ? spinner : markOf(status);
  const running = steps.find((step) => step.status === 'running');
  const position = running && `${steps.indexOf(running) + 1}/${steps.length} ${oneLine(running.title)}`;
  return joined(GAP, [`${mark} ${headingOf(operation)}`, position]);
}

function stepLine(step: StepReport, spinner: string): string {
  const { status, message } = step;
  const title = oneLine(step.title);
  if (status === 'pending' || status === 'skipped') return `${markOf(status)} ${paint('dim', title)}`;

  const mark = status === 'running' ? spinner : markOf(status);
  const timing = timingOf(step);
  const remark =
    status !== 'done' && message ? paint(status === 'failed' ? 'red' : 'dim', oneLine(message)) : '';
  return joined(GAP, [`${mark} ${title}`, timing && paint('dim', timing), remark]);
}

function timingOf({ status, startedAt, finishedAt, expectedEndAt }: StepReport): string | undefined {
  if (startedAt === undefined) return undefined;
  if (status !== 'running') return finishedAt && elapsed(startedAt, finishedAt);
  const spent = elapsed(startedAt);
  return expectedEndAt === undefined ? spent : `${spent} of about ${elapsed(startedAt, expectedEndAt)}`;
}
