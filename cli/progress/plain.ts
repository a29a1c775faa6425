import type { Operation, StepReport } from '../../shared/model/operation.ts';
import { markOf } from '../render/status.ts';
import { elapsed, oneLine } from '../render/text.ts';
import { EventLog } from './events.ts';
import type { ProgressView } from './view.ts';

/** A line for each event. For logs and pipes. */
export class PlainView implements ProgressView {
  readonly #log: EventLog;

  constructor(print: (line: string) => void) {
    this.#log = new EventLog(print);
  }

  show(operations: readonly Operation[], warning?: string): void {
    this.#log.report('warning', warning);
    for (const { id, cluster, type, steps, progress, cancelRequested } of operations) {
      const report = (subject: string, event: string | undefined): void =>
        this.#log.report(`${id} ${subject}`, event && `${cluster}: ${oneLine(event)}`);

      report('start', `${type} started (${id})`);
      report('cancel', cancelRequested ? 'cancelling' : undefined);
      // A rollback inserts steps, so a position does not identify one.
      for (const step of steps) report(`${step.phase} ${step.title} ${step.startedAt}`, eventOf(step));
      report('progress', progress);
    }
  }

  close(): void {}
}

function eventOf({ title, status, message, startedAt, finishedAt }: StepReport): string | undefined {
  if (status === 'pending' || status === 'skipped') return undefined;
  const heading = `${markOf(status)} ${title}`;
  if (status === 'done')
    return startedAt && finishedAt ? `${heading} (${elapsed(startedAt, finishedAt)})` : heading;
  const remark = status === 'running' ? message : [status, message].filter(Boolean).join(': ');
  return remark ? `${heading}: ${remark}` : heading;
}
