import {
  sameJson,
  SlipwayError,
  type Change,
  type DriverPlan,
  type ExistingInput,
  type PlanInput,
  type Step,
  type Wanted,
} from '../../../sdk/core.ts';
import { inPhase } from '../../../sdk/steps.ts';
import { manifestsDigest } from '../actions/actions.ts';
import { configOf, textSetting } from '../config.ts';
import { isCordoned } from '../health.ts';
import { markEditsOf, setupOf } from '../host/setup.ts';
import { givenFlags } from '../install-flags.ts';
import { assertFilesRead, assertNoneBlank, assertReached, listLabels } from '../messages.ts';
import { isEmpty, marksOf } from '../node-marks.ts';
import { controllersOf, runsPods, targetOf, workersOf, type Target } from '../spec/host.ts';
import type { Spec } from '../spec/spec.ts';
import { allHosts, isBlank, isSkipped, leaderOf, listed, type Machine } from '../survey.ts';
import type { K0s } from '../types.ts';
import { tagOf } from '../versions.ts';
import { drift, edits, markChanges, replacements } from './changes.ts';
import { assertAttached, assertFit, assertSkipsKnown } from './checks.ts';
import * as steps from './steps.ts';
import type { K0sStep } from './steps.ts';
import { joinedHosts, upgrade } from './upgrade.ts';

const AWAITS_NETWORK =
  'The CNI is yours to install. Until a node has been Ready, nodes that lack only a network count as healthy.';

export function plan(input: PlanInput<K0s>): DriverPlan {
  const { spec, observed } = input;
  assertAttached(input);
  if (!observed) return creation(spec, listed(input));

  const { machines, unreachable, cluster } = observed.facts;
  assertReached(unreachable);
  const atWork = machines.filter(
    (machine) =>
      isBlank(machine) && cluster?.nodes.get(input.state.members[machine.label]?.node ?? '')?.isReady,
  );
  assertNoneBlank(atWork, 'Kubernetes still reports a Ready node there.');
  assertSkipsKnown(input);
  assertFit(input, machines);
  assertFilesRead(machines);
  const existing = { ...input, observed };
  const wanted = machines.filter(({ host }) => spec.hosts.includes(host));
  const setAside = machines.filter(({ facts }) => facts.setAside);
  const restored = setAside.filter(({ facts }) => facts.hasJoined);
  // A restore clears the id, and the first poll that finds the restored member working saves it again.
  const hasWorked = input.state.id !== undefined && restored.length > 0;
  if (setAside.length > 0 && !hasWorked && !leaderOf(setAside)) return abandonRestore(input, setAside);
  const [seed] = controllersOf(machines).filter(({ facts }) => facts.hasJoined);
  if (!seed) return resumeCreation(existing, wanted);

  const replacing = replacements(spec, seed);
  if (replacing.length > 0) return { steps: [], changes: replacing };
  const upgrading = upgrade(existing, joinedHosts(existing, wanted));
  const reshaping = reshape(existing, wanted, upgrading.restarted);
  const notes = [upgrading, reshaping].flatMap((part) => part.notes ?? []);
  if (cluster?.awaitsNetwork && cluster.nodes.size > 0) notes.push(AWAITS_NETWORK);
  if (restored.length > 0)
    notes.push(
      `A restore was cut short after it had restored the backup. The earlier data is still on ${listLabels(restored)}, in before-restore under data_dir, for you to delete.`,
    );
  const skipped = spec.hosts.map(targetOf).filter(({ label }) => isSkipped(input, label));
  if (skipped.length > 0)
    notes.push(`${listLabels(skipped)} is skipped but still in the manifest, and is left as it is.`);
  return {
    steps: [...upgrading.steps, ...reshaping.steps],
    changes: [...upgrading.changes, ...reshaping.changes],
    onCancel: upgrading.onCancel,
    notes,
  };
}

function creation(spec: Spec, targets: readonly Target[]): DriverPlan {
  const first = controllersOf(targets).slice(0, 1);
  if (first.length === 0) throw new SlipwayError('refused', 'Every controller is skipped.');
  // The workers download while the first controller starts.
  const atOnce = [
    ...steps.together('initialise', first, (who) => `Initialise the cluster on ${who}`),
    ...steps.staging(workersOf(targets), tagOf(spec.version)),
  ];
  const provision = [
    ...steps.staging(controllersOf(targets), tagOf(spec.version)),
    ...atOnce.map((step) => ({ ...step, batch: 'begin' })),
    ...steps.joining(targets.filter((target) => !first.includes(target))),
  ];
  const configure = [...steps.marking(targets.filter(hasMarks)), steps.applyingManifests(spec)];
  return {
    steps: [...inPhase('provision', provision), ...inPhase('configure', configure)],
    changes: [],
    notes: textSetting(configOf(spec.config), 'network.provider') === 'custom' ? [AWAITS_NETWORK] : [],
  };
}

/** A kubelet registers with most of them, but not with every label, and not if its Node exists already. */
function hasMarks({ host }: Target): boolean {
  const { labels, taints } = marksOf(givenFlags(host));
  return runsPods(host) && labels.length + taints.length > 0;
}

/** A restore stopped the controllers, and ended before the restored one was seen working. */
function abandonRestore({ name, spec, previous }: PlanInput<K0s>, setAside: readonly Machine[]): DriverPlan {
  if (previous && !sameJson(previous, spec)) {
    throw new SlipwayError(
      'refused',
      `A restore is unfinished. Run \`slipway restore ${name}\` again, or apply the manifest unchanged to go back to the data from before it.`,
    );
  }
  const back = steps.together(
    'put-back',
    setAside,
    (who) => `Start ${who} on the data from before the unfinished restore`,
  );
  const restored = setAside.filter(({ facts }) => facts.hasJoined);
  const destructive = restored.length > 0;
  const note = `${listLabels(restored)} first gets wait_timeout to come up on the restored backup. If it does, nothing is put back. If not, its data is kept in abandoned-restore under data_dir.`;
  return {
    steps: inPhase(
      'configure',
      back.map((step) => ({ ...step, destructive })),
    ),
    changes: [],
    notes: destructive ? [note] : [],
  };
}

function resumeCreation(input: ExistingInput<K0s>, wanted: readonly Machine[]): DriverPlan {
  const { name, spec, state, observed } = input;
  if (state.id !== undefined || wanted.some(({ facts }) => facts.hasJoined)) {
    const restore = observed.facts.backups.length > 0 ? `run \`slipway restore ${name}\`, or ` : '';
    const advice = `If the data is lost, ${restore}delete the cluster and apply again.`;
    assertNoneBlank(controllersOf(wanted).filter(isBlank), advice);
    throw new SlipwayError('refused', `No controller holds the cluster's data any more. ${advice}`);
  }
  // A controller that was being initialised stays the first, however the manifest has been reordered.
  const hasService = ({ facts }: Machine): number => Number(facts.service !== undefined);
  const ordered = wanted.toSorted((a, b) => hasService(b) - hasService(a));
  return creation(spec, ordered);
}

function reshape(
  input: ExistingInput<K0s>,
  wanted: readonly Machine[],
  upgraded: readonly Machine[],
): DriverPlan {
  const { spec, previous, observed } = input;
  const { machines, cluster } = observed.facts;
  const joined = joinedHosts(input, wanted);
  const edited = edits(previous, spec);
  const changes: Change[] = [...edited];

  const stale = joined.filter((machine) => {
    const { differences } = setupOf(input, machine, observed.facts);
    changes.push(...drift(spec, machine, differences, edited));
    const needsRestart =
      differences.length > 0 || !machine.facts.running || isCordoned(machine, observed.facts);
    return needsRestart && !upgraded.includes(machine);
  });
  const marked = joined.flatMap((machine) => {
    const found = markEditsOf(input, machine, cluster);
    return found && !isEmpty(found) ? [{ ...machine, edits: found }] : [];
  });
  changes.push(...marked.flatMap((machine) => markChanges(spec, machine, machine.edits)));
  const evicts = marked.some(({ edits: { add } }) =>
    add.taints.some((taint) => taint.endsWith(':NoExecute')),
  );
  const added = wanted.filter(({ facts }) => !facts.hasJoined);
  const leaving = allHosts(input).filter(({ host }) => !spec.hosts.includes(host));
  const dead = leaving.filter(({ label }) => isSkipped(input, label));
  const alive = leaving.filter((target) => !dead.includes(target));
  for (const { host, label } of added) {
    const path = `hosts[${spec.hosts.indexOf(host)}]`;
    changes.push({ path, to: `${host.role} ${label}`, effect: 'in-place' });
  }
  for (const { host, label } of leaving)
    changes.push({ path: 'hosts', from: `${host.role} ${label}`, effect: 'delete' });
  if (leaving.length > 0 && controllersOf(joined).length === 0) {
    throw new SlipwayError(
      'refused',
      'No present controller would remain. Add the new ones in one apply, and remove the old ones in the next.',
    );
  }

  const leader = leaderOf(machines)?.facts;
  // An interrupted join leaves its token valid. Joining a member again only invalidates it.
  const hasLeftTokens = added.length === 0 && machines.some(({ facts }) => facts.hasTokens);
  const withToken = hasLeftTokens ? controllersOf(joined).slice(0, 1) : [];
  const restarting = (targets: Target[]): K0sStep[] =>
    steps.rolling(spec, 'reconfigure', targets, (who) => `Reconfigure and restart ${who}`);
  const removing = (targets: Target[], how: string): K0sStep[] =>
    steps.rolling(spec, 'remove', targets, (who) => `Remove ${who}${how}`);
  const isStopped = ({ facts }: Machine): boolean => !facts.running;
  const planned = [
    ...steps.staging(added, tagOf(spec.version)),
    ...restarting(controllersOf(stale).filter(isStopped)),
    ...restarting(workersOf(stale).filter(({ isStranded }) => isStranded)),
    // etcd takes no new member while a dead one counts against its majority.
    ...removing(dead, ', without reaching it'),
    ...restarting(controllersOf(stale).filter((machine) => !isStopped(machine))),
    ...steps.joining(added),
    ...steps.together('join', withToken, () => 'Invalidate the join tokens that were left'),
    ...restarting(workersOf(stale).filter(({ isStranded }) => !isStranded)),
    ...steps.marking([...marked, ...added.filter(hasMarks)], evicts),
    ...removing(workersOf(alive), ''),
    ...removing(controllersOf(alive), ''),
    leader?.manifestsDigest !== manifestsDigest(spec, leader?.clusterId) && steps.applyingManifests(spec),
  ];
  const isSeedOnly = spec.dynamic_config && edited.some(({ path }) => path.startsWith('config'));
  return {
    steps: inPhase('configure', planned),
    changes,
    notes: isSeedOnly
      ? ['With dynamic_config, cluster-wide settings are changed with `k0s config edit`, not in `config`.']
      : [],
  };
}

export function planDelete(input: Wanted<K0s>): Step[] {
  const reset = steps.together('destroy', allHosts(input), (who) => `Reset ${who}`);
  return inPhase('teardown', reset);
}

/** The hosts may only appear empty, so they are reset all the same. */
export function planLeftovers(input: Wanted<K0s>): Step[] {
  const { id, members } = input.state;
  return id !== undefined || Object.keys(members).length > 0 ? planDelete(input) : [];
}
