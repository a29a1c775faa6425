/** An operation, cut at each commit that the API showed. One that is no upgrade has a single hop. */
import type { Operation } from '../../shared/model/operation.ts';
import { changesBy, spanOf, storedAfter, storedBefore, titleOf, type ClusterHistory } from './history.ts';

export interface Hop {
  readonly operation: Operation;
  readonly title: string;
  readonly isFirst: boolean;
  /** From the lock or the commit before it, to its own commit or the operation's end. */
  readonly from: number;
  readonly to: number;
  /** The version that it stored. */
  readonly committed?: string;
}

/** The last is never committed: it holds a hop that failed, or the edits that follow the last commit. */
export function hopsOf(operation: Operation, history: ClusterHistory): Hop[] {
  const { views } = history;
  const { id, type, status } = operation;
  const span = spanOf(operation);
  const lockedAt = views.find(({ cluster }) => cluster?.operation === id)?.at ?? span.from;
  const commits = views.flatMap(({ at, cluster }, index) => {
    const before = views[index - 1]?.cluster;
    const isNew = before?.operation === id && cluster && cluster.version !== before.version;
    return isNew && isGated(operation, history, cluster.version) ? { at, version: cluster.version } : [];
  });
  // An upgrade may leave the stored version as it is, as the repair of a drift does.
  if (commits.length === 0 && type === 'upgrade' && status === 'succeeded') {
    const at = startOfFirst(operation, 'configure') ?? span.to;
    commits.push({ at, version: storedAfter(operation, history)?.version });
  }
  return [...commits, undefined].map((commit, index) => ({
    operation,
    title: `${operation.hops ? `hop ${index + 1} of ` : ''}${titleOf(operation)}`,
    isFirst: index === 0,
    from: commits[index - 1]?.at ?? lockedAt,
    to: commit?.at ?? span.to,
    committed: commit?.version,
  }));
}

export function allHops(history: ClusterHistory) {
  return history.operations.flatMap((operation) => hopsOf(operation, history));
}

export function lastHopOf(operation: Operation, history: ClusterHistory) {
  return hopsOf(operation, history).at(-1)!;
}

/** Whether it upgrades the cluster, or was meant to. */
export function isUpgrade({ operation: { type, hops, steps }, isFirst, committed }: Hop) {
  const isUnfinished = hops?.some(({ status }) => status !== 'committed');
  const hasBegun = steps.length > 0 && (committed !== undefined || isFirst || isUnfinished === true);
  return type === 'upgrade' ? hasBegun : hops !== undefined && committed !== undefined;
}

export function within<Entry extends { at: number }>({ from, to }: Span, entries: readonly Entry[]) {
  return entries.filter(({ at }) => from <= at && at <= to);
}

export function changesIn(hop: Hop, history: ClusterHistory) {
  return within(hop, changesBy(hop.operation, history));
}

/** The first change that is no part of a rollback. A hop sends none if it finds its version already running. */
export function firstForwardChange(hop: Hop, history: ClusterHistory) {
  const turnedAt = startOfFirst(hop.operation, 'rollback') ?? Infinity;
  return changesIn(hop, history).find(({ at }) => at < turnedAt);
}

/** The calls that took a node group forward. */
export function nodeMovesIn(hop: Hop, history: ClusterHistory) {
  const turnedAt = startOfFirst(hop.operation, 'rollback') ?? Infinity;
  return changesIn(hop, history).flatMap(({ at, call, body, before }) => {
    const group = /node-groups\/([^/]+)\/update-version$/.exec(call)?.[1];
    const isForward =
      group !== undefined && at < turnedAt && before.kubelets[group].some((each) => each < body.version);
    return isForward ? { at, group, version: body.version as string, before } : [];
  });
}

export function startOfFirst({ steps }: Operation, phase: string) {
  const startedAt = steps.find((step) => step.phase === phase)?.startedAt;
  return startedAt === undefined ? undefined : Date.parse(startedAt);
}

/** From the end of its last upgrade step to its commit. */
export function soakOf(hop: Hop): Span {
  const ends = hop.operation.steps.flatMap(({ phase, finishedAt }) =>
    phase === 'upgrade' && finishedAt ? { at: Date.parse(finishedAt) } : [],
  );
  return { from: within(hop, ends).at(-1)?.at ?? hop.from, to: hop.to };
}

export type Span = Pick<Hop, 'from' | 'to'>;

/** An update may store a version that someone else put there. If an unfinished upgrade did, that is its commit. */
function isGated(operation: Operation, history: ClusterHistory, version: string | undefined) {
  const { type, hops = [] } = operation;
  if (type === 'upgrade' || hops.some((hop) => hop.version === version && hop.status === 'committed'))
    return true;
  // After a committed hop nothing is unfinished any more.
  if (hops.some(({ status }) => status === 'committed')) return false;
  const cause = storedBefore(operation, history)?.attention?.operation;
  const earlier = history.operations.find(({ id }) => id === cause);
  return type === 'update' && earlier?.type === 'upgrade' && earlier.status === 'needs-attention';
}
