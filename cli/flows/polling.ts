import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { SlipwayError, TransientError } from '../../shared/model/errors.ts';
import { Interrupted, interruptibly } from '../exit.ts';
import { scrub } from '../render/text.ts';

/** How long the service may be unreachable: long enough for a restart or a deployment. */
const OUTAGE_LIMIT_MS = 120_000;

/** Something that goes on in the service, whether or not anyone is following it. */
interface Subject<State> {
  isActive(state: State): boolean;
  refresh(state: State): Promise<State>;
  /** Gets a copy that is safe to show. `warning` says why it may be out of date. */
  show(state: State, warning?: string): void;
  /** What to tell someone who has stopped following. */
  resumeAdvice(state: State): string;
  readonly outageLimitMs?: number;
}

/** Polls until the subject is no longer active, and returns its last state. Ctrl-C stops it. */
export function poll<State extends object>(initial: State, subject: Subject<State>): Promise<State> {
  return interruptibly(async (signal) => {
    const aborted = once(signal, 'abort').then(() => undefined);
    const startedAt = Date.now();
    let respondedAt = startedAt;
    let state = initial;

    subject.show(scrub(state));
    while (subject.isActive(state)) {
      const refreshed = sleep(pollDelay(startedAt)).then(() => subject.refresh(state));
      const result = await Promise.race([refreshed.catch(keepTransient), aborted]);
      if (result === undefined) throw new Interrupted(`Stopped following. ${subject.resumeAdvice(state)}`);

      if (!(result instanceof TransientError)) {
        [state, respondedAt] = [result, Date.now()];
        subject.show(scrub(state));
      } else if (Date.now() - respondedAt < (subject.outageLimitMs ?? OUTAGE_LIMIT_MS)) {
        subject.show(scrub(state), 'The service is not responding. Waiting for it to come back.');
      } else {
        throw new SlipwayError('unavailable', `${result.message}\n${subject.resumeAdvice(state)}`);
      }
    }
    return state;
  });
}

/** Quick at first, when the end may be near, and easing off to one poll every two seconds. */
export function pollDelay(startedAt: number): number {
  return Math.min(2000, 50 + (Date.now() - startedAt) / 50);
}

function keepTransient(error: unknown): TransientError {
  if (error instanceof TransientError) return error;
  throw error;
}
