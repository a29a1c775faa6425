import {
  SlipwayError,
  TransientError,
  type Change,
  type DriverPlan,
  type ExistingInput,
  type PlanInput,
  type RollbackPlan,
  type Step,
  type Wanted,
} from '../../../sdk/core.ts';
import { noWayBack } from '../actions/upgrade.ts';
import { assertTypesOffered, assertVersionOffered } from '../catalogue.ts';
import { conditionOf, describeFailure } from '../condition.ts';
import { resizesBetween } from '../nodes.ts';
import { runningVersionOf } from '../outputs.ts';
import { ownership } from '../ownership.ts';
import type { Hopsworks } from '../types.ts';
import { sameVersion } from '../versions.ts';
import { replacingChanges, settingChanges } from './changes.ts';
import { StepSequence } from './sequence.ts';
import { pinsOf, wantedVersion } from './pins.ts';
import { planVersion } from './version.ts';

export function plan(input: PlanInput<Hopsworks>): DriverPlan {
  const { observed } = input;
  if (!observed) return planCreate(input);
  // The delete may yet fail, so a new cluster has to wait until this one is confirmed gone.
  if (conditionOf(observed.facts.cluster) === 'deleting') {
    throw new TransientError(
      'The cluster is being deleted at Hopsworks. It can be created again once it has gone.',
    );
  }
  const replacing = replacingChanges(input, observed.spec);
  return replacing.length > 0
    ? planReplace({ ...input, observed }, replacing)
    : planUpdate({ ...input, observed });
}

function planCreate(input: PlanInput<Hopsworks>): DriverPlan {
  const { spec, power } = input;
  if (spec.update_state === 'stop') {
    throw new SlipwayError(
      'refused',
      'A cluster cannot be created stopped. Apply it without `update_state: stop` first, and add that afterwards.',
    );
  }
  const { steps } = StepSequence.creating(spec, wantedVersion(input, undefined))
    .enter('configure')
    .setPorts(spec.open_ports)
    .arriveAt(power, spec);
  return { steps, changes: [], pins: pinsOf(input) };
}

/** The engine plans the delete and the create. Whatever could fail the create is refused here, before the delete. */
function planReplace(input: ExistingInput<Hopsworks>, replacing: Change[]): DriverPlan {
  const { spec, observed } = input;
  const { cluster, catalogue, namesakeId } = observed.facts;
  const version = wantedVersion(input, observed.spec);
  ownership.assertNameFree(input, namesakeId);
  if (catalogue.versions) assertVersionOffered(spec, version, catalogue.versions);
  assertTypesOffered(spec, undefined, catalogue);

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

function planUpdate(input: ExistingInput<Hopsworks>): DriverPlan {
  const { spec, previous, power, observed } = input;
  assertTypesOffered(spec, previous ?? observed.spec, observed.facts.catalogue);

  const sequence = StepSequence.from(observed.facts.cluster);
  const version = planVersion(input, sequence);
  sequence
    .enter('configure')
    .resize(resizesBetween(observed.spec, spec))
    .setPorts(spec.open_ports)
    .arriveAt(power, spec);

  const changes = settingChanges(input);
  const waitsForStart = power === 'stopped' && changes.some(({ path }) => /^(workers|autoscale)/.test(path));
  return {
    steps: sequence.steps,
    changes: [...version.changes, ...changes],
    pins: pinsOf(input),
    onCancel: version.onCancel,
    notes: [
      ...version.notes,
      ...(waitsForStart
        ? ['The cluster stays stopped. Workers and autoscale follow at its next start.']
        : []),
    ],
  };
}

export function planPower({ spec, power, observed }: ExistingInput<Hopsworks>): Step[] {
  return StepSequence.from(observed.facts.cluster).arriveAt(power, spec).steps;
}

export function planRollback({ spec, power, observed }: ExistingInput<Hopsworks>): RollbackPlan {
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

export function planLeftovers({ state }: Wanted<Hopsworks>): Step[] {
  return state.id === undefined ? [] : planDelete();
}

export function planDelete(): Step[] {
  return [
    {
      action: 'delete',
      subject: 'cluster',
      phase: 'teardown',
      title: 'Delete the cluster',
      destructive: true,
    },
  ];
}
