import { asChanges, type Difference } from '../../../sdk/compare.ts';
import {
  diff,
  SlipwayError,
  type Change,
  type DriverPlan,
  type ExistingInput,
  type PlanInput,
  type Step,
  type Wanted,
} from '../../../sdk/core.ts';
import { inPhase } from '../../../sdk/steps.ts';
import { step, type TanzuStep } from '../actions/actions.ts';
import { CLUSTER_FIELDS } from '../fields/cluster.ts';
import { differences, inPlace } from '../fields/traits.ts';
import { assertNameFree, wantedPlace } from '../ownership.ts';
import { hasFailed, health, isBeingCreated, isReady, phaseOf } from '../phases.ts';
import { CLUSTER_NAME, type Spec } from '../spec/spec.ts';
import type { TanzuAks } from '../types.ts';
import { planPools } from './pools.ts';
import { planUpgrade } from './upgrade.ts';

type Input = ExistingInput<TanzuAks>;

const CREATE = step('create', 'cluster', 'Create the cluster and its node pools', {});
const UPDATE = step('update', 'cluster', "Update the cluster's settings", {});
const DELETE = step('delete', 'cluster', 'Delete the cluster and its node pools', {});
const AWAIT_READY = step('await-ready', 'cluster', 'Wait for the work under way', {});
const AWAIT_KUBECONFIG = step('await-kubeconfig', 'cluster', 'Wait for the kubeconfig', {});

export function plan({ observed, ...wanted }: PlanInput<TanzuAks>): DriverPlan {
  if (!observed || phaseOf(observed.facts.cluster) === 'DELETING')
    return planCreate({ ...wanted, observed: undefined });
  const input = { ...wanted, observed };
  const found = clusterDifferences(input);
  if (!found.some(({ effect }) => effect === 'replace')) return planUpdate(input, found);

  assertNameFree(input, observed.facts.namesakeId);
  return { steps: [], changes: [...asChanges(found), ...poolPlan(input, []).changes] };
}

export function planDelete(): Step[] {
  return inPhase('teardown', [{ ...DELETE, destructive: true }]);
}

export function planLeftovers({ state }: Wanted<TanzuAks>): Step[] {
  return state.id === undefined ? [] : planDelete();
}

function planCreate(input: PlanInput<TanzuAks>): DriverPlan {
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
  const pools = poolPlan(input, upgrade.steps);
  // The create adds the missing pools itself.
  const poolSteps = pools.steps.filter((each) => !resumesCreate || !addsPoolOf(input, each));
  const work = [
    ...(resumesCreate ? inPhase('provision', [CREATE]) : upgrade.steps),
    ...inPhase('configure', [edits.length > 0 && UPDATE, ...poolSteps]),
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
    notes: [
      ...upgrade.notes,
      ...(condition.status === 'failed' ? [condition.reason] : []),
      ...unlistedPoolNotes(input),
    ],
  };
}

function clusterDifferences({ name, spec, previous, observed }: Input): Difference[] {
  const named = (each: Spec): Spec => ({ ...each, name: each.name ?? name });
  return differences(CLUSTER_FIELDS, {
    observed: named(observed.spec),
    wanted: named(spec),
    previous: previous && named(previous),
  });
}

function poolPlan({ spec, observed }: Input, upgradeSteps: Step[]): ReturnType<typeof planPools> {
  const { cluster, pools } = observed.facts;
  const failed = new Set([...pools].filter(([, pool]) => hasFailed(pool)).map(([name]) => name));
  // An upgrade sends them again in any case, and in a broken cluster it is not the pools that are at fault.
  const toRepair = isReady(cluster) && upgradeSteps.length === 0 ? failed : new Set<string>();
  return planPools({ current: observed.spec.nodepool, wanted: spec.nodepool, failed, toRepair });
}

function addsPoolOf({ spec, observed }: Input, { action, subject }: TanzuStep): boolean {
  return (
    action === 'create-pool' &&
    !observed.facts.pools.has(subject) &&
    spec.nodepool.some(({ name }) => name === subject)
  );
}

function ownSettingChanges({ spec, previous = spec }: Input): Change[] {
  const [from, to] = [previous, spec].map(({ ready_wait_timeout, wait_for_kubeconfig }) => ({
    ready_wait_timeout,
    wait_for_kubeconfig,
  }));
  return diff(from, to, () => 'in-place');
}

function unlistedPoolNotes({ spec, previous = spec, observed }: Input): string[] {
  const known = new Set([...spec.nodepool, ...previous.nodepool].map(({ name }) => name));
  return [...observed.facts.pools.keys()]
    .filter((name) => !known.has(name))
    .map(
      (name) =>
        `Node pool ${name} is in neither this manifest nor the last one. Add it to spec.nodepool to keep it.`,
    );
}
