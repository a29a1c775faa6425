import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { onTestFinished } from 'vitest';
import type { Cluster } from '../../shared/model/cluster.ts';
import { STATUS_OF_ERROR, type ErrorCode, type ErrorDetails } from '../../shared/model/errors.ts';
import { lifecycleSchema } from '../../shared/model/lifecycle.ts';
import type { Operation } from '../../shared/model/operation.ts';
import type { Plan } from '../../shared/model/plan.ts';

export function aCluster(overrides: Partial<Cluster> = {}): Cluster {
  return {
    name: 'features',
    kind: 'hopsworks',
    status: 'ready',
    health: { status: 'healthy' },
    connection: 'c',
    labels: {},
    spec: {},
    lifecycle: lifecycleSchema.parse({}),
    outputs: { url: 'https://features.example' },
    version: '3.7.0',
    scheduled: [],
    generation: 1,
    updatedAt: '2026-01-01T00:00:00.000Z',
    ...overrides,
  };
}

export function anOperation(overrides: Partial<Operation> = {}): Operation {
  return {
    id: 'op-1',
    cluster: 'features',
    type: 'upgrade',
    status: 'running',
    requestedBy: 'author',
    createdAt: '2026-01-01T00:00:00.000Z',
    changes: [],
    steps: [],
    ...overrides,
  };
}

export function aPlan(overrides: Partial<Plan> = {}): Plan {
  const empty = { steps: [], changes: [], notes: [] };
  return {
    name: 'features',
    kind: 'hopsworks',
    type: 'update',
    generation: 4,
    digest: 'abc',
    ...empty,
    ...overrides,
  };
}

export function problem(code: ErrorCode, detail: string, details?: ErrorDetails): Reply {
  const status = STATUS_OF_ERROR[code];
  return { status, body: { type: 'about:blank', title: code, status, detail, code, ...details } };
}

export interface Received {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: string;
}

type Reply = { status?: number; headers?: Record<string, string>; body: unknown } | 'hang up';

/** A server on loopback that sends the replies that `respond` returns, for one test. */
export async function mockApi(respond: (request: Received, index: number) => Reply) {
  const requests: Received[] = [];
  const server = createServer((request, response) => {
    let body = '';
    request.on('data', (chunk) => (body += chunk));
    request.on('end', () => {
      const received = { method: request.method!, url: request.url!, headers: request.headers, body };
      const reply = respond(received, requests.push(received) - 1);
      if (reply === 'hang up') request.socket.destroy();
      else response.writeHead(reply.status ?? 200, reply.headers).end(JSON.stringify(reply.body));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}

/** An address on loopback that was ours a moment ago, and where nothing listens now. */
export async function closedAddress() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return `http://127.0.0.1:${port}`;
}
