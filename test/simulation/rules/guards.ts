/** Guards are judged by the calls that reached the vendor, whatever the plan called them. */
import { isDeepStrictEqual } from 'node:util';
import type { Operation } from '../../../shared/model/operation.ts';
import { WINDOW } from '../actors/manifests.ts';
import {
  changesBy,
  storedAfter,
  storedBefore,
  titleOf,
  type ClusterHistory,
  type History,
} from '../history.ts';
import { allHops, changesIn, isUpgrade, within, type Hop } from '../hops.ts';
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
  for (const hop of starts(history)) {
    const { operation } = hop;
    const { type, flags, requestedBy } = operation;
    const isExempt = flags?.now || type === 'rollback' || /^schedule:(sleep|expiry)$/.test(requestedBy);
    if (isExempt || !storedBefore(operation, history)?.lifecycle.maintenance_window) continue;
    const isDisruptive = changesFrom(hop, history).some(
      ({ call }) =>
        isUpgrade(hop) ||
        ['upgrade', 'stop', 'rotate'].includes(type) ||
        destroys.test(call) ||
        disrupts.test(call),
    );
    const beganAt = beginningOf(hop, history);
    if (isDisruptive && beganAt % (WINDOW.everyMinutes * 60_000) > WINDOW.openMinutes * 60_000 + GRACE_MS)
      yield `${hop.title} began at ${timeOf(beganAt)}, outside the window`;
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
  for (const hop of starts(history)) {
    const id = /^rollout:(.*)/.exec(hop.operation.requestedBy)?.[1];
    if (!id || changesFrom(hop, history).length === 0) continue;
    const beganAt = beginningOf(hop, history);
    const cancel = requests.findLast(
      ({ at, path, status }) => path === `rollouts/${id}/cancel` && status === 202 && at + GRACE_MS < beganAt,
    );
    if (!cancel) continue;
    if (!requests.some(({ at, path }) => path === `rollouts/${id}/resume` && at >= cancel.sentAt))
      yield `${hop.title} began at ${timeOf(beganAt)}, and its rollout was cancelled at ${timeOf(cancel.at)}`;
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

/** Each operation begins once, and again with each later hop. The edits after its last commit are no new beginning. */
function starts(history: ClusterHistory) {
  return allHops(history).filter((hop) => hop.isFirst || isUpgrade(hop));
}

function changesFrom(hop: Hop, history: ClusterHistory) {
  return changesIn({ ...hop, to: Infinity }, history);
}

/** The steps alone do not tell: an operation that was planned again lists only those that were left. */
function beginningOf(hop: Hop, history: ClusterHistory) {
  const steps = hop.operation.steps.flatMap(({ startedAt }) =>
    startedAt ? { at: Date.parse(startedAt) } : [],
  );
  const signs = [...within({ ...hop, to: Infinity }, steps), ...changesFrom(hop, history)];
  return Math.min(...signs.map(({ at }) => at));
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
