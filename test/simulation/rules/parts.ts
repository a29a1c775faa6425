/** Node groups and add-ons move apart from the control plane, so its version alone proves too little. */
import type { Operation } from '../../../shared/model/operation.ts';
import {
  spanOf,
  titleOf,
  truthsAsOf,
  truthsBetween,
  type ClusterHistory,
  type History,
  type Truth,
} from '../history.ts';
import { allHops, firstForwardChange, hopsOf, lastHopOf, nodeMovesIn, type Hop } from '../hops.ts';
import { bindingChecks, lastHeard, manifestOf } from '../probes.ts';
import { timeOf } from '../world/trace.ts';
import { checksPassedThroughout } from './checks.ts';
import { describe } from './outcomes.ts';
import { soakWasObservedIn } from './upgrades.ts';

export function* bakeComesFirst(history: ClusterHistory, run: History) {
  for (const hop of allHops(history)) {
    const moves = nodeMovesIn(hop, history);
    for (const { at, group, version } of moves) {
      const truths = truthsAsOf(history, at);
      if (!truths.some((truth) => truth.version === version))
        yield `${hop.title} moved ${group} to ${version} at ${timeOf(at)}, and the control plane was ${describe(truths)}`;
    }
    if (moves.length === 0) continue;
    const [{ at, group, version, before }] = moves;
    // If every group has a new node already, an earlier operation baked, and this one finishes its work.
    if (Object.values(before.kubelets).every((kubelets) => kubelets.includes(version))) continue;
    const arrivedAt =
      history.truths.findLast((truth) => truth.at < at && (truth.version ?? '') < version)?.at ?? 0;
    const bake = { from: Math.max(hop.from, arrivedAt), to: at };
    const claim = `${hop.title} moved ${group} at ${timeOf(at)}`;
    yield* soakWasObservedIn(bake, claim, hop.operation, history);
    yield* checksPassedThroughout(bake, version, claim, hop.operation, history, run);
  }
}

export function* nodeGroupsMoveSingly(history: ClusterHistory, run: History) {
  for (const hop of allHops(history)) {
    const moves = nodeMovesIn(hop, history);
    for (const [index, { at, group }] of moves.entries()) {
      const last = moves[index - 1];
      if (!last || last.group === group) continue;
      const claim = `${hop.title} moved ${group} at ${timeOf(at)}`;
      const arrival = history.truths.find(
        (truth) => truth.at > last.at && truth.kubelets[last.group]?.every((each) => each === last.version),
      );
      if (!arrival || arrival.at > at) {
        yield `${claim}, before ${last.group} was on ${last.version}`;
        continue;
      }
      for (const check of bindingChecks(hop.operation, history, run)) {
        const heard = lastHeard(check, history, run, { from: arrival.at, to: at });
        if (!heard.some(({ verdict }) => verdict === 'pass'))
          yield `${claim}, and ${check.name} had not just passed on the new nodes of ${last.group}`;
      }
    }
  }
}

export function* partsAreUpgraded(history: ClusterHistory, run: History) {
  for (const { operation, committed, title, to } of allHops(history)) {
    if (committed === undefined) continue;
    const isKept = (name: string) => !mayRemove(operation, name, history, run);
    const isOnVersion = ({ kubelets, addons }: Truth) =>
      Object.keys(kubelets)
        .filter(isKept)
        .every((name) => kubelets[name].every((kubelet) => kubelet === committed)) &&
      (addons['kube-proxy']?.startsWith(`v${committed}.`) ?? true);
    const truths = truthsAsOf(history, to);
    if (!truths.some(isOnVersion))
      yield `${title} was committed at ${timeOf(to)} with ${committed}, and it ran ${describeParts(truths.at(-1)!)}`;
  }
}

export function* partsAreRolledBack(history: ClusterHistory) {
  for (const operation of history.operations.filter(wentBack)) {
    const { to } = spanOf(operation);
    const starts = hopsUndoneBy(operation, history).map(
      (hop) => firstForwardChange(hop, history)?.before ?? truthsBetween(history, hop.from, hop.from)[0],
    );
    const truths = truthsAsOf(history, to);
    // After an upgrade at the console, the way back ends at the first hop that began on that version.
    const start = starts.find(({ version }) => version === truths.at(-1)!.version) ?? starts.at(-1);
    if (start && !truths.some((truth) => hasPartsOf(truth, start)))
      yield `${titleOf(operation)} went back at ${timeOf(to)} to ${describeParts(start)}, and it ran ${describeParts(truths.at(-1)!)}`;
  }
}

/** Nobody in the simulation asks for it. */
export function* nothingIsForced({ calls }: ClusterHistory) {
  for (const { at, call, body } of calls) if (body?.force) yield `${call} was forced at ${timeOf(at)}`;
}

function wentBack({ type, status }: Operation) {
  return status === 'rolled-back' || (type === 'rollback' && status === 'succeeded');
}

/** Oldest first: the hops that nothing has committed or undone. If there are none, a `rollback` undoes the last commit. */
function hopsUndoneBy(operation: Operation, history: ClusterHistory): Hop[] {
  const earlier = history.operations.slice(0, history.operations.indexOf(operation));
  const hops = earlier.slice(earlier.findLastIndex(wentBack) + 1).flatMap((each) => hopsOf(each, history));
  const lastCommit = hops.findLastIndex(({ committed }) => committed !== undefined);
  const unfinished = hops.slice(lastCommit + 1).filter((hop) => hop.operation.status === 'needs-attention');
  if (operation.type === 'rollback')
    return unfinished.some((hop) => hop.operation.type === 'upgrade')
      ? unfinished
      : hops.slice(Math.max(lastCommit, 0), lastCommit + 1);
  const own = lastHopOf(operation, history);
  return own.isFirst ? [...unfinished, own] : [own];
}

/** A part that only one of them has was added or removed, which no rollback undoes. */
function hasPartsOf(truth: Truth, start: Truth) {
  const [now, then] = [versionsOf(truth), versionsOf(start)];
  return Object.keys(now).every((part) => !then[part] || now[part] === then[part]);
}

function versionsOf({ kubelets, addons }: Truth): Record<string, string> {
  const groups = Object.entries(kubelets).map(([name, each]) => [name, [...new Set(each)].sort().join('+')]);
  return { ...Object.fromEntries(groups), ...addons };
}

function describeParts(truth: Truth) {
  return Object.entries(versionsOf(truth))
    .map((part) => part.join(' '))
    .join(', ');
}

/** A group that the operation's manifest drops is not upgraded first. */
function mayRemove(operation: Operation, name: string, history: ClusterHistory, run: History) {
  if (history.profile.adoption) return false;
  const trimmed = history.profile.spec({ version: '', size: 1, isTrimmed: true });
  const spec = (manifestOf(operation, history, run) as any)?.spec ?? trimmed;
  return !spec.node_groups?.some((group) => group.node_group_name === name);
}
