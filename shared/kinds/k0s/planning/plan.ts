import {
  SlipwayError,
  type Backup,
  type CancelCaveat,
  type Change,
  type DriverPlan,
  type ExistingInput,
  type PlanInput,
  type Step,
  type Wanted,
} from '../../../sdk/core.ts';
import { inPhase } from '../../../sdk/steps.ts';
import { manifestsDigest } from '../actions/actions.ts';
import { versionOfBackup } from '../actions/backup.ts';
import { isCordoned, isLost, problemOf } from '../health.ts';
import { setupOf } from '../host/setup.ts';
import { assertNoneBlank, assertReached, listLabels } from '../messages.ts';
import { controllersOf, labelOf, targetOf, workersOf, type Target } from '../spec/host.ts';
import type { Spec } from '../spec/spec.ts';
import { allHosts, isBlank, isSkipped, leaderOf, listed, storageOn, type Machine } from '../survey.ts';
import type { K0s } from '../types.ts';
import { compareVersions, minorsBetween, tagOf } from '../versions.ts';
import { drift, edits, replacements } from './changes.ts';
import { assertAttached, assertFit, assertSkipsKnown, assertUpgradable } from './checks.ts';
import * as steps from './steps.ts';
import type { K0sStep } from './steps.ts';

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
  const existing = { ...input, observed };
  const wanted = machines.filter(({ host }) => spec.hosts.includes(host));
  const [seed] = controllersOf(machines).filter(({ facts }) => facts.hasJoined);
  if (!seed) return resumeCreation(existing, wanted);

  const replacing = replacements(spec, seed);
  if (replacing.length > 0) return { steps: [], changes: replacing };
  const upgrading = upgrade(existing, joinedHosts(existing, wanted));
  const reshaping = reshape(existing, wanted);
  const notes = [upgrading, reshaping].flatMap((part) => part.notes ?? []);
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

/** Those that have joined, the unhealthy first: what is down is repaired before anything else is taken down. */
export function joinedHosts({ spec, observed }: ExistingInput<K0s>, machines: readonly Machine[]): Machine[] {
  const isHealthy = (machine: Machine): number =>
    Number(problemOf(spec, machine, observed.facts) === undefined && !isCordoned(machine, observed.facts));
  return machines
    .filter(({ facts }) => facts.hasJoined)
    .toSorted((left, right) => isHealthy(left) - isHealthy(right));
}

function creation(spec: Spec, targets: readonly Target[]): DriverPlan {
  const first = controllersOf(targets).slice(0, 1);
  if (first.length === 0) throw new SlipwayError('refused', 'Every controller is skipped.');
  const provision = [
    ...steps.staging(targets, tagOf(spec.version)),
    ...steps.together('initialise', first, (who) => `Initialise the cluster on ${who}`),
    ...steps.joining(targets.filter((target) => !first.includes(target))),
  ];
  return {
    steps: [...inPhase('provision', provision), ...inPhase('configure', [steps.applyingManifests(spec)])],
    changes: [],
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

function upgrade(input: ExistingInput<K0s>, joined: readonly Machine[]): DriverPlan {
  const { spec, observed, lifecycle, state } = input;
  const version = tagOf(spec.version);
  assertUpgradable(input, joined);
  const versionsOf = ({ facts }: Machine): string[] => [
    facts.installed ?? version,
    facts.running?.version ?? version,
  ];
  const [from = version] = joined.flatMap(versionsOf).sort(compareVersions);
  if (from === version) return { steps: [], changes: [] };

  // It would be left out of the upgrade, and the cluster could then pass no health check.
  const lost = observed.facts.machines.filter((machine) => isLost(state, machine, observed.facts));
  const skips = lost.map(({ label }) => `--skip-host ${label}`);
  assertNoneBlank(lost, `To upgrade the other hosts, pass ${skips.join(' ')}.`);

  const isBehind = (machine: Machine): boolean => versionsOf(machine).some((found) => found !== version);
  // A host that an earlier attempt left stopped or cordoned is finished before the next is begun.
  const todo = joined.filter(
    (machine) => isBehind(machine) || !machine.facts.running || isCordoned(machine, observed.facts),
  );
  // Once a controller has moved, the backup to go back to is the one that was taken before.
  const wasBegun = state.datastoreVersion === version;
  const isFresh = controllersOf(joined).every(
    ({ facts }) => facts.installed !== version && (facts.running !== undefined || !wasBegun),
  );
  const hasBackup = controllersOf(joined).every((controller) => storageOn(controller) !== 'external');
  const isMinor = minorsBetween(from, version) > 0;
  const canRestore = hasBackup && (isFresh || backupBefore(input, from) !== undefined);
  const upgrading = steps.rolling(spec, 'change-version', todo, (who) => `Upgrade ${who} to ${version}`);
  const notes = [
    !hasBackup && 'k0s cannot back up an external datastore. Back it up yourself before you go on.',
    canRestore &&
      isMinor &&
      !lifecycle.upgrade.restore_backup &&
      `Once a controller has run ${version}, the only way back is to restore the backup from before the upgrade, which loses later writes.`,
  ];
  return {
    steps: [
      ...inPhase('preflight', [
        ...steps.together('check-health', isFresh ? joined : [], () => 'Check that the cluster is healthy'),
        ...steps.staging(todo, version),
      ]),
      ...inPhase('snapshot', [isFresh && hasBackup && steps.backingUp(true)]),
      ...inPhase(
        'upgrade',
        upgrading.map((step) => ({ ...step, gated: true })),
      ),
    ],
    changes: [{ path: 'version', from, to: version, effect: 'upgrade' }],
    notes: notes.filter((note) => note !== false),
    onCancel: isMinor ? cancelCaveat(input, canRestore) : undefined,
  };
}

function cancelCaveat({ spec, lifecycle }: Wanted<K0s>, canRestore: boolean): CancelCaveat {
  const reason = `Once a controller has run ${tagOf(spec.version)}, k0s cannot go back`;
  if (!canRestore) return { irreversible: `${reason}, and there is no backup to restore.` };
  return lifecycle.upgrade.restore_backup
    ? { loses: 'Restoring the backup from before the upgrade loses all that was written since.' }
    : { irreversible: `${reason} unless the backup from before the upgrade is restored.` };
}

/** The backup that the latest upgrade took, if it can be restored to `version`. */
export function backupBefore({ state, observed }: ExistingInput<K0s>, version: string): Backup | undefined {
  return observed.facts.backups.find(
    ({ id }) => id === state.upgradeBackup && minorsBetween(versionOfBackup(id), version) === 0,
  );
}

function reshape(input: ExistingInput<K0s>, wanted: readonly Machine[]): DriverPlan {
  const { spec, previous, observed } = input;
  const { machines } = observed.facts;
  const joined = joinedHosts(input, wanted);
  const edited = edits(previous, spec);
  const changes: Change[] = [...edited];

  const stale = joined.filter((machine) => {
    const { differences } = setupOf(spec, machine, machines);
    changes.push(...drift(spec, machine, differences, edited));
    return differences.length > 0 || !machine.facts.running || isCordoned(machine, observed.facts);
  });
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

/** The version, and where each host gets it from. */
export function upgradedSpec(previous: Spec, desired: Spec): Spec {
  const next = new Map(desired.hosts.map((host) => [labelOf(host.ssh), host]));
  const hosts = previous.hosts.map((host) => {
    const { k0s_download_url, k0s_binary_path, k0s_sha256 } = next.get(labelOf(host.ssh)) ?? host;
    return { ...host, k0s_download_url, k0s_binary_path, k0s_sha256 };
  });
  return { ...previous, version: desired.version, hosts };
}
