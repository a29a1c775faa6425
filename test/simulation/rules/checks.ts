/** Checks decide what they should. The application's own log says what they were told. */
import { secondsOf } from '../../../shared/model/fields.ts';
import type { Operation } from '../../../shared/model/operation.ts';
import {
  LAG_MS,
  spanOf,
  storedBefore,
  titleOf,
  type ClusterHistory,
  type History,
  type Probe,
} from '../history.ts';
import {
  allHops,
  changesIn,
  firstForwardChange,
  isUpgrade,
  lastHopOf,
  soakOf,
  startOfFirst,
  within,
  type Span,
} from '../hops.ts';
import { bindingChecks, hasReachedLimit, knownChecks, lastHeard, probesOf, timeSeen } from '../probes.ts';
import { satisfies } from '../world/kinds.ts';
import { timeOf } from '../world/trace.ts';
import { SOAK_SLACK_SECONDS } from './upgrades.ts';

const passes = ({ verdict }: Probe) => verdict === 'pass';

export function* checksPassedTheSoak(history: ClusterHistory, run: History) {
  for (const hop of allHops(history)) {
    const { operation, committed, title, to } = hop;
    if (committed === undefined) continue;
    const claim = `${title} was committed at ${timeOf(to)}`;
    yield* checksPassedThroughout(soakOf(hop), committed, claim, operation, history, run);
  }
}

/** For a soak or a bake on this version. */
export function* checksPassedThroughout(
  span: Span,
  wanted: string,
  claim: string,
  operation: Operation,
  history: ClusterHistory,
  run: History,
) {
  const soak = storedBefore(operation, history)?.lifecycle.upgrade.soak ?? '0s';
  // An upgrade at the console may take as long to show as the vendor's responses lag.
  const isOnVersion = ({ at, version }: Probe) =>
    satisfies(history.profile, version, wanted) ||
    within({ from: at - LAG_MS, to: at }, history.outside).some(({ action }) => action === 'upgrade');
  const counts = (probe: Probe) => passes(probe) && isOnVersion(probe);
  for (const check of bindingChecks(operation, history, run)) {
    const seconds = timeSeen(check, probesOf(check, history, span), counts) / 1000;
    if (!lastHeard(check, history, run, span).some(counts))
      yield `${claim}, and ${check.name} had not just passed on ${wanted}`;
    if (seconds < secondsOf(soak) - SOAK_SLACK_SECONDS)
      yield `${claim}, with ${check.name} seen passing on ${wanted} for ${Math.round(seconds)} s of its ${soak} soak`;
  }
}

export function* checksPassedBeforehand(history: ClusterHistory, run: History) {
  for (const hop of allHops(history).filter(isUpgrade)) {
    const first = firstForwardChange(hop, history);
    if (!first) continue;
    for (const check of bindingChecks(hop.operation, history, run)) {
      if (!lastHeard(check, history, run, { from: hop.from, to: first.at }).some(passes))
        yield `${hop.title} sent ${first.call} at ${timeOf(first.at)}, and ${check.name} had not just passed`;
    }
  }
}

export function* checkFailedBeforeRollback(history: ClusterHistory, run: History) {
  for (const operation of history.operations) {
    const { type, status, requestedBy, error = '' } = operation;
    const turnedAt = startOfFirst(operation, 'rollback');
    if (type === 'rollback' && requestedBy.startsWith('rollout:')) {
      const { from: to } = spanOf(operation);
      const upgrade = history.operations.findLast(
        (each) => each.type === 'upgrade' && each.requestedBy === requestedBy && spanOf(each).to <= to,
      );
      const checks = upgrade ? bindingChecks(upgrade, history, run) : [];
      if (!checks.some((check) => hasReachedLimit(check, history, { from: spanOf(upgrade!).to, to })))
        yield `a rollout asked for ${titleOf(operation)}, and no check had reached its limit in its soak`;
    }

    // The attempt counts, as some vendors cannot go back.
    const hasTurned = status === 'rolled-back' || error.includes('The rollback did not succeed');
    if (type !== 'upgrade' || !hasTurned || !/^(Check "|The checks )/.test(error)) continue;
    const hop = lastHopOf(operation, history);
    const span = { from: firstForwardChange(hop, history)?.at ?? hop.from, to: turnedAt ?? hop.to };
    const blamed = /^Check "(.+?)"/.exec(error)?.[1] ?? '';
    const isWaived = operation.flags?.waive?.includes(blamed);
    const checks = knownChecks(history, run).filter(({ name }) => name === blamed.split('@')[0]);
    if (isWaived || !checks.some((check) => hasReachedLimit(check, history, span)))
      yield `${hop.title} turned back, and no unwaived check had failed often enough: ${error}`;
  }
}

export function* applicationAfterRollbackIsTrue(history: ClusterHistory, run: History) {
  for (const operation of history.operations) {
    const { type, status, error = '' } = operation;
    if (status !== 'rolled-back' && !(type === 'rollback' && status === 'succeeded')) continue;
    const hop = lastHopOf(operation, history);
    const span = { from: changesIn(hop, history).at(-1)?.at ?? hop.from, to: hop.to };
    const claim = `${titleOf(operation)} says at ${timeOf(hop.to)} that`;
    if (error.includes('its checks still do not pass')) {
      const heard = knownChecks(history, run).flatMap((check) => lastHeard(check, history, run, span));
      if (heard.every(passes)) yield `${claim} its checks still do not pass, and they did`;
      continue;
    }
    for (const check of bindingChecks(operation, history, run)) {
      if (!lastHeard(check, history, run, span).some(passes))
        yield `${claim} the cluster is healthy again, and ${check.name} had not just passed`;
    }
  }
}
