import { asChanges, type Difference } from '../../../sdk/compare.ts';
import { diff, SlipwayError } from '../../../sdk/core.ts';
import type { Change, DriverPlan, ExistingInput, PlanInput, Step, Wanted } from '../../../sdk/core.ts';
import { inPhase } from '../../../sdk/steps.ts';
import { step } from '../actions/actions.ts';
import { CLUSTER_FIELDS, differences, inPlace } from '../fields/mappings.ts';
import { assertNameFree, wantedPlace } from '../ownership.ts';
import { health, isBeingCreated, phaseOf } from '../phases.ts';
import { CLUSTER_NAME, type Spec } from '../spec/spec.ts';
import type { TanzuAks } from '../types.ts';
import { satisfies } from '../versions.ts';
import { planPools } from './pools.ts';
import { planUpgrade } from './upgrade.ts';

type Input = ExistingInput<TanzuAks>;

const CREATE = step('create', 'cluster', 'Create the cluster and its node pools', {});
const UPDATE = step('update', 'cluster', "Update the cluster's settings", {});
const DELETE = step('delete', 'cluster', 'Delete the cluster and its node pools', {});
const AWAIT_READY = step('await-ready', 'cluster', 'Wait for the work under way', {});
const AWAIT_KUBECONFIG = step('await-kubeconfig', 'cluster', 'Wait for the kubeconfig', {});

export function plan({ observed, ...wanted }: PlanInput<TanzuAks>): DriverPlan {
  if (!observed || phaseOf(observed.facts.cluster) === 'DELETING') return planCreate(wanted);
  const input = { ...wanted, observed };
  const found = clusterDifferences(input);
  if (!found.some(({ effect }) => effect === 'replace')) return planUpdate(input, found);

  assertNameFree(input, observed.facts.namesakeId);
  // The version is the one field here that upgrades. It may leave out its patch, and so differ only as text.
  const keepsVersion = satisfies(
    observed.spec.config.kubernetes_version,
    input.spec.config.kubernetes_version,
  );
  const changed = found.filter(({ effect }) => effect !== 'upgrade' || !keepsVersion);
  return { steps: [], changes: [...asChanges(changed), ...planPools(input, false).changes] };
}

export function planDelete(): Step[] {
  return inPhase('teardown', [{ ...DELETE, destructive: true }]);
}

function planCreate(input: Wanted<TanzuAks>): DriverPlan {
  if (!CLUSTER_NAME.pattern.test(wantedPlace(input).name)) {
    throw new SlipwayError(
      'invalid',
      `The name of an AKS cluster must be ${CLUSTER_NAME.rule}. Set spec.name.`,
    );
  }
  const wait = inPhase('configure', [input.spec.wait_for_kubeconfig && AWAIT_KUBECONFIG]);
  return { steps: [...inPhase('provision', [CREATE]), ...wait], changes: [] };
}

function planUpdate(input: Input, found: Difference[]): DriverPlan {
  const { spec, observed } = input;
  const { cluster, kubeconfig } = observed.facts;
  const upgrade = planUpgrade(input);
  const resumesCreate = isBeingCreated(cluster);
  if (resumesCreate && upgrade.steps.length > 0) {
    throw new SlipwayError(
      'refused',
      'The cluster is still being created. Finish that with its first version and images, and upgrade afterwards.',
    );
  }

  const edits = inPlace(found);
  const pools = planPools(input, upgrade.steps.length > 0);
  const work = [
    ...(resumesCreate ? inPhase('provision', [CREATE]) : upgrade.steps),
    ...inPhase('configure', [edits.length > 0 && UPDATE, ...pools.steps]),
  ];
  const condition = health(input);
  const waits = inPhase('configure', [
    work.length === 0 && condition.status === 'pending' && AWAIT_READY,
    spec.wait_for_kubeconfig && kubeconfig?.status !== 'done' && AWAIT_KUBECONFIG,
  ]);
  return {
    steps: [...work, ...waits],
    changes: [...upgrade.changes, ...asChanges(edits), ...pools.changes, ...ownSettingChanges(input)],
    onCancel: upgrade.onCancel,
    notes: [...upgrade.notes, ...(condition.status === 'failed' ? [condition.reason] : []), ...pools.notes],
  };
}

export function clusterDifferences({ name, spec, previous, observed }: Input): Difference[] {
  const named = (each: Spec): Spec => ({ ...each, name: each.name ?? name });
  return differences(CLUSTER_FIELDS, {
    observed: named(observed.spec),
    wanted: named(spec),
    previous: previous && named(previous),
  });
}

function ownSettingChanges({ spec, previous = spec }: Input): Change[] {
  const [from, to] = [previous, spec].map(({ ready_wait_timeout, wait_for_kubeconfig }) => ({
    ready_wait_timeout,
    wait_for_kubeconfig,
  }));
  return diff(from, to, () => 'in-place');
}
