/** An upgrade over several versions takes them one at a time. */
import { isDeepStrictEqual } from 'node:util';
import { LAG_MS, storedBefore, titleOf, truthsAsOf, truthsBetween, type ClusterHistory } from '../history.ts';
import { allHops, changesIn, hopsOf, isUpgrade, within } from '../hops.ts';
import { rankOf, satisfies } from '../world/kinds.ts';
import { timeOf } from '../world/trace.ts';
import { describe } from './outcomes.ts';

/** Between two commits the vendor moves on by one version, so none is skipped or left without its gate. */
export function* noHopIsSkipped(history: ClusterHistory) {
  const { profile, outside } = history;
  for (const hop of allHops(history).filter(isUpgrade)) {
    const [first] = changesIn(hop, history);
    const via = storedBefore(hop.operation, history)?.lifecycle.upgrade.via;
    if (!first || (profile.needsVia && !via)) continue;
    const truths = truthsBetween(history, first.at, hop.to).filter(({ version }) => version !== undefined);
    const ranks = truths.map(({ version }) => rankOf(profile, version)).filter((rank) => rank >= 0);
    const byHand = within({ from: first.at - LAG_MS, to: hop.to }, outside).filter(
      ({ action }) => action === 'upgrade',
    );
    if (Math.max(...ranks) - ranks[0] > 1 + byHand.length)
      yield `${hop.title} went on by several versions without a commit: ${describe(truths)}`;
  }
}

export function* hopReportsAreTrue(history: ClusterHistory) {
  const { profile } = history;
  for (const operation of history.operations) {
    if (!operation.hops) continue;
    const ranks = operation.hops.map(({ version }) => rankOf(profile, version));
    const listed = operation.hops.map(({ version, status }) => `${version} ${status}`).join(', ');
    if (ranks.some((rank, index) => index > 0 && rank !== ranks[index - 1] + 1))
      yield `${titleOf(operation)} does not list its hops in order: ${listed}`;

    const hops = hopsOf(operation, history).filter(({ committed }) => committed !== undefined);
    const stored = hops.map(({ committed }) => committed);
    // The commit of a hop to the version that was stored already does not show.
    const isNew = (version: string | undefined) => version !== storedBefore(operation, history)?.version;
    const reported = operation.hops.flatMap(({ version, status }) => (status === 'committed' ? version : []));
    if (!isDeepStrictEqual(stored.filter(isNew), reported.filter(isNew)))
      yield `${titleOf(operation)} lists ${listed}, and it stored ${stored.join(', then ') || 'nothing'}`;

    for (const { title, committed = '', to } of hops) {
      const truths = truthsAsOf(history, to);
      if (
        !truths.some(
          ({ version, condition }) => condition === 'healthy' && satisfies(profile, version, committed),
        )
      )
        yield `${title} was committed at ${timeOf(to)} with ${committed}, and it was ${describe(truths)}`;
    }
  }
}
