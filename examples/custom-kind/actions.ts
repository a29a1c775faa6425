/** What a step can do. Each action polls, and sends only what is missing, so it is safe to repeat. */
import {
  accepted,
  done,
  ensureFor,
  failed,
  ifFound,
  missing,
  pending,
  underWay,
  type Action,
} from 'slipway/kind';
import { api, clusterSchema, ownership, specOf, type Acme } from './api.ts';
import type { Spec } from './schemas.ts';

const ensure = ensureFor<Acme>({ vendor: 'Acme', deadlineSeconds: 30 * 60 });

const create = ensure({
  async poll(context, _goal, { hasStarted }) {
    const cluster = await ownership.stored(context);
    if (!cluster) {
      // If the response to an earlier attempt was lost, the marker finds what it made.
      const exists = !hasStarted && (await ownership.wasCreated(context));
      return exists ? underWay('the cluster is creating') : missing('the cluster');
    }
    if (cluster.status === 'failed') return failed('Acme could not create the cluster.');
    return cluster.status === 'running' ? done : underWay(`the cluster is ${cluster.status}`);
  },
  async send(context) {
    const body = { ...context.spec, name: context.name, tags: { slipway: context.marker } };
    await ownership.create(context, async () => {
      const { id } = await api(context).call({ method: 'POST', path: ['clusters'], body }, clusterSchema);
      return id;
    });
  },
});

/** Brings these fields to what the spec says. In a rollback, that is the old spec. */
function change(...fields: (keyof Spec)[]): Action<Acme> {
  return ensure({
    async poll(context) {
      const cluster = await ownership.require(context);
      const { id, status } = cluster;
      // The request id tells this step's work and failure from those of an earlier operation.
      const isOurs = cluster.request_id === context.stepId;
      if (status === 'failed')
        return isOurs ? failed('Acme reports that the change failed.') : missing('the change', id);
      if (status !== 'running') return (isOurs ? underWay : pending)(`the cluster is ${status}`);
      return fields.every((field) => specOf(cluster)[field] === context.spec[field])
        ? done
        : missing('the change', id);
    },
    async send(context, _goal, id) {
      const values = Object.fromEntries(fields.map((field) => [field, context.spec[field] ?? null]));
      const body = { ...values, request_id: context.stepId };
      await context.send(() =>
        api(context).call({ method: 'PATCH', path: ['clusters', id], body }, accepted),
      );
    },
  });
}

const remove = ensure({
  async poll(context, _goal, { hasStarted, mayBeStale }) {
    const { id } = context.state;
    if (id === undefined) return done;
    const cluster = await ownership.stored(context);
    if (cluster?.status === 'deleting') return underWay('the cluster is deleting');
    // One not-found may be wrong. So the call is sent regardless, and "gone" counts once reads have caught up.
    return !cluster && hasStarted && !mayBeStale ? done : missing('the deletion', id);
  },
  async send(context, _goal, id) {
    await context.send(() =>
      ifFound(api(context).call({ method: 'DELETE', path: ['clusters', id] }, accepted)),
    );
  },
  afterLag: 'resend',
});

export const actions = {
  create,
  configure: change('nodes', 'init_script'),
  setVersion: change('version'),
  remove,
};
