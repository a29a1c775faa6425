import { digestOf, TransientError, type Change, type Driver } from '../../../sdk/core.ts';
import type { DriverPlan, ExistingInput, PlanInput, RollbackPlan } from '../../../sdk/core.ts';
import { inPhase } from '../../../sdk/steps.ts';
import { assertTypesOffered, assertUpgradeOffered, assertVersionOffered, refusal } from '../catalogue.ts';
import { conditionOf, describeFailure, runningVersionOf } from '../condition.ts';
import { ownership } from '../ownership.ts';
import { namedRegistryOf, registryOf } from '../placement.ts';
import type { Hopsworks } from '../types.ts';
import { needsRegistry, noWayBack, sameVersion, wantedVersion } from '../versions.ts';
import { replacingChanges, settingChanges } from './changes.ts';
import { step, StepSequence } from './sequence.ts';

type Input = ExistingInput<Hopsworks>;
type VersionPlan = Omit<DriverPlan, 'steps'>;

const DELETE = { ...step('delete', 'cluster', 'Delete the cluster'), destructive: true };

export const planners: Driver<Hopsworks>['plan'] = {
  apply(input) {
    const { observed } = input;
    if (!observed) return planCreate(input);
    // The delete may yet fail, so a new cluster has to wait until this one is confirmed gone.
    if (conditionOf(observed.facts.cluster) === 'deleting') {
      throw new TransientError(
        'The cluster is being deleted at Hopsworks. It can be created again once it has gone.',
      );
    }
    const replacing = replacingChanges(input, observed.spec);
    const existing = { ...input, observed };
    return replacing.length > 0 ? planReplace(existing, replacing) : planUpdate(existing);
  },
  delete: () => inPhase('teardown', [DELETE]),
  leftovers: ({ state }) => inPhase('teardown', [state.id !== undefined && DELETE]),
  power: ({ spec, power, observed }) => StepSequence.from(observed.facts.cluster).arriveAt(power, spec).steps,
};

function planCreate(input: PlanInput<Hopsworks>): DriverPlan {
  const { spec, power } = input;
  if (spec.update_state === 'stop') {
    throw refusal(
      'A cluster cannot be created stopped. Apply it without `update_state: stop` first, and add that afterwards.',
    );
  }
  const { steps } = StepSequence.creating(spec, wantedVersion(input))
    .enter('configure')
    .setPorts(spec.open_ports)
    .arriveAt(power, spec);
  return { steps, changes: [], pins: pinsOf(input) };
}

/** The engine plans the delete and the create. Whatever could fail the create is refused here, before the delete. */
function planReplace(input: Input, replacing: Change[]): DriverPlan {
  const { spec, observed } = input;
  const { cluster, versions, instanceTypes, namesakeId } = observed.facts;
  const version = wantedVersion(input, observed.spec);
  ownership.assertNameFree(input, namesakeId);
  if (versions) assertVersionOffered(spec, version, versions);
  assertTypesOffered(spec, instanceTypes);

  const versionChanges: Change[] = sameVersion(cluster.version, version)
    ? []
    : [{ path: 'version', from: cluster.version, to: version, effect: 'in-place' }];
  const bucket = spec.aws_attributes?.bucket.name;
  const keepsBucket = bucket !== undefined && bucket === observed.spec.aws_attributes?.bucket.name;
  return {
    steps: [],
    changes: [...replacing, ...versionChanges, ...settingChanges(input)],
    pins: pinsOf(input),
    notes: keepsBucket
      ? [`The bucket ${bucket} outlives the old cluster, and a new one needs an empty bucket. Name another.`]
      : [],
  };
}

function planUpdate(input: Input): DriverPlan {
  const { spec, previous, power, observed } = input;
  assertTypesOffered(spec, observed.facts.instanceTypes, previous ?? observed.spec);

  const sequence = StepSequence.from(observed.facts.cluster);
  const { changes: versionChanges, notes = [], onCancel } = planVersion(input, sequence);
  const { steps } = sequence
    .enter('configure')
    .resize(observed.spec, spec)
    .setPorts(spec.open_ports)
    .arriveAt(power, spec);

  const changes = settingChanges(input);
  if (power === 'stopped' && changes.some(({ path }) => /^(workers|autoscale)/.test(path))) {
    notes.push('The cluster stays stopped. Workers and autoscale follow at its next start.');
  }
  return { steps, changes: [...versionChanges, ...changes], pins: pinsOf(input), onCancel, notes };
}

/** Adds the steps that move the version to `sequence`: forwards, or back out of an upgrade that has not finished. */
function planVersion(input: Input, sequence: StepSequence): VersionPlan {
  const { spec, previous, observed } = input;
  const { cluster } = observed.facts;
  const unfinished = cluster.upgradeInProgress;
  const wanted = wantedVersion(input, observed.spec);

  if (unfinished && ![unfinished.from, unfinished.to].some((version) => sameVersion(version, wanted))) {
    throw refusal(
      `The upgrade from ${unfinished.from} to ${unfinished.to} has not finished, so the version cannot become ` +
        `${wanted}. Apply ${unfinished.to} to complete it, or ${unfinished.from} to roll it back.`,
    );
  }
  if (!sameVersion(runningVersionOf(cluster), wanted)) return planUpgrade(input, sequence, wanted);

  // A registry that the cluster does not use yet may be named at any time. It is sent with the next upgrade.
  const change = registryChange(input);
  if (change?.from !== undefined && (!previous || namedRegistryOf(previous) !== namedRegistryOf(spec))) {
    throw refusal(
      `Hopsworks changes spec.${change.path} only during an upgrade. ` +
        `Keep it at ${namedRegistryOf(observed.spec)}, or change spec.version with it.`,
    );
  }
  if (!unfinished) return { changes: [] };
  sequence.enter('configure').rollBack(wanted);
  return {
    changes: [{ path: 'version', from: unfinished.to, to: wanted, effect: 'restart' }],
    notes: [`The upgrade to ${unfinished.to} has not finished. Hopsworks can roll it back only if it fails.`],
  };
}

function planUpgrade(input: Input, sequence: StepSequence, to: string): VersionPlan {
  const { spec, previous, power, servesAtGate, observed } = input;
  const { cluster, versions } = observed.facts;
  const from = runningVersionOf(cluster);
  const hasFailed = conditionOf(cluster) === 'upgrade-failed';
  const isUnderWay = Boolean(cluster.upgradeInProgress) && !hasFailed;
  const keepsBackups = cluster.backupRetentionPeriod > 0;
  if (versions) assertUpgradeOffered(spec, from, to, versions);

  if (hasFailed) sequence.enter('preflight').rollBack(from);
  if (!isUnderWay) {
    sequence.enter('preflight').start();
    if (keepsBackups) sequence.enter('snapshot').backUp();
  }
  const registry = namedRegistryOf(spec) ?? registryOf(observed.spec);
  sequence.enter('upgrade').upgrade(to, needsRegistry(to) ? registry : undefined);
  // An upgrade takes the workers away. They come back with the other edits, unless they are needed before.
  if (servesAtGate && power === 'running') {
    sequence.arriveAt(power, previous ?? observed.spec);
  }

  const newRegistry = registryChange(input);
  return {
    changes: [{ path: 'version', from, to, effect: 'upgrade' }, ...(newRegistry ? [newRegistry] : [])],
    notes: keepsBackups ? [] : ['No backup is taken first, as backup_retention_period is 0.'],
    onCancel: {
      irreversible:
        `Hopsworks cannot interrupt the upgrade to ${to}, and rolls back only one that fails. ` +
        'The cluster may be left without its workers until the upgrade is retried.',
    },
  };
}

/** The registry that the manifest names, where the cluster has another or none. */
function registryChange({ spec, observed }: Input): Change | undefined {
  const from = namedRegistryOf(observed.spec);
  const to = namedRegistryOf(spec);
  if (to === undefined || to === from) return undefined;
  const path = spec.aws_attributes
    ? 'aws_attributes.ecr_registry_account_id'
    : 'azure_attributes.acr_registry_name';
  return { path, from, to, effect: 'upgrade' };
}

export function planRollback({ spec, power, observed }: Input): RollbackPlan {
  const { cluster } = observed.facts;
  const oldVersion = runningVersionOf(cluster);
  if (spec.version !== undefined && !sameVersion(spec.version, oldVersion)) {
    return { impossible: noWayBack(oldVersion, spec.version) };
  }
  if (['broken', 'deleting'].includes(conditionOf(cluster))) return { impossible: describeFailure(cluster) };
  const sequence = StepSequence.from(cluster).enter('rollback');
  if (cluster.upgradeInProgress) sequence.rollBack(spec.version ?? oldVersion);
  return { steps: sequence.arriveAt(power, spec).steps };
}

/** What a manifest may leave open, and what must not move once it has been chosen. */
function pinsOf(input: PlanInput<Hopsworks>): Record<string, unknown> {
  const { spec, previous, observed, marker } = input;
  const pins: Record<string, unknown> = {};
  if (spec.version === undefined) pins.version = wantedVersion(input, observed?.spec);
  if (spec.azure_attributes && spec.azure_attributes.container.name === undefined) {
    // A container outlives its cluster, so each new cluster gets a new name, derived from the one before.
    const newName = `hopsworksai-${digestOf([marker, previous?.azure_attributes?.container.name]).slice(0, 13)}`;
    pins.azure_attributes = {
      container: { name: observed?.spec.azure_attributes?.container.name ?? newName },
    };
  }
  return pins;
}
