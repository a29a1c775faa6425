import {
  parse,
  SlipwayError,
  TransientError,
  type ConnectionContext,
  type Context,
  type Observation,
} from '../../sdk/core.ts';
import type { Cluster } from './api/responses.ts';
import { HopsworksApi } from './api/client.ts';
import { specOf } from './api/wire.ts';
import { assertTypesOffered, assertVersionOffered, newInstanceTypes } from './catalogue.ts';
import { conditionOf } from './condition.ts';
import { outputsOf, runningVersionOf } from './outputs.ts';
import { ownership } from './ownership.ts';
import { placeOf } from './placement.ts';
import { replacingChanges } from './planning/changes.ts';
import { wantedVersion } from './planning/pins.ts';
import { specSchema, type Spec } from './spec/spec.ts';
import { mayBeStale, readCluster } from './staleness.ts';
import type { Facts, Hopsworks } from './types.ts';
import { sameVersion } from './versions.ts';

export async function observe(context: Context<Hopsworks>): Promise<Observation<Hopsworks> | undefined> {
  const cluster = await findCluster(context);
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

export async function adopt(context: Context<Hopsworks>, id: string): Promise<void> {
  const cluster = await new HopsworksApi(context).cluster(id);
  if (!cluster) {
    throw new SlipwayError(
      'not-found',
      `Hopsworks has no cluster with the id "${id}". Check the id, and that the connection is for its account.`,
    );
  }
  parse(specSchema, observedSpec(context, cluster), `Cluster ${id}, read as a spec,`);
  await context.saveState({ id });
}

export async function checkCreation(context: Context<Hopsworks>): Promise<void> {
  const api = new HopsworksApi(context);
  const { cloud, region, zone } = placeOf(context.spec);
  const [versions, instanceTypes] = await Promise.all([
    api.versions(cloud),
    api.instanceTypes(cloud, zone ?? region),
  ]);
  assertVersionOffered(context.spec, wantedVersion(context, undefined), versions);
  assertTypesOffered(context.spec, undefined, { versions, instanceTypes });
}

export async function checkConnection(context: ConnectionContext<Hopsworks>): Promise<string> {
  await new HopsworksApi(context).versions('AWS');
  return 'Hopsworks accepts the key.';
}

async function findCluster(context: Context<Hopsworks>): Promise<Cluster | undefined> {
  const stored = await readCluster(context);
  if (mayBeStale(context, stored)) {
    throw new TransientError(
      'Hopsworks does not show the last change to the cluster yet. Try again shortly.',
    );
  }
  return context.state.id === undefined ? ownership.find(context) : stored;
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
  const { cloud, region, zone } = placeOf(context.spec);
  const replacing = replacingChanges(context, current);
  const isReplaced = replacing.length > 0;
  const movesVersion = !sameVersion(wantedVersion(context, current), cluster.version);
  const hasNewTypes = newInstanceTypes(context.spec, context.previous ?? current).length > 0;
  const isRenamed = replacing.some(({ path }) => path === 'name');

  const [versions, instanceTypes, listed] = await Promise.all([
    isReplaced || movesVersion ? api.versions(cloud) : undefined,
    isReplaced || hasNewTypes ? api.instanceTypes(cloud, zone ?? region) : undefined,
    isRenamed ? api.clusters() : [],
  ]);
  return {
    cluster,
    catalogue: { versions, instanceTypes },
    namesakeId: await ownership.findNamesake(context, listed),
  };
}
