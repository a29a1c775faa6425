/** Progress as a line for each event. */
import type { Operation, StepReport } from '../../shared/model/operation.ts';
import type { Rollout } from '../../shared/model/rollout.ts';
import { renderTarget, titleOfWave } from '../render/rollout.ts';
import { markOf } from '../render/status.ts';
import { elapsed, indent, oneLine, paint } from '../render/text.ts';

type Print = (line: string) => void;

/** Shows operations on stderr while they run. */
export interface ProgressView {
  /** `warning` says why the operations may be out of date. */
  readonly show: (operations: readonly Operation[], warning?: string) => void;
  readonly close?: () => void;
}

/** Turns polled states into events, by dropping a line that repeats the previous one for the same subject. */
function eventLog(print: Print): (subject: string, line: string | undefined) => void {
  const lastLines = new Map<string, string | undefined>();
  return (subject, line) => {
    if (line && line !== lastLines.get(subject)) print(line);
    lastLines.set(subject, line);
  };
}

/** For logs and pipes. */
export function plainView(print: Print): ProgressView {
  const log = eventLog(print);
  return {
    show(operations, warning) {
      log('warning', warning);
      for (const { id, cluster, type, steps, progress, cancelRequested } of operations) {
        const report = (subject: string, event: string | undefined): void =>
          log(`${id} ${subject}`, event && `${cluster}: ${oneLine(event)}`);

        report('start', `${type} started (${id})`);
        report('cancel', cancelRequested ? 'cancelling' : undefined);
        // A rollback inserts steps, so a position does not identify one.
        for (const step of steps) report(`${step.phase} ${step.title} ${step.startedAt}`, eventOf(step));
        report('progress', progress);
      }
    },
  };
}

function eventOf({ title, status, message, startedAt, finishedAt }: StepReport): string | undefined {
  if (status === 'pending' || status === 'skipped') return undefined;
  const heading = `${markOf(status)} ${title}`;
  if (status === 'done')
    return startedAt && finishedAt ? `${heading} (${elapsed(startedAt, finishedAt)})` : heading;
  const remark = status === 'running' ? message : [status, message].filter(Boolean).join(': ');
  return remark ? `${heading}: ${remark}` : heading;
}

/** Used on a terminal too: a rollout lasts hours, and outgrows any screen. */
export function rolloutView(print: Print): (rollout: Rollout, warning?: string) => void {
  const log = eventLog(print);
  return (rollout, warning) => {
    const { id, waves, wave: current, soakEndsAt } = rollout;
    log('warning', warning);
    log('start', `Following rollout ${id}.`);
    for (const [index, wave] of waves.slice(0, current + 1).entries()) {
      log(`wave ${index}`, titleOfWave(rollout, index));
      for (const target of wave) {
        if (target.status !== 'pending' || target.message)
          log(`cluster ${target.cluster}`, indent(renderTarget(target)));
      }
    }
    const soakEnd = soakEndsAt?.slice(0, 19).replace('T', ' ');
    log('soak', soakEnd && indent(paint('dim', `Soaking until ${soakEnd} UTC`)));
  };
}
