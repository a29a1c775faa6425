/** What API Gateway does between an HTTP request and the api function. */
import { randomUUID } from 'node:crypto';
import type { ApiEvent } from '../../functions/api/request.ts';
import { shorten, SlipwayError } from '../../shared/model/errors.ts';

export interface GatewayRequest {
  readonly method: string;
  /** The path and the query. */
  readonly target: string;
  readonly headers: Record<string, string>;
  readonly body: Buffer;
  readonly caller: string;
}

export function toApiEvent(routeKeys: readonly string[], request: GatewayRequest): ApiEvent {
  const { method, target, headers, body, caller } = request;
  const [path = '', query = ''] = target.split(/\?(.*)/s);
  for (const routeKey of routeKeys) {
    const pathParameters = match(routeKey, `${method} ${path}`);
    if (!pathParameters) continue;
    return {
      routeKey,
      headers,
      pathParameters,
      queryStringParameters: Object.fromEntries(new URLSearchParams(query)),
      body: body.toString('base64'),
      isBase64Encoded: true,
      requestContext: { requestId: randomUUID(), authorizer: { iam: { userArn: caller } } },
    };
  }
  throw new SlipwayError('not-found', `There is no route ${method} ${shorten(path, 200)}.`);
}

function match(routeKey: string, request: string): Record<string, string> | undefined {
  const expected = routeKey.split('/');
  const actual = request.split('/');
  if (expected.length !== actual.length) return undefined;
  const parameters: Record<string, string> = {};
  for (const [index, segment] of expected.entries()) {
    const given = actual[index] ?? '';
    if (segment.startsWith('{')) parameters[segment.slice(1, -1)] = decode(given);
    else if (segment !== given) return undefined;
  }
  return parameters;
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    throw new SlipwayError('invalid', 'The path has a broken percent escape.');
  }
}
