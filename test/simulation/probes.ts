/** Which checks bind an operation, and what the application's log says of them. */
import { isDeepStrictEqual } from 'node:util';
import { secondsOf } from '../../shared/model/fields.ts';
import type { Operation } from '../../shared/model/operation.ts';
import { storedAfter, storedBefore, type ClusterHistory, type History, type Probe } from './history.ts';
import { within, type Span } from './hops.ts';

export interface Binding {
  readonly name: string;
  readonly target: string;
  readonly limit: number;
  readonly intervalMs: number;
  /** The operation's own manifest drops or weakens it. */
  readonly isOnlyStored: boolean;
}

/** The stored checks and the new ones, without those that were waived. */
export function bindingChecks(operation: Operation, history: ClusterHistory, run: History): Binding[] {
  const { waive = [] } = operation.flags ?? {};
  const stored = checksIn(storedBefore(operation, history));
  const manifest = manifestOf(operation, history, run);
  const wanted = checksIn(manifest);
  const kept = stored.flatMap((check) => {
    const namesake = wanted.find(({ name }) => name === check.name);
    if (isDeepStrictEqual(namesake, check)) return [];
    // Without the manifest, there is no telling which of its two names a stored check goes by.
    if (!manifest && waive.includes(`${check.name}@stored`)) return [];
    const name = namesake ? `${check.name}@stored` : check.name;
    return { ...check, name, isOnlyStored: manifest !== undefined };
  });
  return [...wanted, ...kept].filter(({ name }) => !waive.includes(name));
}

/** Every check that any of the cluster's manifests had. */
export function knownChecks({ name, views }: ClusterHistory, { requests }: History) {
  const sent = requests.filter(({ path }) => path.split('?')[0] === `clusters/${name}`);
  const all = [...views.map(({ cluster }) => cluster), ...sent.map(({ document }) => document)];
  return [...new Map(all.flatMap(checksIn).map((check) => [check.target, check])).values()];
}

export function probesOf({ target }: Binding, { probes }: ClusterHistory, span: Span) {
  return within(span, probes).filter((probe) => probe.target === target);
}

export function hasReachedLimit(check: Binding, history: ClusterHistory, span: Span) {
  return probesOf(check, history, span).filter(({ verdict }) => verdict === 'fail').length >= check.limit;
}

/** What an operation heard last. The log does not tell its requests from those of a rollout that is soaking. */
export function lastHeard(check: Binding, history: ClusterHistory, run: History, span: Span): Probe[] {
  const probes = probesOf(check, history, span);
  const isOwn = ({ at }: Probe) => !maySoak(history, run, at);
  return probes.slice(Math.max(0, probes.findLastIndex(isOwn)));
}

/** The time from each probe that matches to the next, as far as one probe can speak for it. */
export function timeSeen(check: Binding, probes: Probe[], matches: (probe: Probe) => boolean) {
  return probes.reduce((sum, probe, index) => {
    const gap = (probes[index + 1]?.at ?? probe.at) - probe.at;
    return matches(probe) ? sum + Math.min(gap, check.intervalMs + 60_000) : sum;
  }, 0);
}

function maySoak({ operations }: ClusterHistory, { rollouts }: History, at: number) {
  return rollouts.some(
    ({ id, finishedAt }) =>
      (!finishedAt || at <= Date.parse(finishedAt)) &&
      operations.some(
        (each) =>
          each.requestedBy === `rollout:${id}` &&
          each.status === 'succeeded' &&
          Date.parse(each.finishedAt!) <= at,
      ),
  );
}

/** Returns undefined if the reply that named the operation was lost, and the manifest was never stored. */
export function manifestOf(operation: Operation, history: ClusterHistory, run: History) {
  const { id, type, status, requestedBy, continues } = operation;
  if (type === 'rollback') return undefined;
  if (status === 'succeeded') return storedAfter(operation, history);
  if (/^(rollout|schedule):/.test(requestedBy)) return storedBefore(operation, history);
  const earlier = upgradeBehind(continues, history);
  if (earlier?.type === 'upgrade' && earlier.status !== 'succeeded') return manifestOf(earlier, history, run);
  return run.requests.find(({ method, body }) => method === 'PUT' && body.id === id)?.document;
}

/** A retry after a rollback that failed takes up the upgrade that the rollback was to undo. */
function upgradeBehind(id: string | undefined, { operations }: ClusterHistory) {
  const continued = operations.find((each) => each.id === id);
  if (continued?.type !== 'rollback') return continued;
  return operations
    .filter(({ type, status }) => type === 'upgrade' && status === 'needs-attention')
    .filter(({ createdAt }) => createdAt < continued.createdAt)
    .toSorted((a, b) => a.createdAt.localeCompare(b.createdAt))
    .at(-1);
}

function checksIn(manifest: any): Binding[] {
  return (manifest?.lifecycle?.upgrade.checks ?? []).map(
    ({ name, http, prometheus, interval, failure_limit: limit }) => ({
      name,
      target: http ? new URL(http.url).pathname : prometheus.query,
      limit,
      intervalMs: secondsOf(interval) * 1000,
      isOnlyStored: false,
    }),
  );
}
