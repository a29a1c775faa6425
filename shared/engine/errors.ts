/** A `SlipwayError` is about the request, the cluster or its vendor. Any other error is Slipway's own fault. */
import { SlipwayError, TransientError } from '../model/errors.ts';

export function refused(message: string): SlipwayError {
  return new SlipwayError('refused', message);
}

/** Returns a `SlipwayError` instead of throwing it. */
export function orError<Result>(work: Promise<Result>): Promise<Result | SlipwayError> {
  return work.catch((error: unknown) => {
    if (error instanceof SlipwayError) return error;
    throw error;
  });
}

/** Like `orError`, but still throws a transient error, as that is no answer. */
export async function orRefusal<Result>(work: Promise<Result>): Promise<Result | SlipwayError> {
  const result = await orError(work);
  if (result instanceof TransientError) throw result;
  return result;
}
