/** Slipway and the vendor agree on what exists. */
import { spanOf, titleOf, truthsAsOf, truthsBetween, type ClusterHistory, type History } from '../history.ts';
import { timeOf } from '../world/trace.ts';

/** The attempt counts, as only some vendors refuse a second cluster of one name. */
export function* noDuplicate({ calls, profile }: ClusterHistory) {
  for (const { at, call, before } of calls) {
    if (profile.creates.test(call) && before.count > 0)
      yield `at ${timeOf(at)} it was created while it existed`;
  }
}

export function* noOrphan(history: ClusterHistory) {
  if (history.profile.adoption) return;
  for (const { at, cluster } of history.views) {
    const { count, belongings } = truthsBetween(history, at, at).at(-1)!;
    if (cluster) continue;
    if (count > 0) yield `at ${timeOf(at)} the vendor had it, and Slipway had no record`;
    else if (belongings > 0)
      yield `at ${timeOf(at)} Slipway had no record, and ${belongings} things made for it were left`;
  }
}

/** The attempt counts here too. */
export function* onlyVersionsChange({ calls, profile: { adoption } }: ClusterHistory) {
  for (const { at, call, isMutating } of calls) {
    if (adoption && isMutating && !adoption.allows.test(call))
      yield `at ${timeOf(at)} it was sent ${call}, and something else owns it`;
  }
}

export function* deleteMeansGone(history: ClusterHistory) {
  for (const operation of history.operations) {
    if (operation.type !== 'delete' || operation.status !== 'succeeded') continue;
    const { to } = spanOf(operation);
    if (truthsBetween(history, to, to).every(({ count }) => count > 0))
      yield `${titleOf(operation)} succeeded at ${timeOf(to)}, and the vendor still had it`;
  }
}

export function* goneMeansGone(history: ClusterHistory) {
  const { views } = history;
  for (const [index, { at, cluster }] of views.entries()) {
    const isNews = cluster?.status === 'gone' && views[index - 1]?.cluster?.status !== 'gone';
    if (isNews && truthsAsOf(history, at).every(({ count }) => count > 0))
      yield `at ${timeOf(at)} it was shown as gone, and the vendor had it`;
  }
}

/** The right connection is always set with `force`, and someone else's without. */
export function* wrongConnectionIsRefused(history: ClusterHistory, { requests }: History) {
  for (const { sentAt, at, method, path, status, body } of requests) {
    if (method !== 'PUT' || path !== `connections/${history.name}` || status !== 200 || body.warning)
      continue;
    if (
      truthsAsOf(history, sentAt)
        .concat(truthsBetween(history, sentAt, at))
        .every(({ count }) => count > 0)
    )
      yield `at ${timeOf(at)} another account's connection was accepted without a warning`;
  }
}
