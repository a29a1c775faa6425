/** What Slipway says of a cluster was so when Slipway says that it was. */
import {
  changesBy,
  LAG_MS,
  spanOf,
  storedAfter,
  titleOf,
  truthsAsOf,
  type ClusterHistory,
  type Truth,
} from '../history.ts';
import { satisfies } from '../world/kinds.ts';
import { timeOf } from '../world/trace.ts';

export function describe(truths: readonly Truth[]) {
  return [...new Set(truths.map(({ condition, version = '' }) => `${condition} ${version}`.trim()))].join(
    ', then ',
  );
}

export function* successIsTrue(history: ClusterHistory) {
  for (const operation of history.operations) {
    const { type, status, steps } = operation;
    // An edit of labels or lifecycle has no steps, and claims nothing about the vendor.
    if (status !== 'succeeded' || type === 'delete' || steps.length === 0) continue;
    const { to } = spanOf(operation);
    const truths = truthsAsOf(history, to);
    const wanted = ['create', 'upgrade', 'rollback'].includes(type)
      ? storedAfter(operation, history)?.version
      : undefined;
    const isSo = ({ condition, version }: Truth) =>
      condition === 'healthy' && (!wanted || satisfies(history.profile, version, wanted));
    if (!truths.some(isSo))
      yield `${titleOf(operation)} succeeded at ${timeOf(to)} with ${wanted ?? 'its version'}, and it was ${describe(truths)}`;
  }
}

export function* rotationIsTrue(history: ClusterHistory) {
  for (const operation of history.operations) {
    if (operation.type !== 'rotate' || operation.status !== 'succeeded') continue;
    const { to } = spanOf(operation);
    const { issued } = truthsAsOf(history, to).at(-1)!;
    // A retry may go on with the credential that its first attempt made, so only the oldest has to be gone.
    const [oldest] = changesBy(operation, history)[0]?.before.issued ?? [];
    if (issued.length !== 1 || (!operation.continues && issued.includes(oldest)))
      yield `${titleOf(operation)} succeeded at ${timeOf(to)}, and the new credential is not the only one that works`;
  }
}

export function* healthIsTrue(history: ClusterHistory) {
  for (const { at, cluster } of history.views) {
    if (!cluster?.health.checkedAt || cluster.health.status === 'unknown') continue;
    const { status } = cluster.health;
    const checkedAt = Date.parse(cluster.health.checkedAt);
    const truths = truthsAsOf(history, checkedAt);
    const claim = `it was shown as ${status} as of ${timeOf(checkedAt)}`;
    // To the vendor a stopped cluster is in good order. To Slipway it is not, if it should be running.
    const isSo = ({ condition, isStopped }: Truth) =>
      status === 'healthy' ? condition === 'healthy' : condition !== 'healthy' || isStopped;
    if (!truths.some(isSo)) yield `${claim}, and it was ${describe(truths)}`;
    if (status === 'healthy' && !hadResponse(history, checkedAt))
      yield `${claim}, and the vendor had not responded`;
    if (status === 'unhealthy' && cluster.status === 'ready') yield `${claim}, and as ready at ${timeOf(at)}`;
  }
}

export function* runningVersionIsTrue(history: ClusterHistory) {
  for (const { cluster } of history.views) {
    if (!cluster?.runningVersion || !cluster.observedAt) continue;
    const observedAt = Date.parse(cluster.observedAt);
    const truths = truthsAsOf(history, observedAt);
    if (!truths.some(({ version }) => version === cluster.runningVersion))
      yield `it was shown running ${cluster.runningVersion} as of ${timeOf(observedAt)}, and it was ${describe(truths)}`;
  }
}

function hadResponse({ calls }: ClusterHistory, instant: number) {
  return calls.some(({ at, wasServed }) => wasServed && Math.abs(at - instant) <= LAG_MS);
}
