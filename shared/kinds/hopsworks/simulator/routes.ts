import type { Faults } from '../../../sdk/simulator/contract.ts';
import { Rejection, type Handler, type Reply, type Routes } from '../../../sdk/simulator/http-vendor.ts';
import type { Script } from '../../../sdk/simulator/timeline.ts';
import type { Account } from './account.ts';
import { supportedTypes, VERSIONS } from './catalogue.ts';
import { newCluster, viewOf } from './cluster.ts';
import { ensure, errorReply, ok, parseInput } from './envelope.ts';
import * as scripts from './scripts.ts';
import * as shapes from './shapes.ts';
import type { Cluster } from './shapes.ts';

export function routesOf(account: Account, faults: Faults): Routes {
  let misses = 0;

  /** The service sends its "not found" under HTTP 404 and under HTTP 200, so the simulator alternates. */
  function notFound(what: string): Reply {
    misses += 1;
    return errorReply(404, `${what} was not found.`, misses % 2 === 1 ? 404 : 200);
  }

  /** Starts the work that a request asks of a cluster. `more` runs once it is accepted, and returns the payload. */
  function change(
    id: string,
    scriptOf: (cluster: Cluster) => Script<Cluster>,
    more?: (cluster: Cluster) => object,
  ): Reply {
    if (account.denies(id)) return notFound(`Cluster ${id}`);
    const cluster = account.actual(id);
    if (!cluster) throw new Rejection(notFound(`Cluster ${id}`));
    account.run(cluster, scriptOf(cluster));
    return ok(more?.(cluster));
  }

  function changing(scriptOf: (cluster: Cluster, body: unknown) => Script<Cluster>): Handler {
    return ({ body }, id) => change(id, (cluster) => scriptOf(cluster, body));
  }

  return {
    'GET /api/clusters/hopsworks/versions/:cloud': (_request, cloud) => {
      parseInput(shapes.cloudSchema, cloud);
      return ok({ versions: VERSIONS });
    },
    'GET /api/clusters/nodes/supported-types': ({ query }) => {
      const cloud = parseInput(shapes.cloudSchema, query.get('cloud'));
      return ok({ [cloud.toLowerCase()]: supportedTypes(cloud) });
    },

    'GET /api/clusters': ({ query }) => {
      const cloud = query.get('cloud');
      const clusters = account.listed().filter(({ provider }) => !cloud || provider === cloud);
      return ok({ clusters: clusters.map(viewOf) });
    },
    'GET /api/clusters/:id': (_request, id) => {
      const cluster = account.denies(id) ? undefined : account.visible(id);
      return cluster ? ok({ cluster: viewOf(cluster) }) : notFound(`Cluster ${id}`);
    },
    'POST /api/clusters': ({ body }) => {
      const cluster = newCluster(parseInput(shapes.createRequestSchema, body), account.epochSeconds);
      ensure(!account.hasClusterNamed(cluster.name), `A cluster named ${cluster.name} already exists.`);
      account.run(cluster, scripts.create(cluster));
      return ok({ id: cluster.id });
    },
    'DELETE /api/clusters/:id': changing(scripts.terminate),

    'PUT /api/clusters/:id/start': changing((cluster) => scripts.start(cluster, account.epochSeconds)),
    'PUT /api/clusters/:id/stop': changing(scripts.stop),
    'POST /api/clusters/:id/workers': changing((cluster, body) =>
      scripts.addWorkers(cluster, parseInput(shapes.workersRequestSchema, body).workers),
    ),
    'DELETE /api/clusters/:id/workers': changing((cluster, body) =>
      scripts.removeWorkers(cluster, parseInput(shapes.workersRequestSchema, body).workers),
    ),
    'POST /api/clusters/:id/ports': changing((cluster, body) =>
      scripts.setPorts(cluster, parseInput(shapes.portsRequestSchema, body).ports),
    ),
    'POST /api/clusters/:id/autoscale': changing((cluster, body) =>
      scripts.enableAutoscale(cluster, parseInput(shapes.autoscaleRequestSchema, body).autoscale),
    ),
    'DELETE /api/clusters/:id/autoscale': changing(scripts.disableAutoscale),
    'PUT /api/clusters/:id/nodes/modify-instance-type': changing((cluster, body) =>
      scripts.resize(cluster, parseInput(shapes.resizeRequestSchema, body)),
    ),
    'POST /api/clusters/:id/upgrade': changing((cluster, body) =>
      scripts.upgrade(cluster, parseInput(shapes.upgradeRequestSchema, body), faults),
    ),
    'PUT /api/clusters/:id/upgrade/rollback': changing((cluster) => scripts.rollBack(cluster, faults)),

    'GET /api/backups': ({ query }) => {
      const id = query.get('clusterId');
      return ok({ backups: account.visibleBackups().filter(({ clusterId }) => !id || clusterId === id) });
    },
    'GET /api/backups/:id': (_request, id) => {
      const backup = account.visibleBackups().find(({ backupId }) => backupId === id);
      return backup ? ok({ backup }) : notFound(`Backup ${id}`);
    },
    'POST /api/backups': ({ body }) => {
      const { clusterId, backupName } = parseInput(shapes.backupRequestSchema, body).backup;
      return change(clusterId, scripts.backUp, (cluster) => ({
        backupId: account.addBackup(cluster, backupName),
      }));
    },
  };
}
