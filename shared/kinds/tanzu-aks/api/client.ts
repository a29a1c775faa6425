/** The API's calls. A change throws `NotFound` for the vendor's not-found, and a read of one object returns undefined. */
import * as z from 'zod';
import { TransientError, unreadable } from '../../../sdk/core.ts';
import { ifFound, NotFound, Refusal } from '../../../sdk/rejections.ts';
import { VENDOR, type Caller } from '../types.ts';
import { clusterSchema, kubeconfigSchema, listedClusterSchema, poolSchema } from './schemas.ts';
import type { KubeconfigResponse, ListedCluster, Place, WireCluster, WirePool } from './schemas.ts';
import { call } from './transport.ts';

const CLUSTERS = 'aksclusters';

type Query = Record<string, string>;
type PageSchema<Item> = z.ZodType<{ items: Item[]; total: number }>;

const oneCluster = z.object({ aksCluster: clusterSchema });
const onePool = z.object({ nodepool: poolSchema });
const clusterPage = pageOf('aksClusters', listedClusterSchema);
const poolPage = pageOf('nodepools', poolSchema);
/** The response to a change holds its subject. Any other 200 may be a proxy's. */
const acceptedCluster = z.object({ aksCluster: z.object({}) });
const acceptedPool = z.object({ nodepool: z.object({}) });

export async function servesAks(caller: Caller): Promise<boolean> {
  return (await find(caller, [CLUSTERS], { 'pagination.size': '1' }, clusterPage)) !== undefined;
}

export async function cluster(caller: Caller, place: Place): Promise<WireCluster | undefined> {
  return (await find(caller, [CLUSTERS, place.name], scope('fullName', place), oneCluster))?.aksCluster;
}

/** All of them, or those with this uid. That is the API's only way to ask for one, and an empty list is its not-found. */
export async function clusters(caller: Caller, id?: string): Promise<ListedCluster[]> {
  const query: Query =
    id === undefined ? { includeTotalCount: 'true' } : { query: `uid=${JSON.stringify(id)}` };
  const listed = await ifFound(list(caller, [CLUSTERS], query, clusterPage, ({ meta }) => meta.uid));
  if (listed) return listed.filter(({ meta }) => id === undefined || meta.uid === id);
  // The route is missing, which says nothing about any cluster.
  throw unreadable(
    `${caller.connection.endpoint} has no API for AKS clusters. Check the connection's endpoint.`,
  );
}

/** Returns the new cluster's id. */
export async function createCluster(caller: Caller, aksCluster: object): Promise<string> {
  const request = { method: 'POST', path: [CLUSTERS], body: { aksCluster } } as const;
  const created = z.object({ aksCluster: clusterSchema.pick({ meta: true }) });
  const response = await call(caller, request, created).catch((error: unknown) => {
    // What is missing is something that the spec names, such as its credential.
    throw error instanceof NotFound ? new Refusal(error.message, error) : error;
  });
  return response.aksCluster.meta.uid;
}

export function updateCluster(caller: Caller, place: Place, aksCluster: object): Promise<object> {
  return call(caller, { method: 'PUT', path: [CLUSTERS, place.name], body: { aksCluster } }, acceptedCluster);
}

/** Never forced: for other kinds of cluster that only detaches, and leaves the machines running. */
export function deleteCluster(caller: Caller, place: Place): Promise<object> {
  const query = { ...scope('fullName', place), force: 'false' };
  return call(caller, { method: 'DELETE', path: [CLUSTERS, place.name], query }, z.object({}));
}

export function pools(caller: Caller, place: Place): Promise<WirePool[] | undefined> {
  const query = scope('searchScope', place);
  return ifFound(list(caller, poolPath(place), query, poolPage, ({ fullName }) => fullName.name));
}

export async function pool(caller: Caller, place: Place, name: string): Promise<WirePool | undefined> {
  return (await find(caller, poolPath(place, name), scope('fullName', place), onePool))?.nodepool;
}

export function createPool(caller: Caller, place: Place, nodepool: object): Promise<object> {
  return call(caller, { method: 'POST', path: poolPath(place), body: { nodepool } }, acceptedPool);
}

export function updatePool(caller: Caller, place: Place, name: string, nodepool: object): Promise<object> {
  return call(caller, { method: 'PUT', path: poolPath(place, name), body: { nodepool } }, acceptedPool);
}

export function deletePool(caller: Caller, place: Place, name: string): Promise<object> {
  const query = scope('fullName', place);
  return call(caller, { method: 'DELETE', path: poolPath(place, name), query }, z.object({}));
}

/** Empty while the cluster's agent has yet to register. */
export async function kubeconfig(caller: Caller, { spec }: WireCluster): Promise<KubeconfigResponse> {
  if (!spec.agentName) return {};
  const query = {
    cli: 'TANZU_CLI',
    'full_name.managementClusterName': 'aks',
    'full_name.provisionerName': 'aks',
  };
  return (await find(caller, ['clusters', spec.agentName, 'kubeconfig'], query, kubeconfigSchema)) ?? {};
}

function find<T>(caller: Caller, path: string[], query: Query, schema: z.ZodType<T>): Promise<T | undefined> {
  return ifFound(call(caller, { method: 'GET', path, query }, schema));
}

async function list<Item>(
  caller: Caller,
  path: string[],
  filter: Query,
  page: PageSchema<Item>,
  keyOf: (item: Item) => string,
): Promise<Item[]> {
  const found = new Map<string, Item>();
  let expected = 0;
  for (;;) {
    const offset = found.size;
    const query = { ...filter, 'pagination.offset': offset > 0 ? String(offset) : undefined };
    const { items, total } = await call(caller, { method: 'GET', path, query }, page);
    for (const item of items) found.set(keyOf(item), item);
    // A total that shrinks between pages means that an item has slipped past the offset.
    expected = Math.max(expected, total);
    if (found.size >= expected) return [...found.values()];
    if (found.size === offset)
      throw new TransientError(`${VENDOR} listed only ${found.size} of ${expected} ${path.at(-1)}.`);
  }
}

/** Protobuf leaves out an empty list and a zero, so `{}` is a page. An object with only other members is not. */
function pageOf<Item>(member: string, item: z.ZodType<Item>): PageSchema<Item> {
  return z
    .record(z.string(), z.unknown())
    .refine(
      (body) => Object.keys(body).length === 0 || member in body || 'totalCount' in body,
      'is not a list',
    )
    .transform((body): unknown => ({ items: body[member] ?? [], total: body.totalCount }))
    .pipe(z.object({ items: z.array(item), total: z.coerce.number().catch(0) }));
}

function poolPath({ name }: Place, ...rest: string[]): string[] {
  return [CLUSTERS, name, 'nodepools', ...rest];
}

function scope(prefix: string, place: Place): Query {
  return {
    [`${prefix}.credentialName`]: place.credentialName,
    [`${prefix}.subscriptionId`]: place.subscriptionId,
    [`${prefix}.resourceGroupName`]: place.resourceGroupName,
  };
}
