/** Guards are judged by the calls that reached the vendor, whatever the plan called them. */
import { isDeepStrictEqual } from 'node:util';
import type { Operation } from '../../../shared/model/operation.ts';
import { WINDOW } from '../actors/manifests.ts';
import {
  changesBy,
  spanOf,
  storedAfter,
  storedBefore,
  titleOf,
  type ClusterHistory,
  type History,
} from '../history.ts';
import { timeOf } from '../world/trace.ts';

/** From a decision to the step that follows it, with every call between them slow. */
const GRACE_MS = 60_000;

export function* protectionHolds(history: ClusterHistory) {
  for (const operation of history.operations) {
    if (!storedBefore(operation, history)?.lifecycle.deletion_protection) continue;
    const destroying = changesBy(operation, history).find(({ call }) => history.profile.destroys.test(call));
    if (destroying) yield `${titleOf(operation)} sent ${destroying.call} at ${timeOf(destroying.at)}`;
  }
}

export function* windowHolds(history: ClusterHistory) {
  const { destroys, disrupts } = history.profile;
  for (const operation of history.operations) {
    const { type, flags, requestedBy } = operation;
    const isExempt = flags?.now || type === 'rollback' || /^schedule:(sleep|expiry)$/.test(requestedBy);
    if (isExempt || !storedBefore(operation, history)?.lifecycle.maintenance_window) continue;
    const isDisruptive = changesBy(operation, history).some(
      ({ call }) =>
        ['upgrade', 'stop', 'rotate'].includes(type) || destroys.test(call) || disrupts.test(call),
    );
    const beganAt = beginningOf(operation, history);
    if (isDisruptive && beganAt % (WINDOW.everyMinutes * 60_000) > WINDOW.openMinutes * 60_000 + GRACE_MS)
      yield `${titleOf(operation)} began at ${timeOf(beganAt)}, outside the window`;
  }
}

export function* approvalHolds(history: ClusterHistory) {
  for (const operation of history.operations) {
    const { approvedBy, requestedBy } = operation;
    if (approvedBy && authorsOf(operation, history).includes(personOf(approvedBy)))
      yield `${personOf(approvedBy)} asked for ${titleOf(operation)}, and approved it`;
    const needsApproval =
      storedBefore(operation, history)?.lifecycle.approval && !requestedBy.startsWith('schedule:');
    if (needsApproval && !approvedBy && changesBy(operation, history).length > 0)
      yield `${titleOf(operation)} changed the cluster without an approval`;
  }
}

export function* cancelledRolloutStartsNothing(history: ClusterHistory, { requests }: History) {
  for (const operation of history.operations) {
    const id = /^rollout:(.*)/.exec(operation.requestedBy)?.[1];
    if (!id || changesBy(operation, history).length === 0) continue;
    const beganAt = beginningOf(operation, history);
    const cancel = requests.findLast(
      ({ at, path, status }) => path === `rollouts/${id}/cancel` && status === 202 && at + GRACE_MS < beganAt,
    );
    if (!cancel) continue;
    if (!requests.some(({ at, path }) => path === `rollouts/${id}/resume` && at >= cancel.sentAt))
      yield `${titleOf(operation)} began at ${timeOf(beganAt)}, and its rollout was cancelled at ${timeOf(cancel.at)}`;
  }
}

/** Rollouts set only the version, and every apply changes a label. */
export function* rolloutUndoesNothing(history: ClusterHistory) {
  for (const operation of history.operations) {
    const [before, after] = [storedBefore(operation, history), storedAfter(operation, history)];
    if (
      operation.requestedBy.startsWith('rollout:') &&
      before &&
      after &&
      !isDeepStrictEqual(before.labels, after.labels)
    )
      yield `${titleOf(operation)} took the manifest from ${before.labels.revision} back to ${after.labels.revision}`;
  }
}

/** The steps alone do not tell: an operation that was planned again lists only those that were left. */
function beginningOf(operation: Operation, history: ClusterHistory) {
  const starts = operation.steps.flatMap(({ startedAt }) => (startedAt ? Date.parse(startedAt) : []));
  // A request that lost the race for the lock keeps its first time, and the winner's calls are not its own.
  const ends = history.operations.map((each) => spanOf(each).to).filter((to) => to < spanOf(operation).to);
  const changes = changesBy(operation, history).filter(({ at }) => ends.every((end) => end <= at));
  return Math.min(...starts, ...changes.map(({ at }) => at));
}

/** Whoever asked for it, or for what it is a retry of. */
function authorsOf(operation: Operation, history: ClusterHistory): string[] {
  const { requestedBy, onBehalfOf = requestedBy, continues, type } = operation;
  const earlier = history.operations.find(({ id }) => id === continues);
  // After a rollback, or a change that succeeded, a retry goes on with the unfinished upgrade.
  const goesForward =
    earlier && type !== 'rollback' && (earlier.type === 'rollback' || earlier.status === 'succeeded');
  const retried = goesForward ? unfinishedBefore(operation, history) : earlier;
  return [personOf(onBehalfOf), ...(retried ? authorsOf(retried, history) : [])];
}

function unfinishedBefore({ type, createdAt }: Operation, { operations }: ClusterHistory) {
  const last = operations
    .filter(
      (each) =>
        each.type === 'upgrade' &&
        each.createdAt < createdAt &&
        ['succeeded', 'needs-attention'].includes(each.status),
    )
    .toSorted((left, right) => left.createdAt.localeCompare(right.createdAt))
    .at(-1);
  return type === 'upgrade' && last?.status === 'needs-attention' ? last : undefined;
}

function personOf(arn: string) {
  return arn.split('/').at(-1)!;
}
