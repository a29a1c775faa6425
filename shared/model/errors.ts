import * as z from 'zod';
import { formatPath } from './json.ts';

/** Every way a request can go wrong, with the HTTP status that the API gives it. */
export const STATUS_OF_ERROR = {
  invalid: 400,
  unauthorized: 401,
  forbidden: 403,
  'not-found': 404,
  locked: 409,
  'stale-plan': 409,
  'too-large': 413,
  refused: 422,
  internal: 500,
  vendor: 502,
  unavailable: 503,
} as const;

export type ErrorCode = keyof typeof STATUS_OF_ERROR;
export const errorCodeSchema = z.enum(Object.keys(STATUS_OF_ERROR) as ErrorCode[]);

export const violationSchema = z.object({
  path: z.array(z.union([z.string(), z.number()])),
  message: z.string(),
});
export type Violation = z.infer<typeof violationSchema>;

export interface ErrorDetails {
  readonly violations?: Violation[];
  /** The operation that holds the lock. */
  readonly operation?: string;
  /** The vendor's id of a cluster that has the wanted name and is not Slipway's. */
  readonly existingId?: string;
  /** The version that it runs, if the driver has seen that. */
  readonly existingVersion?: string;
}

/** A failure that a person can act on. Its message names the cause and, where there is one, the next step. */
export class SlipwayError extends Error {
  override readonly name: string = 'SlipwayError';
  readonly code: ErrorCode;
  readonly details: ErrorDetails;

  constructor(code: ErrorCode, message: string, details: ErrorDetails = {}) {
    super(message);
    this.code = code;
    this.details = details;
  }
}

export interface TransientDetails {
  /** How long the server asked us to wait before retrying. */
  readonly retryAfterSeconds?: number;
  /** True when the request certainly had no effect: it was throttled, or no connection was made. */
  readonly hadNoEffect?: boolean;
  /** Set if there was a response. See `unreadable` and `clusterNotFound`. */
  readonly reply?: 'unreadable' | 'not-found';
}

/** A failure that may be temporary. The engine retries until the step's deadline. */
export class TransientError extends SlipwayError {
  override readonly name: string = 'TransientError';
  readonly retryAfterSeconds: number | undefined;
  readonly hadNoEffect: boolean;
  readonly reply: TransientDetails['reply'];

  constructor(message: string, details: TransientDetails = {}) {
    super(details.reply ? 'vendor' : 'unavailable', message);
    this.retryAfterSeconds = boundedDelay(details.retryAfterSeconds);
    this.hadNoEffect = details.hadNoEffect ?? false;
    this.reply = details.reply;
  }
}

/**
 * A reply that says nothing about the cluster: a proxy's page, an empty body, a rejected login. It often means a
 * wrong connection, so a preview reports it at once. An operation under way polls again, until its deadline.
 */
export function unreadable(message: string, { hadNoEffect }: TransientDetails = {}): TransientError {
  return new TransientError(message, { hadNoEffect, reply: 'unreadable' });
}

/** For a step that gets the vendor's own not-found for the stored id. The engine confirms it before acting on it. */
export function clusterNotFound(vendor: string): TransientError {
  return new TransientError(`${vendor} reports that the cluster does not exist.`, {
    hadNoEffect: true,
    reply: 'not-found',
  });
}

export const LONGEST_DELAY_SECONDS = 30 * 60;

/** Caps a delay that a vendor asked for. Returns undefined for an invalid one. */
export function boundedDelay(seconds: number | undefined): number | undefined {
  return seconds !== undefined && seconds >= 0 ? Math.min(seconds, LONGEST_DELAY_SECONDS) : undefined;
}

/** Someone else's cluster has the name. Slipway adopts a cluster only through an import. */
export class NameTakenError extends SlipwayError {
  override readonly name: string = 'NameTakenError';

  /** `message` is for a kind whose clusters clash in something other than a name. */
  constructor(vendor: string, clusterName: string, id: string, message?: string, version?: string) {
    const usual =
      `${vendor} already has a cluster named "${clusterName}" that Slipway did not create. ` +
      `Adopt it with \`slipway import -f FILE --id ${id}\`, or choose another name.`;
    super('refused', message ?? usual, { existingId: id, existingVersion: version });
  }
}

export function describeViolation({ path, message }: Violation): string {
  return path.length === 0 ? message : `${formatPath(path)}: ${message}`;
}

const VIOLATIONS_IN_MESSAGE = 50;

export function invalidInput(subject: string, violations: Violation[]): SlipwayError {
  const lines = violations.slice(0, VIOLATIONS_IN_MESSAGE).map(describeViolation);
  if (violations.length > lines.length) lines.push(`and ${violations.length - lines.length} more`);
  return new SlipwayError('invalid', `${subject} is not valid:\n  ${lines.join('\n  ')}`, { violations });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether `error` is a system error with this `code`, or an AWS error with this name. */
export function isErrorNamed(error: unknown, ...names: string[]): boolean {
  if (!(error instanceof Error)) return false;
  return names.includes(error.name) || ('code' in error && names.includes(String(error.code)));
}

/** Returns undefined if `call` fails with one of these errors, as `isErrorNamed` knows them. */
export function ignoringErrors<T>(call: Promise<T>, ...names: string[]): Promise<T | undefined> {
  return call.catch((error: unknown) => {
    if (isErrorNamed(error, ...names)) return undefined;
    throw error;
  });
}

/** Returns undefined if `read` throws. The error is dropped, as a parser's message may quote a secret. */
export function tryOrUndefined<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export function shorten(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 1).toWellFormed()}…`;
}
