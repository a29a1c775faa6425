import { setTimeout as sleep } from 'node:timers/promises';
import { SlipwayError, TransientError } from '../../shared/model/errors.ts';
import { Interrupted } from '../exit.ts';
import { scrub } from '../render/text.ts';

/** Long enough for a restart or a deployment. */
const OUTAGE_PATIENCE_MS = 120_000;

/** Something that goes on in the service, whether or not anyone is looking. */
export interface Subject<State> {
  isMoving(state: State): boolean;
  refresh(state: State): Promise<State>;
  /** Gets a copy that is safe to show. `trouble` says why it may be out of date. */
  show(state: State, trouble?: string): void;
  /** What to tell someone who has stopped following. */
  howToGoOn(state: State): string;
}

export interface Patience {
  readonly signal: AbortSignal;
  /** How long the service may stay away. */
  readonly patienceMs?: number;
}

/** Looks until the subject has stopped moving, and answers how it then is. */
export async function poll<State extends object>(
  initial: State,
  { signal, patienceMs = OUTAGE_PATIENCE_MS }: Patience,
  subject: Subject<State>,
): Promise<State> {
  const aborted = new Promise<undefined>((resolve) =>
    signal.addEventListener('abort', () => resolve(undefined)),
  );
  const startedAt = Date.now();
  let heardAt = startedAt;
  let state = initial;

  subject.show(scrub(state));
  while (subject.isMoving(state)) {
    const look = sleep(pollDelay(startedAt)).then(() => subject.refresh(state));
    const answer = await Promise.race([look.catch(keepTransient), aborted]);
    if (answer === undefined) throw new Interrupted(`Stopped following. ${subject.howToGoOn(state)}`);

    if (!(answer instanceof TransientError)) {
      [state, heardAt] = [answer, Date.now()];
      subject.show(scrub(state));
    } else if (Date.now() - heardAt < patienceMs) {
      subject.show(scrub(state), 'The service is not answering. Waiting for it to come back.');
    } else {
      throw new SlipwayError('unavailable', `${answer.message}\n${subject.howToGoOn(state)}`);
    }
  }
  return state;
}

/** Quick at first, when the end may be near, and easing off to one look every two seconds. */
export function pollDelay(startedAt: number): number {
  return Math.min(2000, 50 + (Date.now() - startedAt) / 10);
}

function keepTransient(error: unknown): TransientError {
  if (error instanceof TransientError) return error;
  throw error;
}
