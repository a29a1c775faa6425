/** The ways back: the kept binaries, and a backup. */
import { SlipwayError, type ExistingInput, type RollbackPlan, type Step } from '../../../sdk/core.ts';
import { inPhase } from '../../../sdk/steps.ts';
import { isBackupOf, versionOfBackup } from '../actions/backup.ts';
import { runsVersion } from '../actions/roll.ts';
import { isCordoned } from '../health.ts';
import { hasBinary } from '../host/binary.ts';
import { markEditsOf } from '../host/setup.ts';
import { pathsToUndo } from '../host/undo.ts';
import { listLabels, shortList } from '../messages.ts';
import { isEmpty } from '../node-marks.ts';
import { controllersOf, labelsOf, workersOf, type Target } from '../spec/host.ts';
import type { Spec } from '../spec/spec.ts';
import { allHosts, isBlank, isSkipped, listed, storageOn, type Machine } from '../survey.ts';
import type { K0s } from '../types.ts';
import { compareVersions, minorsBetween, tagOf, VERSION } from '../versions.ts';
import * as steps from './steps.ts';
import type { K0sStep } from './steps.ts';
import { backupBefore, joinedHosts } from './upgrade.ts';

const NO_TARGET = 'Every controller is skipped, so there is none to restore to.';

export function planRollback(input: ExistingInput<K0s>): RollbackPlan {
  const { spec, state, observed, lifecycle, flags } = input;
  const { machines, unreachable, cluster } = observed.facts;
  const version = tagOf(spec.version);
  const joined = joinedHosts(input, machines).filter(({ isOurs }) => isOurs);
  const moved = joined.filter(
    (machine) =>
      !runsVersion(machine, version) ||
      isCordoned(machine, observed.facts) ||
      pathsToUndo(machine.facts.undo, version).length > 0,
  );
  const ran = [state.datastoreVersion, ...controllersOf(joined).map(({ facts }) => facts.running?.version)];
  const newer = ran.find((found) => found !== undefined && minorsBetween(version, found) > 0);

  // A host that is unreachable, or appears empty, may have moved. Its step checks again, and comes last.
  const unknown = [...unreachable, ...machines.filter(isBlank)].filter(({ label }) => state.members[label]);
  const back = (targets: readonly Target[]): K0sStep[] =>
    steps.rolling(spec, 'change-version', targets, (who) => `Put ${who} back on ${version}`);
  const lacking = moved.filter((machine) => !hasBinary(machine, version));
  const own = moved.filter(({ host, facts }) => host.use_existing_k0s && facts.installed !== version);
  if (own.length > 0) {
    const command = `slipway rollback ${input.name}`;
    return {
      impossible: `With use_existing_k0s, Slipway replaces no binary. Put ${version} back on ${listLabels(own)}, and run \`${command}\`.`,
    };
  }
  const staged = steps.staging(lacking, version);
  const workers = back([...workersOf(moved), ...workersOf(unknown)]);
  const marked = steps.marking(
    joined.filter((machine) => {
      const edits = markEditsOf(input, machine, cluster);
      return edits && !isEmpty(edits);
    }),
  );

  if (newer === undefined) {
    const down = controllersOf(moved).filter(({ facts }) => !facts.isApiReady);
    const up = controllersOf(moved).filter(({ facts }) => facts.isApiReady);
    // These were emptied by a restore that was cut short.
    const emptied = controllersOf(machines).filter(
      (machine) =>
        machine.isOurs && !machine.facts.hasJoined && !isBlank(machine) && spec.hosts.includes(machine.host),
    );
    // Workers go before controllers, as none may be newer than its API server.
    const reverted = [...staged, ...back(down), ...workers, ...back([...up, ...controllersOf(unknown)])];
    const rejoined = [...steps.staging(emptied, version), ...steps.joining(emptied)];
    return { steps: inPhase('rollback', [...reverted, ...rejoined, ...marked]) };
  }

  const reason = `A controller has run ${newer}, and k0s cannot run ${version} on data that a later minor version has written.`;
  const backup = backupBefore(input, version);
  const impossible = (why: string): RollbackPlan => ({ impossible: `${reason} ${why}` });
  if (!backup) return impossible('There is no backup from before the upgrade, so the only way is forward.');
  if (!flags.restoreBackup && !lifecycle.upgrade.restore_backup)
    return impossible(
      `The only way back is to restore the backup of ${backup.createdAt}, which loses all that was written since.`,
    );
  if (controllersOf(listed(input)).length === 0) return impossible(NO_TARGET);
  const restored = restoring(input, backup.id, false);
  const ordered = cluster ? [...workers, ...restored] : [...restored, ...workers];
  return { steps: inPhase('rollback', [...staged, ...ordered, ...marked]) };
}

/** The version that all hosts last ran. One that an unfinished upgrade has moved still has that binary. */
export function runningSpec(input: ExistingInput<K0s> & { readonly previous: Spec }): Spec {
  const { spec, previous, observed } = input;
  const stored = tagOf(previous.version);
  const isEarlier = (version: string | undefined): version is string =>
    version !== undefined && compareVersions(version, spec.version) < 0;
  const versionsOf = ({ facts: { running, installed, staged } }: Machine): string[] => {
    if (isEarlier(running?.version)) return [running.version];
    const kept = [installed, ...staged.filter((name) => VERSION.test(name))].filter(isEarlier);
    return kept.filter((version) => compareVersions(version, stored) >= 0);
  };
  const [version = stored] = observed.facts.machines
    .filter(({ facts, isOurs }) => isOurs && facts.hasJoined)
    .flatMap(versionsOf)
    .sort(compareVersions);
  return version === stored ? previous : { ...previous, version };
}

function assertOwnDatastore({ observed }: ExistingInput<K0s>): void {
  if (controllersOf(observed.facts.machines).some((controller) => storageOn(controller) === 'external'))
    throw new SlipwayError(
      'refused',
      'k0s cannot back up or restore an external datastore. Use its own tools.',
    );
}

export function planBackup(input: ExistingInput<K0s>): Step[] {
  assertOwnDatastore(input);
  return inPhase('configure', [steps.backingUp(false)]);
}

export function planRestore(input: ExistingInput<K0s>, subject: string | undefined): Step[] {
  assertOwnDatastore(input);
  const { spec, state, observed } = input;
  const { backups } = observed.facts;
  const backup = backups.find(({ id }) => id === (subject ?? id));
  if (!backup) {
    const known = backups.length > 0 ? `It has ${shortList(backups.map(({ id }) => id))}.` : 'It has none.';
    throw new SlipwayError('not-found', `The cluster has no such backup. ${known}`);
  }
  if (minorsBetween(versionOfBackup(backup.id), spec.version) !== 0) {
    throw new SlipwayError(
      'refused',
      `Backup ${backup.id} is of another minor version than ${spec.version}. Restore it to a cluster of its own version.`,
    );
  }
  return inPhase('configure', restoring(input, backup.id, !isBackupOf(backup.id, state.id)));
}

/** A restore yields one etcd member, so the other controllers are emptied and join afresh. */
function restoring(input: ExistingInput<K0s>, backup: string, rejoinsWorkers: boolean): K0sStep[] {
  const targets = listed(input);
  const [first, ...others] = controllersOf(targets);
  if (!first) throw new SlipwayError('refused', NO_TARGET);
  const rest = allHosts(input).filter(({ label }) => label !== first.label && !isSkipped(input, label));
  const goal = { backup, onto: first.label, wipe: labelsOf(rejoinsWorkers ? rest : controllersOf(rest)) };
  const absent = labelsOf(input.observed.facts.machines.filter(({ facts }) => !facts.hasJoined));
  const workers = workersOf(targets).filter(({ label }) => rejoinsWorkers || absent.includes(label));
  const title = `Restore backup ${backup} on controller ${first.label}`;
  return [
    ...steps.staging([first, ...others, ...workers], tagOf(input.spec.version)),
    { ...steps.step('restore', backup, title, goal), destructive: true, disruptive: true },
    ...steps.joining([...others, ...workers]),
  ];
}
