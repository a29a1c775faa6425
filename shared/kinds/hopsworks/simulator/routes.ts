import { Rejection } from '../../../sdk/simulator/index.ts';
import type { Faults, Handler, Reply, Routes } from '../../../sdk/simulator/index.ts';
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
  function changing(scriptOf: scripts.Change, more?: (cluster: Cluster) => object): Handler {
    return ({ body }, id) => {
      if (account.denies(id)) return notFound(`Cluster ${id}`);
      const cluster = account.actual(id);
      if (!cluster) throw new Rejection(notFound(`Cluster ${id}`));
      account.run(cluster, scriptOf(cluster, { body, epochSeconds: account.epochSeconds, faults }));
      return ok(more?.(cluster));
    };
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
      const isTaken = account.withKey(cluster.name).some(({ id }) => account.actual(id));
      ensure(!isTaken, `A cluster named ${cluster.name} already exists.`);
      account.run(cluster, scripts.create(cluster));
      return ok({ id: cluster.id });
    },
    ...Object.fromEntries(
      Object.entries(scripts.CHANGES).map(([route, scriptOf]) => [route, changing(scriptOf)]),
    ),

    'GET /api/backups': ({ query }) => {
      const id = query.get('clusterId');
      const backups = account.backups(account.clock.now());
      return ok({ backups: backups.filter(({ clusterId }) => !id || clusterId === id) });
    },
    'GET /api/backups/:id': (_request, id) => {
      const backup = account.backups(account.clock.now()).find(({ backupId }) => backupId === id);
      return backup ? ok({ backup }) : notFound(`Backup ${id}`);
    },
    'POST /api/backups': (request) => {
      const { clusterId, backupName } = parseInput(shapes.backupRequestSchema, request.body).backup;
      const addBackup = (cluster: Cluster): object => ({ backupId: account.addBackup(cluster, backupName) });
      return changing(scripts.backUp, addBackup)(request, clusterId);
    },
  };
}
