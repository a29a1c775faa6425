import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import * as z from 'zod';
import type { ApiResponse } from '../../functions/api/response.ts';
import type { Cluster } from '../../shared/model/cluster.ts';
import { errorCodeSchema, SlipwayError, type ErrorDetails } from '../../shared/model/errors.ts';
import type { Operation } from '../../shared/model/operation.ts';
import type { Plan, Preview } from '../../shared/model/plan.ts';
import type { LocalStack } from '../local/stack.ts';

/** A manifest as a user writes it, without its defaults. */
export interface ManifestInput {
  readonly name: string;
  readonly [field: string]: unknown;
}

export type QueryParameters = Readonly<Record<string, string | number | boolean>>;

export interface JsonResponse {
  readonly status: number;
  readonly headers: ApiResponse['headers'];
  readonly body: unknown;
}

const problemSchema = z.object({ code: errorCodeSchema, detail: z.string() });

/** What a user does through the API. The verbs return once their operation has ended, whatever its outcome. */
export abstract class TestClient {
  stack!: LocalStack;

  /** Returns the operation once it is no longer running. */
  abstract finished(operation: { readonly id: string }): Promise<Operation>;

  /** One request. `body` is sent as JSON unless it is a Buffer. */
  async request(
    method: string,
    target: string,
    body?: unknown,
    headers: Record<string, string> = {},
    caller: string = 'tester',
  ): Promise<JsonResponse> {
    const bytes = Buffer.isBuffer(body) ? body : Buffer.from(body === undefined ? '' : JSON.stringify(body));
    const response = await this.stack.request({ method, target, headers, body: bytes, caller });
    return { status: response.statusCode, headers: response.headers, body: JSON.parse(response.body) };
  }

  /** A request to a path below `/v1/`. Returns the response's body, or throws its problem. */
  async call<Body = unknown>(
    method: string,
    path: string,
    body?: unknown,
    query: QueryParameters = {},
  ): Promise<Body> {
    const search = new URLSearchParams(
      Object.entries(query).map(([name, value]): [string, string] => [name, String(value)]),
    );
    const response = await this.request(method, `/v1/${path}?${search.toString()}`, body);
    if (response.status < 400) return response.body as Body;
    const { code, detail } = problemSchema.parse(response.body);
    throw new SlipwayError(code, detail, response.body as ErrorDetails);
  }

  setConnection(name: string, connection: object, query?: QueryParameters): Promise<unknown> {
    return this.call('PUT', `connections/${name}`, connection, query);
  }

  get(name: string): Promise<Cluster> {
    return this.call('GET', `clusters/${name}`);
  }

  async history(name: string): Promise<Operation[]> {
    return (await this.call<{ items: Operation[] }>('GET', `clusters/${name}/operations`)).items;
  }

  async plan(manifest: ManifestInput, query?: QueryParameters): Promise<Plan> {
    const { plan } = await this.#preview(`clusters/${manifest.name}/plan`, manifest, query);
    if (!plan) throw new Error('The preview ended without a plan.');
    return plan;
  }

  /** Checks the cluster now, as `slipway drift NAME` does, and returns it. */
  async check(name: string): Promise<Cluster> {
    await this.#preview(`clusters/${name}/drift`);
    return this.get(name);
  }

  /** Starts an apply and leaves it running. */
  submit(manifest: ManifestInput, query?: QueryParameters): Promise<Operation> {
    return this.call('PUT', `clusters/${manifest.name}`, manifest, query);
  }

  async apply(manifest: ManifestInput, query?: QueryParameters): Promise<Operation> {
    return this.finished(await this.submit(manifest, query));
  }

  async import(manifest: ManifestInput, id: string): Promise<Operation> {
    return this.finished(await this.call('POST', `clusters/${manifest.name}/import`, manifest, { id }));
  }

  /** A verb that takes a cluster's name, such as `delete`, `retry` or `forget`. */
  async run(verb: string, name: string, query?: QueryParameters): Promise<Operation> {
    const [method, path] = verb === 'delete' ? ['DELETE', name] : ['POST', `${name}/${verb}`];
    return this.finished(await this.call(method, `clusters/${path}`, undefined, query));
  }

  async #preview(path: string, body?: unknown, query?: QueryParameters): Promise<Preview> {
    let preview = await this.call<Preview>('POST', path, body, query);
    while (preview.status === 'pending') {
      await yieldToEventLoop();
      preview = await this.call('GET', `plans/${preview.id}`);
    }
    const { status, errorCode = 'internal', error = 'The preview failed.' } = preview;
    if (status === 'failed') throw new SlipwayError(errorCode, error);
    return preview;
  }
}
