/** The steps from the version that runs to the manifest's. */
import type { Backup, CancelCaveat, DriverPlan, ExistingInput, Wanted } from '../../../sdk/core.ts';
import { inPhase } from '../../../sdk/steps.ts';
import { versionOfBackup } from '../actions/backup.ts';
import { isCordoned, isLost, problemOf } from '../health.ts';
import { assertNoneBlank, listLabels } from '../messages.ts';
import { controllersOf } from '../spec/host.ts';
import { evictTaintOf } from '../spec/spec.ts';
import { storageOn, type Machine } from '../survey.ts';
import type { K0s } from '../types.ts';
import { compareVersions, minorsBetween, tagOf } from '../versions.ts';
import { assertUpgradable } from './checks.ts';
import * as steps from './steps.ts';

/** Those that have joined, the unhealthy first: what is down is repaired before anything else is taken down. */
export function joinedHosts({ spec, observed }: ExistingInput<K0s>, machines: readonly Machine[]): Machine[] {
  const isHealthy = (machine: Machine): number =>
    Number(problemOf(spec, machine, observed.facts) === undefined && !isCordoned(machine, observed.facts));
  return machines
    .filter(({ facts }) => facts.hasJoined)
    .toSorted((left, right) => isHealthy(left) - isHealthy(right));
}

/** `restarted` are the hosts that it restarts. Each gets its other changes in that restart. */
export function upgrade(
  input: ExistingInput<K0s>,
  joined: readonly Machine[],
): DriverPlan & { restarted: Machine[] } {
  const { spec, observed, lifecycle, state } = input;
  const version = tagOf(spec.version);
  assertUpgradable(input, joined);
  const versionsOf = ({ facts }: Machine): string[] => [
    facts.installed ?? version,
    facts.running?.version ?? version,
  ];
  const [from = version] = joined.flatMap(versionsOf).sort(compareVersions);
  if (from === version) return { steps: [], changes: [], restarted: [] };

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
    ({ host, facts }) =>
      (host.use_existing_k0s ? facts.running?.version : facts.installed) !== version &&
      (facts.running !== undefined || !wasBegun),
  );
  const hasBackup = controllersOf(joined).every((controller) => storageOn(controller) !== 'external');
  const isMinor = minorsBetween(from, version) > 0;
  const canRestore = hasBackup && (isFresh || backupBefore(input, from) !== undefined);
  const upgrading = steps.rolling(spec, 'change-version', todo, (who) => `Upgrade ${who} to ${version}`);
  const own = todo.filter(({ host }) => host.use_existing_k0s);
  const byHand =
    own.length > 0 &&
    `Slipway cannot roll ${listLabels(own)} back until you have put the binary of ${from} back (use_existing_k0s).`;
  const notes = [
    byHand,
    evictTaintOf(spec)?.endsWith(':NoExecute') === true &&
      !spec.no_drain &&
      'The evict taint is NoExecute, so pods leave a node whatever their disruption budgets say.',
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
    onCancel: byHand ? { irreversible: byHand } : isMinor ? cancelCaveat(input, canRestore) : undefined,
    restarted: todo,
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
