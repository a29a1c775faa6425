/** An upgrade is committed, and taken back, only on evidence. */
import { secondsOf } from '../../../shared/model/fields.ts';
import type { Operation } from '../../../shared/model/operation.ts';
import { DEADLINE_MINUTES } from '../actors/manifests.ts';
import {
  changesBy,
  during,
  LAG_MS,
  spanOf,
  storedBefore,
  titleOf,
  truthsAsOf,
  truthsBetween,
  type ClusterHistory,
  type History,
} from '../history.ts';
import { timeOf } from '../world/trace.ts';
import { describe } from './outcomes.ts';

/** Two polls that are further apart than this say nothing about the time between them. */
const LONGEST_GAP_MS = 90_000;

export function* rollbackIsTrue(history: ClusterHistory) {
  for (const operation of history.operations) {
    if (operation.status !== 'rolled-back') continue;
    const { from, to } = spanOf(operation);
    const beganAt = changesBy(operation, history)[0]?.at ?? from;
    // Either is what it ran before: its last healthy version, or the one that it was broken on.
    const before = history.truths.filter(({ at }) => at < beganAt);
    // A cluster that was created again has only its own past, in which it may never have been healthy.
    const life = before.slice(before.findLastIndex(({ count }) => count === 0) + 1);
    const ranWhole = life.findLast(({ condition }) => condition === 'healthy');
    const wasMovedMeanwhile = history.outside.some(
      ({ at, action }) =>
        action === 'upgrade' && Math.min(from, ranWhole?.at ?? from) - LAG_MS <= at && at <= to,
    );
    const truths = truthsAsOf(history, to);
    if (
      !truths.some(
        ({ condition, version }) =>
          condition === 'healthy' &&
          (wasMovedMeanwhile || [ranWhole, life.at(-1)].some((ran) => ran?.version === version)),
      )
    )
      yield `${titleOf(operation)} from ${ranWhole?.version} was rolled back at ${timeOf(to)}, and it was ${describe(truths)}`;
  }
}

export function* noNeedlessRollback(history: ClusterHistory, run: History) {
  for (const operation of history.operations) {
    const wasGivenUp = operation.status === 'rolled-back' || operation.status === 'needs-attention';
    if (operation.type !== 'upgrade' || !wasGivenUp) continue;
    if (!wasCancelled(operation, run) && !hadCause(operation, history))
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

function hadCause(operation: Operation, history: ClusterHistory) {
  const { from, to } = spanOf(operation);
  const turnedAt = startOfFirst(operation, 'rollback') ?? to;
  const calls = during(operation, history.calls).filter(({ at }) => at <= turnedAt);
  // A vendor that cannot be read for most of a deadline has let that deadline pass.
  const unreadableMs = calls.reduce((sum, { at, wasServed, retryAfterSeconds }, index) => {
    const gap = (calls[index + 1]?.at ?? turnedAt) - at;
    return wasServed ? sum : sum + Math.min(gap, Math.max(LONGEST_GAP_MS, retryAfterSeconds * 1000));
  }, 0);
  return (
    unreadableMs >= (DEADLINE_MINUTES / 2) * 60_000 ||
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
  for (const operation of history.operations) {
    const soak = storedBefore(operation, history)?.lifecycle.upgrade.soak;
    if (operation.type !== 'upgrade' || operation.status !== 'succeeded' || !soak) continue;
    const upgradedAt = operation.steps.findLast(({ phase }) => phase === 'upgrade')?.finishedAt;
    const from = Date.parse(upgradedAt ?? operation.createdAt);
    const to = startOfFirst(operation, 'configure') ?? spanOf(operation).to;
    const polls = history.calls.filter(({ at }) => from <= at && at <= to);
    const observedMs = polls.reduce((sum, { at, wasServed, before }, index) => {
      const gap = (polls[index + 1]?.at ?? at) - at;
      return wasServed && before.condition !== 'broken' ? sum + Math.min(gap, LONGEST_GAP_MS) : sum;
    }, 0);
    // A poll counts from when Slipway stores it, which may be a few slow calls later.
    if (observedMs / 1000 < secondsOf(soak) - 30)
      yield `${titleOf(operation)} was committed at ${timeOf(to)}, with ${Math.round(observedMs / 1000)} s of its ${soak} soak observed`;
  }
}

function startOfFirst({ steps }: Operation, phase: string) {
  const startedAt = steps.find((step) => step.phase === phase)?.startedAt;
  return startedAt === undefined ? undefined : Date.parse(startedAt);
}
