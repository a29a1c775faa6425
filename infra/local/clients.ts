/** The real SDK clients, with a transport that calls into this process instead of the network. */
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { LambdaClient } from '@aws-sdk/client-lambda';
import { SFNClient } from '@aws-sdk/client-sfn';
import type { HttpRequest, HttpResponse } from '@smithy/types';
import { LOCAL_REGION } from './template.ts';

// The SDK is pinned to releases that support Node 20, so its notice about later ones is only noise.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

/** An error as an AWS service answers it. */
export class AwsError extends Error {
  readonly type: string;
  readonly statusCode: number;

  constructor(type: string, message: string, statusCode: number = 400) {
    super(message);
    this.type = type;
    this.statusCode = statusCode;
  }
}

/** Serves one of AWS's JSON protocols: an action's name and input in, its output out. */
export type JsonService = (action: string, input: unknown) => Promise<unknown>;

export interface LocalServices {
  readonly dynamodb: JsonService;
  readonly sfn: JsonService;
  readonly invoke: (functionName: string, event: unknown) => Promise<unknown>;
}

export interface Clients {
  readonly dynamodb: DynamoDBClient;
  readonly sfn: SFNClient;
  readonly lambda: LambdaClient;
}

export function createClients(services: LocalServices): Clients {
  const json = (service: JsonService) => (request: HttpRequest) =>
    service(request.headers['x-amz-target']?.split('.')[1] ?? '', bodyOf(request));
  const invoke = (request: HttpRequest): Promise<unknown> => {
    const result = services.invoke(decodeURIComponent(request.path.split('/')[3] ?? ''), bodyOf(request));
    if (request.headers['x-amz-invocation-type'] !== 'Event') return result;
    // The handler has logged its own failure, and nobody is waiting for the answer.
    result.catch(() => undefined);
    return Promise.resolve({});
  };
  const dynamodb = new DynamoDBClient({
    ...settings(json(services.dynamodb)),
    accountIdEndpointMode: 'disabled',
  });
  for (const name of UNREAD_MIDDLEWARE) dynamodb.middlewareStack.remove(name);
  return {
    dynamodb,
    sfn: new SFNClient(settings(json(services.sfn))),
    lambda: new LambdaClient(settings(invoke)),
  };
}

/** Nothing here reads what these add to a request, and the table gets some fifty for every create. */
const UNREAD_MIDDLEWARE = [
  'getUserAgentMiddleware',
  'loggerMiddleware',
  'contentLengthMiddleware',
  'hostHeaderMiddleware',
  'recursionDetectionMiddleware',
  'httpAuthSchemeMiddleware',
  'httpSigningMiddleware',
];

const FIXED = {
  region: LOCAL_REGION,
  endpoint: 'http://127.0.0.1',
  credentials: { accessKeyId: 'local', secretAccessKey: 'local' },
  defaultsMode: 'standard',
  retryMode: 'standard',
  maxAttempts: 3,
  cacheMiddleware: true,
  useFipsEndpoint: false,
  useDualstackEndpoint: false,
  // Nothing here checks a signature, and making one is a third of a call's cost.
  signer: { sign: (request: HttpRequest): Promise<HttpRequest> => Promise.resolve(request) },
} as const;

interface Transport {
  handle(request: HttpRequest): Promise<{ response: HttpResponse }>;
}

/** Everything is given, so that nothing is taken from the user's AWS configuration. */
function settings(
  serve: (request: HttpRequest) => Promise<unknown>,
): typeof FIXED & { requestHandler: Transport } {
  const handle: Transport['handle'] = async (request) => {
    try {
      return respond(200, await serve(request));
    } catch (error) {
      if (!(error instanceof AwsError)) throw error;
      return respond(error.statusCode, { __type: error.type, message: error.message });
    }
  };
  return { ...FIXED, requestHandler: { handle } };
}

const UTF8 = new TextDecoder();

function bodyOf({ body }: HttpRequest): unknown {
  return JSON.parse(typeof body === 'string' ? body : UTF8.decode(body as Uint8Array));
}

function respond(statusCode: number, body: unknown): { response: HttpResponse } {
  const headers = { 'content-type': 'application/x-amz-json-1.0' };
  return { response: { statusCode, headers, body: Buffer.from(JSON.stringify(body ?? {})) } };
}
