import { sameJson } from '../../../sdk/core.ts';
import { specOf, workersOf } from '../api/wire.ts';
import { conditionOf } from '../condition.ts';
import { instanceTypeOf, resizeSchema } from '../nodes.ts';
import { portsSchema } from '../spec/spec.ts';
import { autoscaleSchema, workersSchema } from '../spec/workers.ts';
import { workersBeyond } from '../workers.ts';
import { converge } from './converge.ts';

export const start = converge({
  needs: ['stopped'],
  isReached: (cluster) => conditionOf(cluster) === 'running',
  send: (api, { id }) => api.start(id),
});

export const stop = converge({
  needs: ['running'],
  isReached: (cluster) => conditionOf(cluster) === 'stopped',
  send: (api, { id }) => api.stop(id),
});

export const resize = converge({
  goal: resizeSchema,
  needs: ['stopped'],
  isReached: (cluster, { nodeType, instanceType }) =>
    instanceTypeOf(specOf(cluster), nodeType) === instanceType,
  send: (api, { id }, { nodeType, instanceType }) => api.resize(id, nodeType, instanceType),
});

export const setPorts = converge({
  goal: portsSchema,
  needs: ['running', 'stopped'],
  isReached: (cluster, ports) => sameJson(specOf(cluster).open_ports, ports),
  send: (api, cluster, ports) => api.setPorts(cluster, ports),
});

/** The goal is every worker that is wanted. What is surplus is worked out when the call is sent. */
export const removeWorkers = converge({
  goal: workersSchema,
  needs: ['running'],
  isReached: (cluster, wanted) => workersBeyond(workersOf(cluster), wanted).length === 0,
  send: (api, cluster, wanted) => api.removeWorkers(cluster.id, workersBeyond(workersOf(cluster), wanted)),
});

/** The goal is every worker that is wanted. What is missing is worked out when the call is sent. */
export const addWorkers = converge({
  goal: workersSchema,
  needs: ['running'],
  isReached: (cluster, wanted) => workersBeyond(wanted, workersOf(cluster)).length === 0,
  send: (api, cluster, wanted) => api.addWorkers(cluster.id, workersBeyond(wanted, workersOf(cluster))),
});

export const enableAutoscale = converge({
  goal: autoscaleSchema,
  needs: ['running'],
  isReached: (cluster, autoscale) => sameJson(specOf(cluster).autoscale, autoscale),
  send: (api, cluster, autoscale) => api.enableAutoscale(cluster, autoscale),
});

export const disableAutoscale = converge({
  needs: ['running'],
  isReached: (cluster) => specOf(cluster).autoscale === undefined,
  send: (api, { id }) => api.disableAutoscale(id),
});
