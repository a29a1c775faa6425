/** The way back: the node groups, the add-ons that the old version cannot run, the control plane, and the other add-ons. */
import { isoTime, type Change, type ExistingInput, type RollbackPlan } from '../../../sdk/core.ts';
import { compact, inPhase } from '../../../sdk/steps.ts';
import type { NodeGroup } from '../api/schemas.ts';
import { addonPath, addonVersionsFor, defaultAddonVersion } from '../catalogue.ts';
import { CONTROL_PLANE, groupIn, hasCustomAmi, partOf } from '../parts.ts';
import type { AddonWithRoles, Eks, PartVersion, State } from '../types.ts';
import { compareVersions, minorOf, ROLLBACK_SECONDS } from '../versions.ts';
import { configurationToSend, movesConfiguration } from './addons.ts';
import { addonChange, addonSteps, nodeGroupMove } from './moves.ts';
import { whyNoRollback } from './obstacles.ts';
import { joined, NO_WORK, step, type EksStep, type Work } from './work.ts';

type Input = ExistingInput<Eks>;

/** EKS counts from the end of the upgrade, but reports only its start, so this is some minutes early. */
export function rollbackDeadline({ upgrade }: State): number | undefined {
  return upgrade?.controlPlaneAt === undefined ? undefined : upgrade.controlPlaneAt + ROLLBACK_SECONDS * 1000;
}

export function planRollback(input: Input): RollbackPlan {
  const { version } = input.spec;
  const { cluster, addons } = input.observed.facts;
  // An update that is still in progress has not changed the version yet.
  const hasMoved = cluster.version !== version || recordOf(input)?.controlPlaneAt !== undefined;
  const impossible = hasMoved ? whyImpossible(input) : undefined;
  if (impossible !== undefined) return { impossible };

  const moves = addons.map((addon) => planAddon(input, addon));
  // EKS will refuse these, so they come last and hold up nothing else.
  const unlisted = moves.filter(({ isUnlisted }) => isUnlisted).flatMap((move) => move.steps);
  const title = `Put the control plane back on ${version}`;
  const steps = inPhase('rollback', [
    ...planNodes(input).steps,
    ...moves.flatMap(({ early }) => early),
    hasMoved && { ...step('moveControlPlane', CONTROL_PLANE, title, { version }), disruptive: true },
    ...moves.filter(({ isUnlisted }) => !isUnlisted).flatMap((move) => move.steps),
  ]);
  if (steps.length > 0 || unlisted.length === 0)
    return { steps: [...steps, ...inPhase('rollback', unlisted)] };
  const left = moves.filter(({ isUnlisted }) => isUnlisted).flatMap(({ changes }) => changes);
  return {
    impossible: `EKS no longer lists ${left.map(({ path, to }) => `${String(to)} for ${path}`).join(', or ')} on ${version}.`,
  };
}

/** For the gate after a rollback. An AMI release counts only if it is pinned, as EKS may not have taken the old one. */
export function leftToRollBack(input: Input): Change[] {
  const { spec, observed } = input;
  const { cluster, addons } = observed.facts;
  const isPinned = (path: string): boolean =>
    spec.node_groups?.some(
      (group) => group.release_version && path.startsWith(`node_groups[${group.node_group_name}]`),
    ) ?? false;
  return compact([
    cluster.version !== spec.version && {
      path: 'version',
      from: cluster.version,
      to: spec.version,
      effect: 'upgrade',
    },
    ...planNodes(input).changes.filter(({ path }) => !path.endsWith('.release_version') || isPinned(path)),
    ...addons.flatMap((addon) => planAddon(input, addon).changes),
  ]);
}

function recordOf({ state: { upgrade }, spec }: Input): State['upgrade'] {
  return upgrade?.from === spec.version ? upgrade : undefined;
}

/** Found out before any node is replaced, as old nodes under a control plane that stays new would help nobody. */
function whyImpossible(input: Input): string | undefined {
  const { spec, state, observed } = input;
  const { cluster, nodeGroups, readAt } = observed.facts;
  const record = recordOf(input);
  const deadline = record && rollbackDeadline(state);
  if (deadline === undefined || (cluster.version !== record?.to && cluster.version !== spec.version))
    return `The control plane runs ${cluster.version}, and it was not Slipway's last upgrade that took it there from ${spec.version}. To go on, apply the manifest with version ${cluster.version}.`;
  if (readAt > deadline)
    return `EKS takes a control plane back for seven days, which ended at ${isoTime(deadline)}.`;
  const stuck = nodeGroups.find(
    (group) =>
      hasCustomAmi(group) && minorOf(group.version) > minorOf(spec.version) && !imageBefore(input, group),
  );
  if (stuck)
    return `Node group ${stuck.nodegroupName} runs a custom AMI on ${stuck.version}, and Slipway knows no earlier one. Take it back first.`;
  return whyNoRollback(observed.facts, spec.version);
}

/** Those that the upgrade moved go first, the last one first, as it is the likeliest cause. */
function planNodes(input: Input): Work {
  const rankOf = (group: NodeGroup): number => imageBefore(input, group)?.order ?? -1;
  const groups = input.observed.facts.nodeGroups
    .filter(({ status }) => status !== 'DELETING')
    .toSorted((left, right) => rankOf(right) - rankOf(left));
  return joined(
    groups.map((group) => {
      const name = group.nodegroupName;
      const target = nodeTarget(input, group);
      return target
        ? nodeGroupMove(group, { name, ...target }, input.state.mixed.includes(partOf('node-group', name)))
        : NO_WORK;
    }),
  );
}

/** Undefined if the upgrade did not move this group, although it may have moved an earlier one of its name. */
function imageBefore(input: Input, group: NodeGroup): (PartVersion & { order: number }) | undefined {
  const was = recordOf(input)?.was[partOf('node-group', group.nodegroupName)];
  return was?.arn === group.nodegroupArn ? was : undefined;
}

/** A group that was created or upgraded by someone else since has to go back too. */
function nodeTarget(input: Input, group: NodeGroup): PartVersion | undefined {
  const { version } = input.spec;
  const was = imageBefore(input, group);
  if (was) return { version: was.version, release: was.release, template: was.template };
  const isAhead = minorOf(group.version) > minorOf(version);
  return isAhead
    ? { version, release: groupIn(input.spec, group.nodegroupName)?.release_version }
    : undefined;
}

/** `early` comes before the control plane, and `steps` after it. */
function planAddon(input: Input, addon: AddonWithRoles): Work & { early: EksStep[]; isUnlisted?: boolean } {
  const { spec, previous = spec, state, observed } = input;
  const { cluster, catalogue } = observed.facts;
  const { addonName: name, addonVersion: current } = addon;
  const part = partOf('addon', name);
  const [onOld, onNew] = [
    addonVersionsFor(catalogue, name, spec.version),
    addonVersionsFor(catalogue, name, cluster.version),
  ];
  // One that EKS lists for neither version, as a very old one, is none of the rollback's business.
  const isTooNew = !onOld.includes(current) && onNew.includes(current);
  const target =
    recordOf(input)?.was[part]?.version ??
    (isTooNew ? (defaultAddonVersion(catalogue, name, spec.version) ?? current) : current);
  const isMoving =
    target !== current || (state.mixed.includes(part) && recordOf(input)?.was[part] !== undefined);
  // Only the configuration that the upgrade has set goes back, and not one that anyone has set since.
  const isConfigured =
    movesConfiguration(spec, previous, name) &&
    configurationToSend({ ...input, spec: previous, previous: spec }, addon) === undefined;
  if (!isMoving && !(isConfigured && configurationToSend(input, addon) !== undefined))
    return { ...NO_WORK, early: [] };

  const isOnTheWay = (version: string): boolean =>
    onOld.includes(version) && compareVersions(version, target) >= 0;
  const bridge = isTooNew ? (onNew.includes(target) ? target : onNew.find(isOnTheWay)) : undefined;
  const stepsTo = (from: string, to: string, on: string): EksStep[] =>
    addonSteps(addonPath(catalogue, name, { from, to, on }), {
      name,
      isConfigured: to === target && isConfigured,
    });
  return {
    early: bridge === undefined ? [] : stepsTo(current, bridge, cluster.version),
    steps: bridge === target ? [] : stepsTo(bridge ?? current, target, spec.version),
    changes: isMoving ? [addonChange(name, current, target)] : [],
    isUnlisted: isMoving && !onOld.includes(target),
  };
}
