/** What the clients of CAST AI, Azure and Kubernetes share: JSON in, JSON out, and whose word an error is. */
import * as z from 'zod';
import { SlipwayError, TransientError, unreadable } from '../../../sdk/core.ts';
import {
  excerpt,
  jsonOf,
  readAnswer,
  sendHttp,
  type HttpRequest,
  type HttpResponse,
} from '../../../sdk/http.ts';

export type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

/** For a reply whose contents do not matter: a JSON object, or a 204. A page or an empty 200 is neither. */
export const accepted = z.object({});

/** An error, as a service words it. */
export interface Complaint {
  readonly text: string;
  /** Azure's error code, or else the service's message. */
  readonly reason: string;
  /** The first field that CAST AI found fault with. */
  readonly field?: string;
  /** With a 404: it is the object that is missing, and not the route or the account. */
  readonly isAboutObject: boolean;
}

/** A service understood a request, and turned it down. */
export class Refusal extends SlipwayError {
  readonly status: number;
  readonly reason: string;
  readonly field: string | undefined;

  constructor(message: string, status: number, { reason, field }: Complaint) {
    super('vendor', message);
    this.status = status;
    this.reason = reason;
    this.field = field;
  }
}

/** A service's own not-found. Like `clusterNotFound`, it fails a step only once it has lasted. */
export class NotFound extends TransientError {
  readonly status = 404;
  readonly field = undefined;
  readonly reason: string;

  constructor(message: string, reason: string) {
    super(message, { hadNoEffect: true, reply: 'not-found' });
    this.reason = reason;
  }
}

export type Rejection = Refusal | NotFound;

export function hadNoEffect(error: unknown): boolean {
  return error instanceof Refusal || (error instanceof TransientError && error.hadNoEffect);
}

export interface JsonRequest extends Omit<HttpRequest, 'body'> {
  /** Sent as JSON, unless it is a form. */
  readonly body?: object;
  /** Reads the service's own errors. Any other body comes from something in front of it. */
  readonly errors: z.ZodType<Complaint>;
  /** For a POST that changes nothing. */
  readonly isRead?: boolean;
}

export async function callJson<T>(request: JsonRequest, answer: z.ZodType<T>): Promise<T> {
  const { vendor, method, url, body } = request;
  const isForm = body instanceof URLSearchParams;
  const type = isForm ? 'application/x-www-form-urlencoded' : 'application/json';
  const response = await sendHttp({
    ...request,
    headers: { accept: 'application/json', 'content-type': type, ...request.headers },
    body: isForm ? body.toString() : body && JSON.stringify(body),
  });
  if (response.status >= 300) throw errorOf(request, response);
  const subject = `The answer of ${vendor} to ${method} ${url.pathname}`;
  const json = response.status === 204 && method !== 'GET' ? {} : jsonOf(response);
  // It is not quoted, as half a reply may hold a credential that nothing knows to mask.
  if (json === undefined && !answer.safeParse(json).success)
    throw unreadable(`${subject} is not JSON. Check the connection's endpoints.`);
  return readAnswer(answer, json, subject);
}

function errorOf({ vendor, method, url, errors, isRead }: JsonRequest, response: HttpResponse): SlipwayError {
  const { status } = response;
  const complaint = status >= 400 ? errors.safeParse(jsonOf(response)).data : undefined;
  const call = `${method} ${url.pathname} (HTTP ${status})`;
  const said = complaint?.text || excerpt(response);
  const advice = [401, 403].includes(status) ? "Check the connection's credentials and permissions. " : '';
  const message = `${advice}${vendor} refused ${call}: ${/[.!?]$/.test(said) ? said : `${said}.`}`;

  if (status === 401) return unreadable(message, { hadNoEffect: true });
  if (!complaint) {
    return unreadable(
      `The answer to ${call} is not ${vendor}'s own. Check the connection's endpoints: ${said}`,
    );
  }
  if (status === 404 && complaint.isAboutObject) return new NotFound(message, complaint.reason);
  if (status === 404 || (status === 403 && (isRead ?? method === 'GET')))
    return unreadable(message, { hadNoEffect: true });
  return new Refusal(message, status, complaint);
}

/** Undefined where the service itself says that the object does not exist. */
export async function ifFound<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof NotFound) return undefined;
    throw error;
  }
}

/** The list that a reply is for. It may be null, but a body without it is not an empty list. */
export function listing<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z
    .array(item)
    .nullable()
    .transform((items) => items ?? []);
}

/** A list that a service leaves out, or sends as null, when it is empty. */
export function maybeList<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

/** The same for text. */
export const maybeText = z
  .string()
  .nullish()
  .transform((text) => text ?? '');
