/** The real SDK clients, with a transport that calls into this process instead of the network. */
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { LambdaClient } from '@aws-sdk/client-lambda';
import { SFNClient } from '@aws-sdk/client-sfn';
import type { HttpRequest, HttpResponse, InitializeMiddleware } from '@smithy/types';
import { isRecord } from '../../shared/model/json.ts';
import { LOCAL_REGION } from './template.ts';

// The SDK is pinned to releases that support Node 20, so its notice about later ones is only noise.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

/** An error as an AWS service returns it. Its name is the one that the SDK would give it. */
export class AwsError extends Error {
  readonly type: string;
  readonly statusCode: number;

  constructor(type: string, message: string, statusCode: number = 400) {
    super(message);
    this.name = type.split('#').at(-1) ?? type;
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

/**
 * With `isDirect`, a command's input goes straight to the service, which saves a fifth of the service's time.
 * Without it the SDK serializes and retries as it does on AWS, which is what tests of failing calls need.
 */
export function createClients(services: LocalServices, { isDirect }: { isDirect: boolean }): Clients {
  const json = (service: JsonService) => (request: HttpRequest) =>
    service(request.headers['x-amz-target']?.split('.')[1] ?? '', bodyOf(request));
  const invoke = (request: HttpRequest): Promise<unknown> => {
    const result = services.invoke(decodeURIComponent(request.path.split('/')[3] ?? ''), bodyOf(request));
    if (request.headers['x-amz-invocation-type'] !== 'Event') return result;
    // The handler has logged its own failure, and nobody is waiting for the result.
    result.catch(() => undefined);
    return Promise.resolve({});
  };
  const dynamodb = new DynamoDBClient(settings(json(services.dynamodb)));
  for (const name of UNREAD_MIDDLEWARE) dynamodb.middlewareStack.remove(name);
  const sfn = new SFNClient(settings(json(services.sfn)));
  if (isDirect) {
    dynamodb.middlewareStack.add(callDirectly(withBinaryAsText(services.dynamodb)), OUTERMOST);
    sfn.middlewareStack.add(callDirectly(services.sfn), OUTERMOST);
  }
  return { dynamodb, sfn, lambda: new LambdaClient(settings(invoke)) };
}

const OUTERMOST = { step: 'initialize', priority: 'high' } as const;

/** A middleware that returns the service's output, and so skips all the others. */
function callDirectly<Output extends object>(service: JsonService): InitializeMiddleware<object, Output> {
  return (_next, { commandName = '' }) =>
    async ({ input }) => {
      const output = await service(commandName.replace(/Command$/, ''), input);
      return { output: (output ?? {}) as Output, response: undefined };
    };
}

/** The one thing that DynamoDB's wire format changes: a binary attribute travels as base64. */
function withBinaryAsText(service: JsonService): JsonService {
  return async (action, input) => {
    swapBinaryAndText(input);
    const output = await service(action, input);
    swapBinaryAndText(output);
    return output;
  };
}

function swapBinaryAndText(value: unknown): void {
  if (Array.isArray(value)) value.forEach(swapBinaryAndText);
  else if (!isRecord(value)) return;
  else if (value.B instanceof Uint8Array) value.B = Buffer.from(value.B).toString('base64');
  else if (typeof value.B === 'string') value.B = new Uint8Array(Buffer.from(value.B, 'base64'));
  else for (const key in value) swapBinaryAndText(value[key]);
}

/** Nothing here reads what these add to a request, and the table gets dozens for every create. */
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
  accountIdEndpointMode: 'disabled',
  // Nothing here checks a signature, and making one is a third of a call's cost.
  signer: { sign: (request: HttpRequest): Promise<HttpRequest> => Promise.resolve(request) },
} as const;

type Handle = (request: HttpRequest) => Promise<{ response: HttpResponse }>;
type Settings = typeof FIXED & { requestHandler: { handle: Handle } };

/** Everything is given, so that nothing is taken from the user's AWS configuration. */
function settings(serve: (request: HttpRequest) => Promise<unknown>): Settings {
  const handle: Handle = async (request) => {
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
