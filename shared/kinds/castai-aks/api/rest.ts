/** What the clients of CAST AI, Azure and Kubernetes share: JSON in, JSON out, and refusals that say why. */
import * as z from 'zod';
import { SlipwayError, TransientError } from '../../../model/errors.ts';
import {
  excerpt,
  jsonOf,
  readAnswer,
  sendHttp,
  type HttpRequest,
  type HttpResponse,
} from '../../support/http.ts';

export type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

/** For answers that are not read. */
export const anything = z.unknown();

const errorSchema = z.object({
  message: z.string().nullish(),
  fieldViolations: z.array(z.object({ field: z.string(), description: z.string().nullish() })).nullish(),
  error: z.union([z.string(), z.object({ code: z.string(), message: z.string() })]).nullish(),
  error_description: z.string().nullish(),
});

/** A service understood a request, and turned it down. */
export class Refusal extends SlipwayError {
  readonly status: number;
  /** Azure's error code, or else the service's message. */
  readonly reason: string;
  /** The first field that CAST AI found fault with. */
  readonly field: string | undefined;

  constructor({ vendor, method, url }: HttpRequest, response: HttpResponse) {
    const { message, fieldViolations, error, error_description } =
      errorSchema.safeParse(jsonOf(response)).data ?? {};
    const azure = typeof error === 'string' ? { code: error, message: error_description } : error;
    const faults = (fieldViolations ?? []).map(({ field, description }) => `${field}: ${description}`);
    const said =
      [azure?.code, azure?.message, message, ...faults].filter(Boolean).join('; ') || excerpt(response);
    const advice = [401, 403].includes(response.status)
      ? " Check the connection's credentials and permissions."
      : '';
    super(
      'vendor',
      `${vendor} refused ${method} ${url.pathname} (HTTP ${response.status}): ${said.replace(/\.?$/, '.')}${advice}`,
    );
    this.status = response.status;
    this.reason = azure?.code ?? message ?? '';
    this.field = fieldViolations?.[0]?.field;
  }
}

export function hadNoEffect(error: unknown): boolean {
  return error instanceof Refusal || (error instanceof TransientError && error.hadNoEffect);
}

export interface JsonRequest extends Omit<HttpRequest, 'body'> {
  /** Sent as JSON, unless it is a form. */
  readonly body?: object;
}

export async function callJson<T>({ body, ...rest }: JsonRequest, answer: z.ZodType<T>): Promise<T> {
  const isForm = body instanceof URLSearchParams;
  const type = isForm ? 'application/x-www-form-urlencoded' : 'application/json';
  const request = {
    ...rest,
    headers: { accept: 'application/json', 'content-type': type, ...rest.headers },
    body: isForm ? body.toString() : body && JSON.stringify(body),
  };
  const response = await sendHttp(request);
  if (response.status >= 300) throw new Refusal(request, response);
  return readAnswer(
    answer,
    jsonOf(response),
    `The answer of ${rest.vendor} to ${rest.method} ${rest.url.pathname}`,
  );
}

/** Undefined where the service says "not found". */
export async function ifFound<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof Refusal && error.status === 404) return undefined;
    throw error;
  }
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
