import { busy, done, failed, isoTime, parse, pending, SlipwayError, TransientError } from '../../sdk/core.ts';
import type { Context, Driver, Json, Observation } from '../../sdk/core.ts';
import { actions } from './actions/actions.ts';
import { HopsworksApi } from './api/client.ts';
import type { Cluster } from './api/responses.ts';
import { assertTypesOffered, assertVersionOffered, nodesWithNewTypes } from './catalogue.ts';
import { conditionOf, describeFailure, describeProgress, isScaling, runningVersionOf } from './condition.ts';
import { specOf } from './mapping.ts';
import { mayBeStale, ownership, readCluster } from './ownership.ts';
import { namedRegistryOf, placeOf, withRegistry } from './placement.ts';
import { replacingChanges } from './planning/changes.ts';
import { hops } from './planning/hops.ts';
import { planners, planRollback } from './planning/plan.ts';
import { specSchema, type Spec } from './spec/spec.ts';
import { stateSchema, type Facts, type Hopsworks } from './types.ts';
import { sameVersion, wantedVersion } from './versions.ts';

export const driver: Driver<Hopsworks> = {
  version: 1,
  state: stateSchema,
  actions,
  observe,
  plan: planners,

  async adopt(context, id) {
    const cluster = await new HopsworksApi(context).cluster(id);
    if (!cluster) {
      throw new SlipwayError(
        'not-found',
        `Hopsworks has no cluster with the id "${id}". Check the id, and that the connection is for its account.`,
      );
    }
    parse(specSchema, observedSpec(context, cluster), `Cluster ${id}, read as a spec,`);
    await context.saveState({ id });
  },

  // `running` passes even when `power` is stopped: a stopped cluster is started for its upgrade.
  health({ name, power, observed }) {
    const { cluster } = observed.facts;
    switch (conditionOf(cluster)) {
      case 'running':
        return done;
      case 'stopped':
        return power === 'stopped'
          ? done
          : failed(`The cluster is stopped. Start it with \`slipway start ${name}\`.`);
      case 'busy':
        // Autoscale at work is no sign of ill health, and must not restart a soak.
        if (observed.spec.autoscale && isScaling(cluster)) return done;
        return cluster.errorMessage ? pending(describeProgress(cluster)) : busy(describeProgress(cluster));
      default:
        return failed(describeFailure(cluster));
    }
  },

  upgrade: {
    specAfter: (previous, desired) =>
      withRegistry({ ...previous, version: desired.version ?? previous.version }, namedRegistryOf(desired)),
    runningSpec: ({ previous, observed }) => ({
      ...previous,
      version: runningVersionOf(observed.facts.cluster),
    }),
    planRollback,
    hops,
  },

  preflight: {
    async connection(context) {
      await new HopsworksApi(context).versions('AWS');
      return 'Hopsworks accepts the key.';
    },
    async creation(context) {
      const api = new HopsworksApi(context);
      const place = placeOf(context.spec);
      const [versions, types] = await Promise.all([api.versions(place.cloud), api.instanceTypes(place)]);
      assertVersionOffered(context.spec, wantedVersion(context), versions);
      assertTypesOffered(context.spec, types);
    },
  },
};

async function observe(context: Context<Hopsworks>): Promise<Observation<Hopsworks> | undefined> {
  const stored = await readCluster(context);
  if (mayBeStale(context, stored)) {
    throw new TransientError(
      'Hopsworks does not show the last change to the cluster yet. Try again shortly.',
    );
  }
  const cluster = context.state.id === undefined ? await ownership.find(context) : stored;
  if (!cluster) return undefined;
  const spec = observedSpec(context, cluster);
  return {
    id: cluster.id,
    spec,
    version: runningVersionOf(cluster),
    power: conditionOf(cluster) === 'stopped' ? 'stopped' : 'running',
    outputs: { ...outputsOf(cluster), backup_id: context.state.backupId },
    facts: await gatherFacts(context, cluster, spec),
  };
}

function observedSpec({ name, spec: wanted, previous }: Context<Hopsworks>, cluster: Cluster): Spec {
  const spec = specOf(cluster);
  // An upgrade that fails early reports a head disk of 0, which would read as a reason to replace the cluster.
  const diskSize = cluster.upgradeInProgress ? (previous ?? wanted).head.disk_size : spec.head.disk_size;
  return {
    ...spec,
    name: wanted.name === undefined && cluster.name === name ? undefined : cluster.name,
    head: { ...spec.head, disk_size: diskSize },
  };
}

/** Plans make no calls, so what a plan needs in order to refuse a change is fetched here, and only if needed. */
async function gatherFacts(context: Context<Hopsworks>, cluster: Cluster, current: Spec): Promise<Facts> {
  const api = new HopsworksApi(context);
  const place = placeOf(context.spec);
  const replacing = replacingChanges(context, current);
  const isReplaced = replacing.length > 0;
  const movesVersion = !sameVersion(wantedVersion(context, current), cluster.version);
  const hasNewTypes = nodesWithNewTypes(context.spec, context.previous ?? current).length > 0;
  const isRenamed = replacing.some(({ path }) => path === 'name');

  const [versions, instanceTypes, listed] = await Promise.all([
    isReplaced || movesVersion ? api.versions(place.cloud) : undefined,
    isReplaced || hasNewTypes ? api.instanceTypes(place) : undefined,
    isRenamed ? api.clusters() : [],
  ]);
  return { cluster, versions, instanceTypes, namesakeId: await ownership.findNamesake(context, listed) };
}

function outputsOf(cluster: Cluster): Record<string, Json | undefined> {
  const { clusterConfiguration, ronDB, upgradeInProgress: upgrade } = cluster;
  const dateOf = (seconds: number): string | undefined => (seconds > 0 ? isoTime(seconds * 1000) : undefined);
  return {
    cluster_id: cluster.id,
    url: cluster.url,
    version: runningVersionOf(cluster),
    state: cluster.state,
    activation_state: cluster.activationState,
    creation_date: dateOf(cluster.createdOn),
    start_date: dateOf(cluster.startedOn),
    upgrade_in_progress: upgrade ? { from_version: upgrade.from, to_version: upgrade.to } : undefined,
    head_node_id: clusterConfiguration.head.nodeId,
    private_ips: {
      head: clusterConfiguration.head.privateIp,
      workers: clusterConfiguration.workers.flatMap(({ privateIps }) => privateIps),
      ...(ronDB?.allInOne
        ? { single_node: ronDB.ndbd.privateIps }
        : {
            management_nodes: ronDB?.mgmd.privateIps,
            data_nodes: ronDB?.ndbd.privateIps,
            mysql_nodes: ronDB?.mysqld.privateIps,
            api_nodes: ronDB?.api.privateIps,
          }),
    },
  };
}
