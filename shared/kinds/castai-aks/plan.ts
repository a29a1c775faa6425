import {
  diff,
  type DriverPlan,
  type ExistingInput,
  type PlanInput,
  type RollbackPlan,
  type Step,
  type StepPhase,
  type Wanted,
} from '../../sdk/core.ts';
import type { Task } from './actions.ts';
import { aksNotFound } from './api/kubeconfig.ts';
import { planIdentity, removeIdentity } from './identity/plan.ts';
import { placementChanges } from './placement.ts';
import { planReleaseRollback, planReleases } from './releases/plan.ts';
import { removalSteps } from './releases/steps.ts';
import { issueToken } from './rotation.ts';
import { planSettings, removeSettings } from './settings/plan.ts';
import type { CastaiAks, Part } from './types.ts';

/** They change what Slipway does later, and nothing now. */
const POLICY_FIELDS = [
  'delete_nodes_on_disconnect',
  'wait_for_cluster_ready',
  'kvisor_wait',
  'overwrite_existing_helm_releases',
] as const;

const REGISTER: Task = {
  action: 'register',
  subject: 'cluster',
  title: 'Register the cluster with CAST AI',
  goal: undefined,
};
const RECONCILE: Task = {
  action: 'reconcile',
  subject: 'cluster',
  title: 'Have CAST AI try the cluster again',
  goal: undefined,
};
const DISCONNECT: Task = {
  action: 'disconnect',
  subject: 'cluster',
  title: 'Disconnect the cluster',
  goal: undefined,
  destructive: true,
};
const DEREGISTER: Task = {
  action: 'deregister',
  subject: 'cluster',
  title: 'Delete the cluster from CAST AI',
  goal: undefined,
  destructive: true,
};

export function plan(input: PlanInput<CastaiAks>): DriverPlan {
  const { spec, previous = spec, observed } = input;
  const moves = observed ? placementChanges(observed.spec, spec) : [];
  if (moves.length > 0) return { steps: [], changes: moves };

  const identity = planIdentity(input);
  const releases = planReleases(input);
  const settings = planSettings(input);
  const parts = [identity, releases, settings];
  const connecting = [
    ...(observed ? [] : [REGISTER]),
    ...(observed?.facts.helm.site?.token === undefined ? [issueToken(false)] : []),
    ...identity.steps,
    ...(observed?.facts.cluster.status === 'failed' ? [RECONCILE] : []),
  ];
  const changes = [
    ...parts.flatMap((part) => part.changes),
    ...POLICY_FIELDS.flatMap((field) => diff(previous[field], spec[field], () => 'in-place', [field])),
  ];
  return {
    steps: [
      ...releases.upgrade,
      ...inPhase(observed ? 'configure' : 'provision', [...connecting, ...releases.steps]),
      ...inPhase('configure', settings.steps),
    ],
    changes: observed ? changes : [],
    notes: parts.flatMap(({ notes }) => notes),
  };
}

/** CAST AI uses the identity to clean up while it disconnects, so that goes last. */
export function planDelete(input: ExistingInput<CastaiAks>): Step[] {
  return inPhase('teardown', [
    ...removeSettings(input),
    ...removalSteps(input, () => true),
    DISCONNECT,
    DEREGISTER,
    ...removeIdentity(input),
  ]);
}

export function planLeftovers(wanted: Wanted<CastaiAks>): Step[] {
  return inPhase('teardown', [
    ...removalSteps(wanted, () => true, true),
    ...(wanted.state.id === undefined ? [] : [DEREGISTER]),
    ...removeIdentity(wanted),
  ]);
}

export function planRollback(input: ExistingInput<CastaiAks>): RollbackPlan {
  const { cluster, helm } = input.observed.facts;
  if (!helm.site) throw aksNotFound(input);
  if (['deleting', 'deleted'].includes(cluster.status))
    return { impossible: 'CAST AI has disconnected the cluster, which no earlier release would change.' };
  const steps = planReleaseRollback(input);
  if (steps.length > 0 && helm.site.token === undefined)
    return { impossible: 'There is no cluster token to give the earlier releases.' };
  return { steps: inPhase('rollback', [...steps, ...(cluster.status === 'failed' ? [RECONCILE] : [])]) };
}

function inPhase(phase: StepPhase, steps: Part['steps']): Step[] {
  return steps.map((step) => ({ ...step, phase }));
}
