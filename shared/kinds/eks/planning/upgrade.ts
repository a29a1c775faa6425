/**
 * An upgrade by one minor version: add-ons that fit both versions, the control plane, a bake while the nodes are
 * still old, the node groups one at a time, and the remaining add-ons.
 */
import type { DriverPlan, ExistingInput } from '../../../sdk/core.ts';
import { compact, inPhase } from '../../../sdk/steps.ts';
import type { Addon, NodeGroup } from '../api/schemas.ts';
import { addonPath, addonVersionsFor, defaultAddonVersion } from '../catalogue.ts';
import { addonIn, CONTROL_PLANE, groupIn, hasCustomAmi, partOf } from '../parts.ts';
import type { Eks, UpgradeId } from '../types.ts';
import { compareVersions, minorOf, versionAt } from '../versions.ts';
import { movesConfiguration } from './addons.ts';
import { addonChange, addonSteps, nodeGroupMove } from './moves.ts';
import { BAKE_NOTE, upgradeNotes } from './notes.ts';
import { assertNoObstacle, whyNoRollback } from './obstacles.ts';
import { specAt, unfinishedUpgrade } from './specs.ts';
import { joined, NO_WORK, step, type EksStep, type Work } from './work.ts';

type Input = ExistingInput<Eks>;

export function planUpgrade(input: Input): DriverPlan {
  assertNoObstacle(input);
  const { spec, observed } = input;
  const { cluster, addons } = observed.facts;
  const { version } = spec;
  const upgrade = upgradeIdOf(input);
  const isMoving = cluster.version !== version;
  const nodes = planNodes(input, upgrade);
  const moves = addons
    .filter((addon) => isKept(input, 'addon', addon.addonName, addon))
    .map((addon) => planAddon(input, addon, upgrade));

  // A control plane that is there already gets its bake too, as nothing shows that it has had one.
  const isAheadOfNodes = nodes.changes.some(({ path }) => path.endsWith('].version'));
  const title = isMoving
    ? `Upgrade the control plane to ${version}`
    : `Confirm that the control plane runs ${version}`;
  const controlPlane =
    (isMoving || isAheadOfNodes) && step('moveControlPlane', CONTROL_PLANE, title, { version, upgrade });
  const early = moves.flatMap((move) => move.early);
  const steps = inPhase('upgrade', [
    ...early,
    ...(early.length > 0 ? insightSteps('insights again', { version }) : []),
    controlPlane && { ...controlPlane, disruptive: true, baked: true },
    ...nodes.steps,
    ...moves.flatMap((move) => move.steps),
  ]);
  if (steps.length === 0) return { steps, changes: [] };

  const preflight = insightSteps('insights', { version, exceptAddons: early.length > 0 });
  return {
    steps: [...inPhase('preflight', isMoving ? preflight : []), ...steps],
    changes: compact([
      isMoving && { path: 'version', from: cluster.version, to: version, effect: 'upgrade' },
      ...nodes.changes,
      ...moves.flatMap(({ changes }) => changes),
    ]),
    notes: [...(isAheadOfNodes ? [BAKE_NOTE] : []), ...(isMoving ? upgradeNotes(input) : [])],
    onCancel: isMoving ? { irreversible: whyNoRollback(observed.facts, cluster.version) } : undefined,
  };
}

/** Errors about add-ons are judged only once those that go first have moved, as that may cure them. */
function insightSteps(subject: string, goal: { version: string; exceptAddons?: boolean }): EksStep[] {
  const title = `Stop if an insight is an error${goal.exceptAddons ? ', other than those about add-ons' : ''}`;
  return [
    step('refreshInsights', subject, "Refresh EKS's upgrade insights"),
    step('enforceInsights', subject, title, goal),
  ];
}

/** Every minor version on the way. Node groups that are behind first catch up, in a hop of their own. */
export function hops(input: Input): string[] {
  const { spec, previous = spec, observed } = input;
  const from = observed.facts.cluster.version;
  const distance = minorOf(spec.version) - minorOf(from);
  if (distance <= 0) return [];
  assertNoObstacle(input);
  const aligning = planNodes({ ...input, spec: specAt(previous, spec, from) }, upgradeIdOf(input));
  const isBehind = aligning.changes.some(({ path }) => path.endsWith('].version'));
  const between = Array.from({ length: distance - 1 }, (_, index) => versionAt(minorOf(from) + index + 1));
  return isBehind ? [from, ...between] : between;
}

/** The versions that the upgrade takes an add-on through, in order. */
export function addonVersionsOnTheWay(input: Input, addon: Addon): string[] {
  if (!isKept(input, 'addon', addon.addonName, addon)) return [];
  const { early, steps } = planAddon(input, addon, upgradeIdOf(input));
  return [...early, ...steps].flatMap((each) => (each.action === 'moveAddon' ? each.goal.version : []));
}

function upgradeIdOf(input: Input): UpgradeId {
  const { number = (input.state.upgrade?.number ?? 0) + 1, from = input.observed.facts.cluster.version } =
    unfinishedUpgrade(input) ?? {};
  return { number, from, to: input.spec.version };
}

/** There is no use in upgrading what is about to be removed, or was never there whole. */
function isKept(
  input: Input,
  type: 'node-group' | 'addon',
  name: string,
  { status }: Addon | NodeGroup,
): boolean {
  return (
    !['CREATE_FAILED', 'DELETING', 'DELETE_FAILED'].includes(status) &&
    !input.observed.facts.dropped.includes(partOf(type, name))
  );
}

function planNodes(input: Input, upgrade: UpgradeId): Work {
  const { spec, state, observed } = input;
  // The manifest's order comes first, so that it can choose which group goes first.
  const listed = spec.node_groups?.map((group) => group.node_group_name) ?? [];
  const rankOf = ({ nodegroupName }: NodeGroup): number =>
    listed.includes(nodegroupName) ? listed.indexOf(nodegroupName) : listed.length;
  const groups = observed.facts.nodeGroups
    .filter((group) => isKept(input, 'node-group', group.nodegroupName, group))
    .toSorted((left, right) => rankOf(left) - rankOf(right));
  return joined(
    groups.map((group) => {
      const name = group.nodegroupName;
      const {
        version = spec.version,
        release_version: release,
        launch_template: pinned,
      } = groupIn(spec, name) ?? {};
      const template = pinned?.version ?? (hasCustomAmi(group) ? group.launchTemplate?.version : undefined);
      return nodeGroupMove(
        group,
        { name, version, release, template, upgrade },
        state.mixed.includes(partOf('node-group', name)),
      );
    }),
  );
}

/** `early` comes before the control plane, and `steps` after the nodes. */
function planAddon(input: Input, addon: Addon, upgrade: UpgradeId): Work & { early: EksStep[] } {
  const { spec, state, observed } = input;
  const { cluster, catalogue } = observed.facts;
  const { addonName: name, addonVersion: current } = addon;
  const pin = addonIn(spec, name)?.addon_version;
  const target = pin ?? unpinnedTarget(input, addon);
  const isMixed = state.mixed.includes(partOf('addon', name));
  if (target === current && !isMixed) return { ...NO_WORK, early: [] };

  const [onOld, onNew] = [
    addonVersionsFor(catalogue, name, cluster.version),
    addonVersionsFor(catalogue, name, spec.version),
  ];
  const onBoth = cluster.version === spec.version ? [] : onOld.filter((version) => onNew.includes(version));
  // A sound one that can run on the new version stays until the nodes have moved, so that a rollback is one call.
  const mustMove = isMixed || !onNew.includes(current);
  const isOnTheWay = (version: string): boolean =>
    version === target ||
    (mustMove && compareVersions(version, current) >= 0 && compareVersions(version, target) < 0);
  const bridge = mustMove || pin !== undefined ? onBoth.findLast(isOnTheWay) : undefined;

  const goal = { name, upgrade, orNewer: pin === undefined };
  const stepsTo = (from: string, to: string, on: string): EksStep[] =>
    addonSteps(addonPath(catalogue, name, { from, to, on }), {
      ...goal,
      isConfigured: to === target && movesConfiguration(input.previous, spec, name),
    });
  return {
    early: bridge === undefined ? [] : stepsTo(current, bridge, cluster.version),
    steps: bridge === target ? [] : stepsTo(bridge ?? current, target, spec.version),
    changes: [addonChange(name, current, target)],
  };
}

/** With the cluster it moves to EKS's default, and never down. In between, a new default is not drift. */
function unpinnedTarget({ spec, previous = spec, observed }: Input, addon: Addon): string {
  const { catalogue, cluster } = observed.facts;
  const { addonName: name, addonVersion: current } = addon;
  const usable = addonVersionsFor(catalogue, name, spec.version);
  const usual = defaultAddonVersion(catalogue, name, spec.version) ?? current;
  if (compareVersions(usual, current) <= 0)
    return usable.includes(current)
      ? current
      : (usable.find((version) => compareVersions(version, current) > 0) ?? current);
  const isClusterMoving = [cluster.version, previous.version].some(
    (version) => minorOf(version) < minorOf(spec.version),
  );
  const isBehind =
    !usable.includes(current) || (name === 'kube-proxy' && minorOf(current) < minorOf(spec.version));
  return isClusterMoving || isBehind ? usual : current;
}
