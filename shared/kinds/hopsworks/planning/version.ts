/** The part of a plan that moves the version: forwards, or back out of an upgrade that has not finished. */
import {
  secondsOf,
  SlipwayError,
  type CancelCaveat,
  type Change,
  type ExistingInput,
} from '../../../sdk/core.ts';
import { assertUpgradeOffered } from '../catalogue.ts';
import { conditionOf } from '../condition.ts';
import { runningVersionOf } from '../outputs.ts';
import { namedRegistryOf, registryOf, withRegistry } from '../placement.ts';
import type { Spec } from '../spec/spec.ts';
import type { Hopsworks } from '../types.ts';
import { needsRegistry, sameVersion } from '../versions.ts';
import { registryChange } from './changes.ts';
import type { StepSequence } from './sequence.ts';
import { wantedVersion } from './pins.ts';

interface VersionPlan {
  readonly changes: Change[];
  readonly notes: string[];
  readonly onCancel?: CancelCaveat;
}

/** Adds its steps to `sequence`. */
export function planVersion(input: ExistingInput<Hopsworks>, sequence: StepSequence): VersionPlan {
  const { version: current, upgradeInProgress: unfinished } = input.observed.facts.cluster;
  const from = unfinished?.from ?? current;
  const wanted = wantedVersion(input, input.observed.spec);

  if (unfinished && ![unfinished.from, unfinished.to].some((version) => sameVersion(version, wanted))) {
    throw new SlipwayError(
      'refused',
      `The upgrade from ${unfinished.from} to ${unfinished.to} has not finished, so the version cannot become ` +
        `${wanted}. Apply ${unfinished.to} to complete it, or ${unfinished.from} to roll it back.`,
    );
  }
  if (!sameVersion(from, wanted)) return planUpgrade(input, sequence, from, wanted);

  assertRegistryKept(input);
  if (!unfinished) return { changes: [], notes: [] };
  sequence.enter('configure').rollBack(wanted);
  return {
    changes: [{ path: 'version', from: unfinished.to, to: wanted, effect: 'restart' }],
    notes: [`The upgrade to ${unfinished.to} has not finished. Hopsworks can roll it back only if it fails.`],
  };
}

function planUpgrade(
  input: ExistingInput<Hopsworks>,
  sequence: StepSequence,
  from: string,
  to: string,
): VersionPlan {
  const { spec, previous, power, lifecycle, observed } = input;
  const { cluster, catalogue } = observed.facts;
  const hasFailed = conditionOf(cluster) === 'upgrade-failed';
  const isUnderWay = Boolean(cluster.upgradeInProgress) && !hasFailed;
  const keepsBackups = cluster.backupRetentionPeriod > 0;
  if (catalogue.versions) assertUpgradeOffered(spec, from, to, catalogue.versions);

  if (hasFailed) sequence.enter('preflight').rollBack(from);
  if (!isUnderWay) {
    sequence.enter('preflight').start();
    if (keepsBackups) sequence.enter('snapshot').backUp();
  }
  const registry = namedRegistryOf(spec) ?? registryOf(observed.spec);
  sequence.enter('upgrade').upgrade(to, needsRegistry(to) ? registry : undefined);
  // An upgrade takes the workers away. They come back with the other edits, unless a soak lies in between.
  if (secondsOf(lifecycle.upgrade.soak) > 0 && power === 'running') {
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

/** A registry that the cluster does not use yet may be named at any time. It is sent with the next upgrade. */
function assertRegistryKept(input: ExistingInput<Hopsworks>): void {
  const change = registryChange(input);
  const isEdited = !input.previous || namedRegistryOf(input.previous) !== namedRegistryOf(input.spec);
  if (change?.from === undefined || !isEdited) return;
  throw new SlipwayError(
    'refused',
    `Hopsworks changes spec.${change.path} only during an upgrade. ` +
      `Keep it at ${namedRegistryOf(input.observed.spec)}, or change spec.version with it.`,
  );
}

export function runningSpec({
  previous,
  observed,
}: ExistingInput<Hopsworks> & { readonly previous: Spec }): Spec {
  return { ...previous, version: runningVersionOf(observed.facts.cluster) };
}

export function upgradedSpec(previous: Spec, desired: Spec): Spec {
  const upgraded = { ...previous, version: desired.version ?? previous.version };
  return withRegistry(upgraded, namedRegistryOf(desired));
}
