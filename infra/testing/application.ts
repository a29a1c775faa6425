/** An application on loopback, for `http` and `prometheus` checks to call. */
import { createServer, type IncomingHttpHeaders, type OutgoingHttpHeaders } from 'node:http';
import { onTestFinished } from 'vitest';
import { listen } from '../../shared/sdk/simulator/listen.ts';

export interface AppRequest {
  /** The path and the query. */
  readonly url: string;
  readonly headers: IncomingHttpHeaders;
}

export interface AppResponse {
  readonly status: number;
  readonly headers?: OutgoingHttpHeaders;
  readonly body?: string | Buffer;
}

/** Returns its origin. It is closed when the test ends. */
export async function startApplication(respond: (request: AppRequest) => AppResponse): Promise<string> {
  const server = createServer(({ url = '', headers }, response) => {
    const reply = respond({ url, headers });
    response.writeHead(reply.status, reply.headers).end(reply.body);
  });
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return `http://127.0.0.1:${await listen(server)}`;
}
