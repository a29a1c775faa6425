/** What every simulated HTTP API shares: a loopback port, routing, the call log and the transport's faults. */
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { messageOf, tryOrUndefined } from '../../model/errors.ts';
import type { Faults } from '../../model/faults.ts';
import type { Call, Simulator } from '../../model/simulator.ts';
import { listen } from './listen.ts';
import { durably, writesEnded } from './record-files.ts';

export interface VendorRequest {
  readonly method: string;
  readonly path: string;
  readonly query: URLSearchParams;
  readonly headers: http.IncomingHttpHeaders;
  /** Parsed if it is JSON, and the bare text if it is not. */
  readonly body: unknown;
}

export interface Reply {
  readonly status: number;
  readonly headers?: Record<string, string>;
  /** A string is sent as plain text, and anything else as JSON. */
  readonly body: unknown;
}

/** Thrown by a route to reject a request. It must come before any effect. */
export class Rejection extends Error {
  readonly reply: Reply;

  constructor(reply: Reply) {
    super(`Rejected with HTTP ${reply.status}`);
    this.reply = reply;
  }
}

/** Takes the values of the route's `:placeholders`, in order. It is synchronous, so calls never interleave. */
export type Handler = (request: VendorRequest, ...placeholders: string[]) => Reply;

/** By method and path, such as `GET /api/clusters/:id`. The first match wins. */
export type Routes = Readonly<Record<string, Handler>>;

export interface HttpVendorOptions {
  readonly faults: Faults;
  readonly routes: Routes;
  /** Runs before any route, and throws a `Rejection` for missing credentials or headers. */
  readonly admit?: (request: VendorRequest) => void;
  /** An error in the vendor's own shape. */
  readonly errorReply: (status: number, message: string) => Reply;
  /**
   * By default, every method but GET is mutating. Return false for a login, which also keeps its body out of the log.
   */
  readonly isMutating?: (request: VendorRequest) => boolean;
  readonly tls?: https.ServerOptions;
  /** Where to note the port, for an endpoint that has to outlive a restart. */
  readonly folder?: string;
}

/** The part of a `Simulator` that is the same for every HTTP API. Spread it into yours. */
export interface HttpVendor extends Pick<Simulator, 'faults' | 'calls'> {
  readonly endpoint: string;
  readonly close: () => Promise<void>;
}

const CALLS_KEPT = 5000;

export async function startHttpVendor(options: HttpVendorOptions): Promise<HttpVendor> {
  const calls: Call[] = [];

  /** Returns undefined if the reply is to be dropped. */
  function handle(request: VendorRequest): Reply | undefined {
    const mutating = options.isMutating?.(request) ?? request.method !== 'GET';
    const outage = injectedOutage(options);
    const { reply, rejected } = outage ? { reply: outage, rejected: false } : dispatch(request, options);

    const body = mutating ? request.body : undefined;
    calls.push({ summary: `${request.method} ${request.path}`, mutating, body, rejected });
    if (calls.length > CALLS_KEPT) calls.shift();

    const tookEffect = mutating && !outage && !rejected;
    return tookEffect && options.faults.take('drop-reply') ? undefined : reply;
  }

  async function serve(incoming: http.IncomingMessage, outgoing: http.ServerResponse): Promise<void> {
    const request = await readRequest(incoming);
    const reply = await durably(() => handle(request));
    if (reply) writeReply(outgoing, reply);
    else outgoing.destroy();
  }

  const server = options.tls ? https.createServer(options.tls) : http.createServer();
  server.on('request', (incoming: http.IncomingMessage, outgoing: http.ServerResponse) => {
    serve(incoming, outgoing).catch((error: unknown) =>
      writeReply(outgoing, { status: 500, body: `The simulator failed: ${messageOf(error)}` }),
    );
  });
  // Closing an idle socket can race with its reuse, which would lose a reply when no such fault is armed.
  server.keepAliveTimeout = 0;
  const port = await listen(server, options.folder);

  return {
    endpoint: `${options.tls ? 'https' : 'http'}://127.0.0.1:${port}`,
    faults: options.faults,
    calls,
    async close(): Promise<void> {
      await new Promise((resolve) => server.close(resolve).closeAllConnections());
      await writesEnded();
    },
  };
}

/** The same routes, each behind `wrap`: for a rate limit, or a check that they all make. */
export function wrapRoutes(routes: Routes, wrap: (handle: Handler) => Handler): Routes {
  return Object.fromEntries(Object.entries(routes).map(([route, handle]) => [route, wrap(handle)]));
}

/** Except for the 401, these come from a proxy in front of the API, so they are not in the vendor's error format. */
function injectedOutage({ faults, errorReply }: HttpVendorOptions): Reply | undefined {
  const throttle = faults.take('throttle');
  if (throttle) {
    return { status: 429, headers: { 'retry-after': String(throttle.seconds) }, body: 'Too Many Requests' };
  }
  if (faults.take('unavailable')) return { status: 503, body: 'Service Unavailable' };
  const page = faults.take('foreign-page');
  if (page) {
    const body = '<!doctype html><html><title>Gateway</title><body><h1>Please try again</h1></body></html>';
    return { status: page.status ?? 200, headers: { 'content-type': 'text/html' }, body };
  }
  if (faults.take('empty-reply')) return { status: 200, body: '' };
  return faults.take('unauthorized') && errorReply(401, 'The credentials are not valid.');
}

function dispatch(
  request: VendorRequest,
  { routes, admit, errorReply }: HttpVendorOptions,
): { reply: Reply; rejected: boolean } {
  const call = `${request.method} ${request.path}`;
  try {
    admit?.(request);
    for (const [route, handle] of Object.entries(routes)) {
      const placeholders = match(route, call);
      if (placeholders) return { reply: handle(request, ...placeholders), rejected: false };
    }
    return { reply: errorReply(404, `There is no route ${call}.`), rejected: true };
  } catch (error) {
    if (error instanceof Rejection) return { reply: error.reply, rejected: true };
    throw error;
  }
}

/** The values of the route's placeholders, or undefined if the call is not for this route. */
function match(route: string, call: string): string[] | undefined {
  const expected = route.split('/');
  const actual = call.split('/');
  const fits =
    expected.length === actual.length &&
    expected.every((segment, index) => segment.startsWith(':') || segment === actual[index]);
  if (!fits) return undefined;
  return actual.filter((_, index) => expected[index]?.startsWith(':')).map(decodeURIComponent);
}

async function readRequest(incoming: http.IncomingMessage): Promise<VendorRequest> {
  const url = new URL(incoming.url ?? '/', 'http://127.0.0.1');
  const body = await text(incoming);
  const json = tryOrUndefined((): unknown => JSON.parse(body));
  return {
    method: incoming.method ?? 'GET',
    path: url.pathname,
    query: url.searchParams,
    headers: incoming.headers,
    body: json === undefined ? body || undefined : json,
  };
}

function writeReply(outgoing: http.ServerResponse, { status, headers, body }: Reply): void {
  const isText = typeof body === 'string';
  outgoing.writeHead(status, { 'content-type': isText ? 'text/plain' : 'application/json', ...headers });
  outgoing.end(isText ? body : JSON.stringify(body));
}
