import { SlipwayError, type ErrorCode } from '../shared/model/errors.ts';
import type { Operation } from '../shared/model/operation.ts';

export const EXIT = { success: 0, failure: 1, badInput: 2, pending: 3, interrupted: 130 } as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** The user pressed Ctrl-C. The message says what that left behind. */
export class Interrupted extends Error {
  override readonly name: string = 'Interrupted';
}

/** Runs `work` with a signal that Ctrl-C raises, so that it can say or remove what it leaves behind. */
export async function interruptibly<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const interruption = new AbortController();
  const interrupt = (): void => interruption.abort();
  process.once('SIGINT', interrupt);
  try {
    return await work(interruption.signal);
  } finally {
    process.off('SIGINT', interrupt);
  }
}

export function isBadInput(code: ErrorCode | undefined): boolean {
  return code === 'invalid' || code === 'too-large';
}

export function exitCodeOfError(error: unknown): ExitCode {
  if (error instanceof Interrupted) return EXIT.interrupted;
  return error instanceof SlipwayError && isBadInput(error.code) ? EXIT.badInput : EXIT.failure;
}

export function exitCodeOfOperation({ status, errorCode }: Operation): ExitCode {
  if (status === 'succeeded' || status === 'running') return EXIT.success;
  if (status === 'waiting') return EXIT.pending;
  return status === 'failed' && isBadInput(errorCode) ? EXIT.badInput : EXIT.failure;
}

/** One exit code for several outcomes. A failure takes precedence over a pending operation. */
export function worstOf(codes: readonly ExitCode[]): ExitCode {
  return [EXIT.failure, EXIT.badInput, EXIT.pending].find((code) => codes.includes(code)) ?? EXIT.success;
}
