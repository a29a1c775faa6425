import * as z from 'zod';
import { messageOf, shorten, SlipwayError, TransientError } from '../../shared/model/errors.ts';
import { problemSchema } from '../../shared/model/routes.ts';
import type { HttpRequest, HttpResponse } from './transport.ts';

/** What API Gateway responds with when a request never reaches Slipway. */
const gatewayErrorSchema = z.object({ message: z.string() });

/** The error that an unsuccessful response stands for. */
export function errorOfResponse({ method, url }: HttpRequest, { status, body }: HttpResponse): SlipwayError {
  const problem = problemSchema.safeParse(body).data;
  if (problem?.code === 'unavailable') return new TransientError(problem.detail);
  if (problem) {
    const { code, detail, operation, violations } = problem;
    return new SlipwayError(code, detail, { operation, violations });
  }

  const message = gatewayErrorSchema.safeParse(body).data?.message;
  const received = message === undefined ? `HTTP ${status}` : `HTTP ${status}: ${shorten(message, 200)}`;
  const call = `${method} ${url.pathname}`;
  if (status === 401 || status === 403) {
    return new SlipwayError(
      'unauthorized',
      `AWS refused ${call} (${received}). Check that your credentials are current, and that they are ` +
        'granted execute-api:Invoke on this route.',
    );
  }
  if (status === 429) {
    return new TransientError(`API Gateway is throttling requests (${received}). Try again in a moment.`);
  }
  if (status >= 500) {
    return new TransientError(`${url.origin} could not serve ${call} (${received}). Try again in a moment.`);
  }
  return notSlipway(url, `${received} to ${call}`);
}

/** Why a connection failed. Node gives no message when every address of a name refuses it. */
export function causeOf(error: unknown): string {
  return messageOf(error instanceof AggregateError ? error.errors[0] : error);
}

export function notSlipway(url: URL, received: string): SlipwayError {
  return new SlipwayError(
    'internal',
    `${url.origin} responded with ${received}. Check that it is a Slipway service, of the same version as this command.`,
  );
}
