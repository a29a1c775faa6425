/** An upgrade is committed, and taken back, only on evidence. */
import { secondsOf } from '../../../shared/model/fields.ts';
import type { Operation } from '../../../shared/model/operation.ts';
import { DEADLINE_MINUTES } from '../actors/manifests.ts';
import {
  LAG_MS,
  spanOf,
  storedAfter,
  storedBefore,
  titleOf,
  truthsAsOf,
  truthsBetween,
  type ClusterHistory,
  type History,
} from '../history.ts';
import {
  allHops,
  firstForwardChange,
  lastHopOf,
  soakOf,
  startOfFirst,
  within,
  type Hop,
  type Span,
} from '../hops.ts';
import { bindingChecks, hasReachedLimit, knownChecks, probesOf, timeSeen } from '../probes.ts';
import { satisfies } from '../world/kinds.ts';
import { timeOf } from '../world/trace.ts';
import { describe } from './outcomes.ts';

/** Two polls that are further apart than this say nothing about the time between them. */
const LONGEST_GAP_MS = 90_000;
const POLL_MS = 10_000;
/** A poll counts from when Slipway stores it, which may be a few slow calls later. */
export const SOAK_SLACK_SECONDS = 30;

/** Only the hop that failed is taken back. */
export function* rollbackIsTrue(history: ClusterHistory) {
  for (const operation of history.operations) {
    if (operation.status !== 'rolled-back') continue;
    const hop = lastHopOf(operation, history);
    const { from, to } = hop;
    const first = firstForwardChange(hop, history);
    const beganAt = first?.at ?? from;
    const kept = operation.hops?.findLast(({ status }) => status === 'committed')?.version;
    const stored = storedAfter(operation, history)?.version;
    if (kept !== undefined && stored !== kept)
      yield `${titleOf(operation)} was rolled back to its hop to ${kept}, and ${stored} is stored`;
    // Either is what it ran before: its last healthy version, or the one that it was broken on.
    const before = history.truths.filter(({ at }) => at < beganAt);
    // A cluster that was created again has only its own past, in which it may never have been healthy.
    const life = before.slice(before.findLastIndex(({ count }) => count === 0) + 1);
    const ranWhole = life.findLast(({ condition }) => condition === 'healthy');
    const wasMovedMeanwhile = history.outside.some(
      ({ at, action }) =>
        action === 'upgrade' && Math.min(from, ranWhole?.at ?? from) - LAG_MS <= at && at <= to,
    );
    // A hop that only soaked what an unfinished upgrade left goes back to where that one began.
    const ranBefore = (version: string | undefined) =>
      [ranWhole, life.at(-1), beforeUnfinished(operation, history)].some((ran) => ran?.version === version) ||
      (!first && stored !== undefined && satisfies(history.profile, version, stored));
    const truths = truthsAsOf(history, to);
    if (
      !truths.some(
        ({ condition, version }) => condition === 'healthy' && (wasMovedMeanwhile || ranBefore(version)),
      )
    )
      yield `${titleOf(operation)} from ${ranWhole?.version} was rolled back at ${timeOf(to)}, and it was ${describe(truths)}`;
  }
}

/** What ran before the unfinished upgrade that this one carries on with, if it does. */
function beforeUnfinished(operation: Operation, history: ClusterHistory) {
  const cause = storedBefore(operation, history)?.attention?.operation;
  const earlier = history.operations.find(({ id }) => id === cause);
  if (earlier?.type !== 'upgrade' || earlier.status !== 'needs-attention') return undefined;
  return firstForwardChange(lastHopOf(earlier, history), history)?.before;
}

export function* noNeedlessRollback(history: ClusterHistory, run: History) {
  for (const operation of history.operations) {
    const wasGivenUp = operation.status === 'rolled-back' || operation.status === 'needs-attention';
    if (operation.type !== 'upgrade' || !wasGivenUp) continue;
    if (!wasCancelled(operation, run) && !hadCause(lastHopOf(operation, history), history, run))
      yield `${titleOf(operation)} ended ${operation.status}, though nothing spoke against it: ${operation.error}`;
  }
}

/** A cancel whose reply was an error may still have been stored. */
function wasCancelled(operation: Operation, { requests }: History) {
  const { from, to } = spanOf(operation);
  return requests.some(
    ({ sentAt, at, path, status }) =>
      path === `clusters/${operation.cluster}/cancel` &&
      (status === 202 || status >= 500) &&
      from <= at &&
      sentAt <= to,
  );
}

/** What happened in an earlier hop does not speak against this one. */
function hadCause(hop: Hop, history: ClusterHistory, run: History) {
  const { operation, from, to } = hop;
  const turnedAt = startOfFirst(operation, 'rollback') ?? to;
  const calls = within({ from, to: turnedAt }, history.calls);
  // A vendor that cannot be read for most of a deadline has let that deadline pass.
  const unreadableMs = calls.reduce((sum, { at, wasServed }, index) => {
    const gap = (calls[index + 1]?.at ?? turnedAt) - at;
    // A poll's calls go side by side, so the one that asked for a delay need not be its last.
    const delays = within({ from: at - POLL_MS, to: at }, calls).map((call) => call.retryAfterSeconds * 1000);
    return sum + Math.min(gap, Math.max(wasServed ? 0 : LONGEST_GAP_MS, ...delays));
  }, 0);
  const span = { from: firstForwardChange(hop, history)?.at ?? from, to: turnedAt };
  // The application's log shows a check that ran, even where the manifest that brought it is not known.
  const checks = knownChecks(history, run)
    .filter(({ name }) => !operation.flags?.waive?.includes(name))
    .concat(bindingChecks(operation, history, run));
  // A check without a verdict lets the deadline pass too, but that is a reason only to stop.
  const hasStopped = operation.status === 'needs-attention' && turnedAt === to;
  const undecidedMs = checks.map((check) =>
    hasStopped ? timeSeen(check, probesOf(check, history, span), ({ verdict }) => verdict === 'unknown') : 0,
  );
  return (
    unreadableMs + Math.max(0, ...undecidedMs) >= (DEADLINE_MINUTES / 2) * 60_000 ||
    checks.some((check) => hasReachedLimit(check, history, span)) ||
    calls.some(
      ({ isMutating, isRejected, faults }) =>
        (isMutating && isRejected) || faults.some((fault) => fault.startsWith('fail-')),
    ) ||
    history.outside.some(({ at }) => from - LAG_MS <= at && at <= turnedAt) ||
    truthsBetween(history, from, turnedAt).some(
      ({ condition }) => condition === 'broken' || condition === 'absent',
    )
  );
}

export function* soakWasObserved(history: ClusterHistory) {
  for (const hop of allHops(history)) {
    if (hop.committed === undefined) continue;
    const claim = `${hop.title} was committed at ${timeOf(hop.to)}`;
    yield* soakWasObservedIn(soakOf(hop), claim, hop.operation, history);
  }
}

export function* soakWasObservedIn(span: Span, claim: string, operation: Operation, history: ClusterHistory) {
  const soak = storedBefore(operation, history)?.lifecycle.upgrade.soak;
  if (!soak) return;
  const polls = within(span, history.calls);
  const observedMs = polls.reduce((sum, { at, wasServed, before }, index) => {
    const gap = (polls[index + 1]?.at ?? at) - at;
    return wasServed && before.condition !== 'broken' ? sum + Math.min(gap, LONGEST_GAP_MS) : sum;
  }, 0);
  if (observedMs / 1000 < secondsOf(soak) - SOAK_SLACK_SECONDS)
    yield `${claim}, with ${Math.round(observedMs / 1000)} s of its ${soak} soak observed`;
}
