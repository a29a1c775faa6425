import { setTimeout as sleep } from 'node:timers/promises';
import { SlipwayError, TransientError } from '../../shared/model/errors.ts';
import type { Operation } from '../../shared/model/operation.ts';

/** How long the service may be unreachable: long enough for a restart or a deployment. */
const OUTAGE_LIMIT_MS = 120_000;

/** Something that goes on in the service, whether or not anyone is following it. */
export interface Subject<State> {
  isActive(state: State): boolean;
  refresh(state: State): Promise<State>;
  /** `warning` says why the state may be out of date. */
  show(state: State, warning?: string): void;
  /** What to tell someone who has stopped following. */
  resumeAdvice(state: State): string;
  readonly outageLimitMs?: number;
}

/** Polls until the subject is no longer active, and returns its last state. Throws the signal's reason on an abort. */
export async function pollUntilInactive<State extends object>(
  initial: State,
  subject: Subject<State>,
  signal?: AbortSignal,
): Promise<State> {
  const startedAt = Date.now();
  let respondedAt = startedAt;
  let state = initial;

  subject.show(state);
  while (subject.isActive(state)) {
    await unlessAborted(() => sleep(pollDelay(startedAt), undefined, { signal }), signal);
    const result = await unlessAborted(() => subject.refresh(state).catch(keepTransient), signal);

    if (!(result instanceof TransientError)) {
      [state, respondedAt] = [result, Date.now()];
      subject.show(state);
    } else if (Date.now() - respondedAt < (subject.outageLimitMs ?? OUTAGE_LIMIT_MS)) {
      subject.show(state, 'The service is not responding. Waiting for it to come back.');
    } else {
      throw new SlipwayError('unavailable', `${result.message}\n${subject.resumeAdvice(state)}`);
    }
  }
  return state;
}

/** A `waiting` operation does not change until someone approves it or its window opens, unless it is cancelled. */
export function isMoving({ status, cancelRequested }: Operation): boolean {
  return status === 'running' || (status === 'waiting' && cancelRequested === true);
}

/** Quick at first, when the end may be near, and easing off to one poll every two seconds. */
export function pollDelay(startedAt: number): number {
  return Math.min(2000, 50 + (Date.now() - startedAt) / 50);
}

/** Does not wait for work that is under way when the signal comes. */
export function unlessAborted<Result>(work: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = (): void => reject(signal?.reason);
    signal?.addEventListener('abort', abort);
    void work()
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener('abort', abort));
  });
}

function keepTransient(error: unknown): TransientError {
  if (error instanceof TransientError) return error;
  throw error;
}
