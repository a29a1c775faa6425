import { SlipwayError, type DriverPlan, type RollbackPlan, type Step } from '../../sdk/core.ts';
import { inPhase } from '../../sdk/steps.ts';
import { step, type CastaiStep } from './actions.ts';
import { aksNotFound } from './api/kubernetes.ts';
import { planIdentity, removeIdentity, rotateSecret } from './identity/plan.ts';
import { PLACEMENT_FIELDS } from './observe.ts';
import { planReleaseRollback, planReleases, redistributeToken, removalSteps } from './releases/plan.ts';
import { planSettings, removeSettings } from './settings/plan.ts';
import { editsOf } from './spec/spec.ts';
import type { Desired, Existing, Input } from './types.ts';

/** They change what Slipway does later, and nothing now. */
const POLICY_FIELDS = [
  'delete_nodes_on_disconnect',
  'wait_for_cluster_ready',
  'kvisor_wait',
  'overwrite_existing_helm_releases',
] as const;

const REGISTER = step('register', 'cluster', 'Register the cluster with CAST AI');
const RECONCILE = step('reconcile', 'cluster', 'Have CAST AI try the cluster again');
const DISCONNECT = { ...step('disconnect', 'cluster', 'Disconnect the cluster'), destructive: true };
const DEREGISTER = { ...step('deregister', 'cluster', 'Delete the cluster from CAST AI'), destructive: true };

export function plan(input: Input): DriverPlan {
  const { spec, observed } = input;
  const moves = editsOf({ spec, previous: observed?.spec }, PLACEMENT_FIELDS, 'replace');
  if (moves.length > 0) return { steps: [], changes: moves };

  const identity = planIdentity(input);
  const releases = planReleases(input);
  const settings = planSettings(input);
  const parts = [identity, releases, settings];
  const connecting = [
    !observed && REGISTER,
    observed?.facts.helm.site?.token === undefined && issueToken(false),
    ...identity.steps,
    observed?.facts.cluster.status === 'failed' && RECONCILE,
  ];
  const changes = [...parts.flatMap((part) => part.changes), ...editsOf(input, POLICY_FIELDS)];
  return {
    steps: [
      ...releases.upgrade,
      ...inPhase(observed ? 'configure' : 'provision', [...connecting, ...releases.steps]),
      ...inPhase('configure', settings.steps),
    ],
    changes: observed ? changes : [],
    notes: parts.flatMap(({ notes = [] }) => notes),
  };
}

/** CAST AI uses the identity to clean up while it disconnects, so that goes last. */
export function planDelete(input: Existing): Step[] {
  return inPhase('teardown', [
    ...removeSettings(input),
    ...removalSteps(input, () => true),
    DISCONNECT,
    DEREGISTER,
    ...removeIdentity(input),
  ]);
}

export function planLeftovers(wanted: Desired): Step[] {
  return inPhase('teardown', [
    ...removalSteps(wanted, () => true, true),
    wanted.state.id !== undefined && DEREGISTER,
    ...removeIdentity(wanted),
  ]);
}

export function planRollback(input: Existing): RollbackPlan {
  const { cluster, helm } = input.observed.facts;
  if (!helm.site) throw aksNotFound(input);
  if (['deleting', 'deleted'].includes(cluster.status))
    return { impossible: 'CAST AI has disconnected the cluster, which no earlier release would change.' };
  const steps = planReleaseRollback(input, helm.site);
  if (steps.length > 0 && helm.site.token === undefined)
    return { impossible: 'There is no cluster token to give the earlier releases.' };
  return { steps: inPhase('rollback', [...steps, cluster.status === 'failed' && RECONCILE]) };
}

function issueToken(renew: boolean): CastaiStep {
  return step('issue-token', 'cluster', `Get a ${renew ? 'new ' : ''}cluster token`, { renew });
}

/** `slipway rotate`. Each credential is in use in its new form before the old one is dropped. */
export function planRotation(input: Existing, only: string | undefined): Step[] {
  if (only !== undefined && only !== 'client-secret' && only !== 'cluster-token') {
    throw new SlipwayError(
      'invalid',
      `There is no credential "${only}". --only takes client-secret or cluster-token.`,
    );
  }
  const secretSteps = rotateSecret(input);
  if (only === 'client-secret' && secretSteps.length === 0) {
    throw new SlipwayError(
      'refused',
      'This cluster has no client secret that Slipway made. To hand CAST AI one of your own, set `identity` and apply.',
    );
  }
  return inPhase('configure', [
    ...(only === 'cluster-token' ? [] : secretSteps),
    ...(only === 'client-secret' ? [] : [issueToken(true), ...redistributeToken(input)]),
  ]);
}
