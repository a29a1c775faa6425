/** The errors for requests that a vendor rejects. The class tells the engine whether the rejection is definite. */
import { SlipwayError, TransientError } from '../model/errors.ts';

/** What a driver may branch on. */
export interface RejectionDetails {
  /** The HTTP status, or the status in the vendor's envelope. */
  readonly status: number;
  /** The vendor's own text. */
  readonly reason?: string;
  /** Whatever identifies the error to a program, such as `LimitExceeded`. */
  readonly codes?: readonly string[];
}

/** The vendor understood a change, and refused it. That is definite, so it fails the step. */
export class Refusal extends SlipwayError {
  readonly status: number;
  readonly reason: string;
  readonly codes: readonly string[];

  constructor(message: string, { status, reason = message, codes = [] }: RejectionDetails) {
    super('vendor', message);
    this.status = status;
    this.reason = reason;
    this.codes = codes;
  }
}

/** The vendor reports that the object does not exist. Reads may lag, so it fails a step only if it persists. */
export class NotFound extends TransientError {
  readonly status: number;
  readonly reason: string;
  readonly codes: readonly string[];

  constructor(message: string, { status, reason = message, codes = [] }: RejectionDetails = { status: 404 }) {
    super(message, { hadNoEffect: true, reply: 'not-found' });
    this.status = status;
    this.reason = reason;
    this.codes = codes;
  }
}

/** The vendor refused a read, which says nothing about the cluster. */
export class RefusedRead extends TransientError {
  constructor(message: string) {
    super(message, { hadNoEffect: true, reply: 'unreadable' });
  }
}

/** HTTP 401. The request had no effect, so it may be sent again with a new token. */
export class Unauthorized extends TransientError {
  constructor(message: string) {
    super(message, { hadNoEffect: true, reply: 'unreadable' });
  }
}

export function isRejection(error: unknown): error is Refusal | NotFound {
  return error instanceof Refusal || error instanceof NotFound;
}

export function hasCode(error: unknown, ...codes: string[]): error is Refusal | NotFound {
  return isRejection(error) && error.codes.some((code) => codes.includes(code));
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return isRejection(error) && statuses.includes(error.status);
}

/** Whether the call that threw `error` certainly changed nothing. */
export function hadNoEffect(error: unknown): boolean {
  return error instanceof TransientError ? error.hadNoEffect : error instanceof SlipwayError;
}

/** Returns undefined if the vendor itself says that the object does not exist. */
export async function ifFound<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof NotFound) return undefined;
    throw error;
  }
}
