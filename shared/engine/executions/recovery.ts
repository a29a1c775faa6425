/** No lock stays stuck: every minute, each operation and rollout is checked for an execution that carries it. */
import type { Runtime } from '../runtime.ts';
import type { Resumption } from '../workflow/events.ts';
import type { Execution } from './executions.ts';

/** Executions that may be lost in a row, with no progress in between. With the pauses, that is six hours. */
export const MAX_RESUMES = 27;
const LONGEST_PAUSE_MINUTES = 15;

/** An operation or a rollout, and what each does about a lost execution. */
export interface Recoverable extends Resumption {
  readonly execution: Execution;
  readonly maxResumes: number;
  /** Present when the tick can do what is left, so that no execution is needed. */
  readonly finish?: () => Promise<void>;
  /** These two save the change, and return the execution to start, if there is one and nobody wrote first. */
  resume(resumption: Resumption): Promise<Execution | undefined>;
  /** Someone stopped the execution by hand. Absent when that changes nothing. */
  readonly abort?: (resumption: Resumption) => Promise<Execution | undefined>;
  giveUp(cause: string, wasAborted: boolean): Promise<void>;
}

export async function recover({ executions, clock, log }: Runtime, subject: Recoverable): Promise<void> {
  const { execution, resumeAt = 0 } = subject;
  const { status, cause = status } = await executions.describe(execution);
  if (status === 'RUNNING') return;
  if (subject.finish) return subject.finish();

  const fields = { ...execution.ticket, execution: execution.name, status };
  if (status === 'MISSING') {
    // Whoever stored the name may be about to start it. Starting the same name is safe either way.
    log.info('Starting a missing execution', fields);
    return executions.start(execution);
  }
  const abort = status === 'ABORTED' ? subject.abort : undefined;
  if (!abort && clock.now() < resumeAt) return;
  if (subject.resumes >= subject.maxResumes) return subject.giveUp(cause, status === 'ABORTED');

  // The next one may start at once, then after 2, 4, 8 and 15 minutes.
  const resumes = subject.resumes + 1;
  const pause = 60 * Math.min(2 ** (resumes - 1), LONGEST_PAUSE_MINUTES);
  const resumption = { resumes, resumeAt: resumes < 2 ? undefined : clock.after(pause) };
  const next = await (abort ? abort(resumption) : subject.resume(resumption));
  if (!next) return;
  log.warn('Continuing in a new execution', fields);
  await executions.start(next);
}
