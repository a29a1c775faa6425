/** What the oracle judges: the vendor's truth and calls, the application's log, and what the public API took and showed. */
import type { FaultType } from '../../shared/model/faults.ts';
import type { ClusterTruth, OutsideAction } from '../../shared/model/simulator.ts';
import type { Cluster } from '../../shared/model/cluster.ts';
import type { Operation } from '../../shared/model/operation.ts';
import type { Rollout } from '../../shared/model/rollout.ts';
import type { Profile } from './world/kinds.ts';

/** What moves apart from the control plane. Both are empty for a kind that has one version. */
export interface Parts {
  /** By node group, the version of each node. */
  readonly kubelets: Record<string, string[]>;
  readonly addons: Record<string, string>;
}

/** Noted before and after everything that reaches the vendor, and whenever the API shows something new. */
export interface Truth extends Parts {
  readonly at: number;
  readonly count: number;
  readonly version: string | undefined;
  readonly condition: ClusterTruth['condition'] | 'absent';
  readonly isStopped: boolean;
  readonly issued: readonly string[];
  readonly belongings: number;
}

export interface VendorCall {
  readonly at: number;
  readonly call: string;
  /** Of a mutating call. */
  readonly body: any;
  readonly isMutating: boolean;
  readonly isRejected: boolean;
  readonly faults: readonly FaultType[];
  /** Whether the vendor itself replied, and truthfully. */
  readonly wasServed: boolean;
  readonly retryAfterSeconds: number;
  readonly before: Truth;
}

/** A line of the application's log: what a check asked for, and what it was told. */
export interface Probe {
  readonly at: number;
  /** A path, or a query. */
  readonly target: string;
  readonly verdict: 'pass' | 'fail' | 'unknown';
  readonly value: string;
  /** What the cluster really ran. */
  readonly version: string | undefined;
}

export interface ApiCall {
  /** When it was sent, and when its reply came. */
  readonly sentAt: number;
  readonly at: number;
  readonly caller: string;
  readonly method: string;
  readonly path: string;
  readonly document: unknown;
  readonly status: number;
  readonly body: any;
}

export interface ClusterHistory {
  readonly name: string;
  readonly profile: Profile;
  readonly truths: Truth[];
  readonly calls: VendorCall[];
  readonly probes: Probe[];
  readonly outside: { at: number; action: OutsideAction | 'delete' }[];
  /** What `GET /v1/clusters/NAME` showed after each write. */
  readonly views: { at: number; cluster: Cluster | undefined }[];
  /** Oldest first. */
  readonly operations: Operation[];
}

export interface History {
  readonly clusters: readonly ClusterHistory[];
  readonly requests: ApiCall[];
  readonly rollouts: Rollout[];
  /** What was still under way, or could not be done, long after the last fault. */
  readonly unfinished: string[];
  readonly secrets: Set<string>;
  /** Logs, events, states' payloads, the API's replies and the table's items. */
  readonly visible: string[];
}

/** A check yields a sentence for each violation. */
export type Check = (cluster: ClusterHistory, history: History) => Iterable<string>;

/** The documented limit on how far behind a vendor's responses may be. */
export const LAG_MS = 90_000;

export function spanOf({ createdAt, finishedAt }: Operation) {
  return { from: Date.parse(createdAt), to: finishedAt ? Date.parse(finishedAt) : Infinity };
}

export function during<Entry extends { at: number }>(operation: Operation, entries: readonly Entry[]) {
  const { from, to } = spanOf(operation);
  return entries.filter(({ at }) => from <= at && at <= to);
}

/** The calls by which an operation changed something. */
export function changesBy(operation: Operation, { calls, operations }: ClusterHistory) {
  // A stop or a start that passes a waiting change runs within that one's span.
  const { createdAt, resumedAt = createdAt } = operation;
  const passing = operations.filter((other) => createdAt < other.createdAt && other.createdAt < resumedAt);
  const theirs = new Set(passing.flatMap((other) => during(other, calls)));
  return during(operation, calls).filter(
    (call) => call.isMutating && call.wasServed && !call.isRejected && !theirs.has(call),
  );
}

export function truthsBetween({ truths }: ClusterHistory, from: number, to: number) {
  const first = truths.findLastIndex(({ at }) => at < from);
  return truths.slice(Math.max(first, 0)).filter(({ at }) => at <= to);
}

/** Whatever an honest poll that ended at this time may have found. */
export function truthsAsOf(cluster: ClusterHistory, instant: number) {
  const polledAt = cluster.calls.findLast(({ at }) => at <= instant)?.at ?? instant;
  return truthsBetween(cluster, polledAt - LAG_MS, instant);
}

/** The cluster as it was stored when the operation took the lock. Its lifecycle governs the operation. */
export function storedBefore(operation: Operation, { views }: ClusterHistory) {
  const index = views.findIndex(({ cluster }) => cluster?.operation === operation.id);
  return views[index - 1]?.cluster;
}

export function storedAfter(operation: Operation, { views }: ClusterHistory) {
  return views.find(({ cluster }) => cluster?.lastOperation === operation.id)?.cluster;
}

export function titleOf({ type, id }: Operation) {
  return `the ${type} ${id}`;
}
