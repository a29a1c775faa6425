/** As much of node:http as drivers and simulators use, in memory. Sockets would deliver in an order of their own. */
import { EventEmitter } from 'node:events';
import { Readable } from 'node:stream';

export interface Reply {
  readonly statusCode: number;
  readonly headers: object;
  readonly body: string;
}

/** Decides when a request, such as `GET /api/clusters`, is delivered. No reply is a cut connection. */
export type Carrier = (call: string, deliver: () => Promise<Reply | undefined>) => Promise<Reply | undefined>;

export class Network {
  readonly #servers = new Map<string, EventEmitter>();
  readonly #carriers = new Map<string, Carrier>();

  /** Stands in for these members of node:http. */
  readonly http = {
    createServer: () => this.#createServer(),
    request: (url: URL | string, options, onReply) => this.#request(new URL(url), options, onReply),
  };

  route(endpoint: string, carrier: Carrier) {
    this.#carriers.set(new URL(endpoint).port, carrier);
  }

  #createServer() {
    const port = 40_000 + this.#servers.size;
    const server: EventEmitter = Object.assign(new EventEmitter(), {
      address: () => ({ port }),
      listen() {
        queueMicrotask(() => server.emit('listening'));
        return server;
      },
    });
    this.#servers.set(String(port), server);
    return server;
  }

  #request(url: URL, { method, headers }, onReply: (incoming: Readable) => void) {
    const outgoing = new EventEmitter();
    const destroy = (error: Error) => outgoing.emit('error', error);
    const end = async (body = '') => {
      const carry = this.#carriers.get(url.port)!;
      const request = {
        method,
        url: url.pathname + url.search,
        headers: lowerCased({ host: url.host, ...headers }),
      };
      const reply = await carry(`${method} ${url.pathname}`, () => this.#deliver(url.port, request, body));
      if (reply) onReply(Object.assign(streamOf(reply.body), reply));
      else destroy(Object.assign(new Error('socket hang up'), { code: 'ECONNRESET' }));
      outgoing.emit('close');
    };
    return Object.assign(outgoing, { destroy, end });
  }

  #deliver(port: string, request: object, body: string) {
    return new Promise<Reply | undefined>((resolve) => {
      let head: Omit<Reply, 'body'>;
      this.#servers.get(port)!.emit('request', Object.assign(streamOf(body), request), {
        writeHead: (statusCode: number, headers: object) =>
          (head = { statusCode, headers: lowerCased(headers) }),
        end: (text = '') => resolve({ ...head, body: text }),
        destroy: () => resolve(undefined),
      });
    });
  }
}

function streamOf(text: string) {
  return Readable.from([Buffer.from(text)]);
}

function lowerCased(headers: object = {}) {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
}
