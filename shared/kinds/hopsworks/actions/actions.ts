import * as z from 'zod';
import { sameJson } from '../../../sdk/core.ts';
import { conditionOf } from '../condition.ts';
import { specOf, workersOf } from '../mapping.ts';
import { instanceTypeOf, nodeTypeSchema } from '../spec/nodes.ts';
import { portsSchema } from '../spec/spec.ts';
import { autoscaleSchema, workersBeyond, workersSchema } from '../spec/workers.ts';
import { noWayBack, sameVersion } from '../versions.ts';
import { backUp, converge } from './converge.ts';
import { create, remove } from './existence.ts';

/** These names are stored in plans. Changing one, or its goal, takes a new driver version. */
export const actions = {
  create,
  delete: remove,
  'back-up': backUp,

  start: converge({
    needs: ['stopped'],
    isReached: (cluster) => conditionOf(cluster) === 'running',
    send: (api, { id }) => api.change('PUT', [id, 'start']),
  }),

  stop: converge({
    needs: ['running'],
    isReached: (cluster) => conditionOf(cluster) === 'stopped',
    send: (api, { id }) => api.change('PUT', [id, 'stop']),
  }),

  resize: converge({
    goal: z.object({ nodeType: nodeTypeSchema, instanceType: z.string() }),
    needs: ['stopped'],
    isReached: (cluster, goal) => instanceTypeOf(specOf(cluster), goal.nodeType) === goal.instanceType,
    send: (api, { id }, nodeInfo) => api.change('PUT', [id, 'nodes', 'modify-instance-type'], { nodeInfo }),
  }),

  'set-ports': converge({
    goal: portsSchema,
    needs: ['running', 'stopped'],
    isReached: (cluster, ports) => sameJson(specOf(cluster).open_ports, ports),
    send: (api, cluster, ports) => api.setPorts(cluster, ports),
  }),

  // The goal of these two is every worker that is wanted. The difference is worked out when the call is sent.
  'remove-workers': converge({
    goal: workersSchema,
    needs: ['running'],
    isReached: (cluster, wanted) => workersBeyond(workersOf(cluster), wanted).length === 0,
    send: (api, cluster, wanted) =>
      api.changeWorkers('DELETE', cluster.id, workersBeyond(workersOf(cluster), wanted)),
  }),

  'add-workers': converge({
    goal: workersSchema,
    needs: ['running'],
    isReached: (cluster, wanted) => workersBeyond(wanted, workersOf(cluster)).length === 0,
    send: (api, cluster, wanted) =>
      api.changeWorkers('POST', cluster.id, workersBeyond(wanted, workersOf(cluster))),
  }),

  'enable-autoscale': converge({
    goal: autoscaleSchema,
    needs: ['running'],
    isReached: (cluster, autoscale) => sameJson(specOf(cluster).autoscale, autoscale),
    send: (api, cluster, autoscale) => api.enableAutoscale(cluster, autoscale),
  }),

  'disable-autoscale': converge({
    needs: ['running'],
    isReached: (cluster) => specOf(cluster).autoscale === undefined,
    send: (api, { id }) => api.change('DELETE', [id, 'autoscale']),
  }),

  upgrade: converge({
    goal: z.object({ version: z.string(), registry: z.string().optional() }),
    needs: ['running'],
    isReached: (cluster, { version }) => sameVersion(cluster.version, version),
    send: (api, { id }, { version, registry }) =>
      api.change('POST', [id, 'upgrade'], { version, dockerRegistryAccount: registry }),
  }),

  // Waits out an upgrade that is still under way, as only a failed one can be rolled back. It ends stopped.
  'roll-back': converge({
    goal: z.object({ version: z.string() }),
    needs: ['upgrade-failed'],
    isReached: (cluster, { version }) => sameVersion(cluster.version, version),
    send: (api, { id }) => api.change('PUT', [id, 'upgrade', 'rollback']),
    explainObstacle: (cluster, { version }) => noWayBack(cluster.version, version),
  }),
};
