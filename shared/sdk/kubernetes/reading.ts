/** Reading through a `KubernetesApi`. Whatever is not a complete result throws, so it is never taken for an empty one. */
import * as z from 'zod';
import { TransientError, unreadable } from '../../model/errors.ts';
import type { KubernetesApi, KubernetesRequest, KubernetesResponse } from '../../model/kubernetes.ts';
import { excerpt, jsonOf, parseResponse } from '../http.ts';
import { nullableList } from '../response-fields.ts';

const PAGE_SIZE = 500;
const RESTARTS = 2;

const statusSchema = z.object({ kind: z.literal('Status'), message: z.string() });

/** The API responded with something other than success. */
export class KubernetesRefusal extends TransientError {
  readonly status: number;
  /** The body was Kubernetes's own, and not that of something in front of it. */
  readonly isOwn: boolean;
  /** The server has no such resource. For an API group that it lacks altogether, it says so in plain text. */
  readonly isNotServed: boolean;

  constructor({ path }: KubernetesRequest, response: KubernetesResponse) {
    const own = statusSchema.safeParse(jsonOf(response)).data?.message;
    const said = own ?? excerpt(response);
    super(`Kubernetes responded with HTTP ${response.status} to GET /${path.join('/')}: ${said}`, {
      reply: 'unreadable',
    });
    this.status = response.status;
    this.isOwn = own !== undefined;
    this.isNotServed =
      response.status === 404 && (this.isOwn || response.text.trim() === '404 page not found');
  }
}

export async function readText(api: KubernetesApi, request: KubernetesRequest): Promise<string> {
  const response = await api.read(request);
  if (response.status !== 200) throw new KubernetesRefusal(request, response);
  return response.text;
}

export async function readJson<T>(
  api: KubernetesApi,
  request: KubernetesRequest,
  schema: z.ZodType<T>,
): Promise<T> {
  const body = jsonOf({ text: await readText(api, request) });
  return parseResponse(schema, body, `The response of Kubernetes to GET /${request.path.join('/')}`);
}

/** Every item of a list, a page at a time. Only what `item` keeps of each stays in memory. */
export async function listAll<T>(
  api: KubernetesApi,
  request: KubernetesRequest,
  item: z.ZodType<T>,
  pageSize: number = PAGE_SIZE,
): Promise<T[]> {
  const metadata = z.object({ continue: z.string().optional() });
  const pageSchema = z.object({ metadata, items: nullableList(item) });
  let items: T[] = [];
  let token: string | undefined;
  for (let restarts = 0; ;) {
    const query = { ...request.query, limit: String(pageSize), continue: token };
    try {
      const page = await readJson(api, { ...request, query }, pageSchema);
      for (const each of page.items) items.push(each);
      if (!page.metadata.continue) return items;
      if (page.metadata.continue === token) throw unreadable('Kubernetes returned the same page twice.');
      token = page.metadata.continue;
    } catch (error) {
      // The snapshot that the pages came from has expired.
      const hasExpired = error instanceof KubernetesRefusal && error.status === 410;
      if (!hasExpired || (restarts += 1) > RESTARTS) throw error;
      [items, token] = [[], undefined];
    }
  }
}
