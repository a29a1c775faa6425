/** How an operation of the EKS API is declared, and what the operations share. */
import { parse } from './errors.ts';
import type { Region } from './region.ts';
import { paging } from './requests.ts';
import type { Caller } from './signature.ts';
import type { ClusterState } from './state.ts';

export interface ApiCall {
  readonly region: Region;
  readonly action: string;
  readonly caller: Caller;
  /** The members of the path, the query and the body together. */
  readonly input: Record<string, unknown>;
}

/** The route's placeholders are named after the members that they hold. */
export type Operation = { readonly route: string } & (
  | { readonly scope: 'account'; readonly run: (call: ApiCall) => object }
  | { readonly scope: 'create'; readonly run: (call: ApiCall) => ClusterState }
  | {
      readonly scope: 'read' | 'refresh' | 'write';
      readonly run: (state: ClusterState, call: ApiCall) => object;
    }
);

/** By action name. */
export type Operations = Readonly<Record<string, Operation>>;

/** `run` is given what callers are shown, which may be stale. */
export function read(route: string, run: (state: ClusterState, call: ApiCall) => object): Operation {
  return { route, scope: 'read', run };
}

/** `run` changes a copy of the actual state, which is stored unless it throws. */
export function write(route: string, run: (state: ClusterState, call: ApiCall) => object): Operation {
  return { route, scope: 'write', run };
}

export function page(call: ApiCall, member: string, items: readonly unknown[]): object {
  const { maxResults = 100, nextToken = 'page-0' } = parse(paging, call.input);
  const start = Number(nextToken.slice('page-'.length));
  const end = start + Math.min(maxResults, call.region.settings.pageSize);
  return { [member]: items.slice(start, end), nextToken: end < items.length ? `page-${end}` : undefined };
}

/** A filter that is absent or empty lets everything through. */
export function passes(filter: unknown, value: string): boolean {
  const allowed = [filter ?? []].flat();
  return allowed.length === 0 || allowed.includes(value);
}

export function withoutUndefined<T extends object>(object: T): T {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as T;
}
