/** Observes, judges and plans. The engine does the rest: order, locks, retries, deadlines and rollback. */
import {
  busy,
  diff,
  done,
  failed,
  inPhase,
  SlipwayError,
  stepBuilder,
  z,
  type Driver,
  type Step,
} from 'slipway/kind';
import { actions } from './actions.ts';
import { api, ownership, specOf, type Acme } from './api.ts';

const step = stepBuilder<typeof actions>();

export const driver: Driver<Acme> = {
  version: 1,
  state: z.object({ id: z.string().optional(), createAttempted: z.boolean().optional() }),
  actions,

  async observe(context) {
    const cluster = await ownership.find(context);
    return cluster && { id: cluster.id, spec: specOf(cluster), outputs: { id: cluster.id }, facts: cluster };
  },

  async adopt(context, id) {
    const cluster = await ownership.stored({ ...context, state: { id } });
    if (!cluster) throw new SlipwayError('not-found', `Acme has no cluster with the id "${id}".`);
    await context.saveState({ id });
  },

  health({ observed: { facts: cluster } }) {
    if (cluster.status === 'failed') return failed('Acme reports that the cluster has failed.');
    return cluster.status === 'running' ? done : busy(`the cluster is ${cluster.status}`);
  },

  plan: {
    apply({ spec, observed }) {
      if (!observed)
        return {
          steps: inPhase('provision', [step('create', 'cluster', 'Create the cluster')]),
          changes: [],
        };

      const changes = diff(observed.spec, spec, ([field]) => (field === 'version' ? 'upgrade' : 'in-place'));
      const has = (effect: string): boolean => changes.some((change) => change.effect === effect);
      const steps = [
        ...inPhase('upgrade', [has('upgrade') && moveTo(spec.version)]),
        ...inPhase('configure', [has('in-place') && step('configure', 'nodes', 'Configure the nodes')]),
      ];
      return { steps, changes };
    },
    delete: planDelete,
    leftovers: planDelete,
  },

  upgrade: {
    specAfter: (previous, { version }) => ({ ...previous, version }),
    planRollback: ({ spec, observed }) => ({
      steps: inPhase('rollback', [observed.spec.version !== spec.version && moveTo(spec.version)]),
    }),
  },

  preflight: {
    async connection(context) {
      await api(context).get(['clusters'], z.array(z.unknown()));
      return 'Acme accepts the token.';
    },
  },
};

/** Acme restarts the nodes, so the step waits for the maintenance window. */
function moveTo(version: string): Omit<Step, 'phase'> {
  return { ...step('setVersion', 'version', `Move the cluster to ${version}`), disruptive: true };
}

function planDelete(): Step[] {
  return inPhase('teardown', [{ ...step('remove', 'cluster', 'Delete the cluster'), destructive: true }]);
}
