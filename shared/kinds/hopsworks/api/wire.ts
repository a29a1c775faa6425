/** A spec as a create request, and a cluster as a spec. */
import { fromWire, toWire } from '../../../sdk/mapping.ts';
import { CLUSTER, WORKER_GROUP } from '../mapping.ts';
import { placeOf, registryOf, withRegistry } from '../placement.ts';
import { MARKER_TAG, type Spec } from '../spec/spec.ts';
import type { WorkerGroup } from '../spec/workers.ts';
import { needsRegistry } from '../versions.ts';
import { mergeGroups } from '../workers.ts';
import type { Cluster } from './responses.ts';

/** What a create needs, and a spec may leave open. */
export interface Identity {
  readonly name: string;
  readonly version: string;
  readonly marker: string;
}

export const CLOSED_PORTS = { feature_store: false, online_feature_store: false, kafka: false, ssh: false };

export function createBody(spec: Spec, { name, version, marker }: Identity): object {
  const usesRegistry =
    needsRegistry(version) ||
    spec.aws_attributes?.eks_cluster_name ||
    spec.azure_attributes?.aks_cluster_name;
  const { aws, azure, gcp, letsEncryptIssued, publicIPAttached, ...rest } = toWire(CLUSTER, {
    ...withRegistry(spec, usesRegistry ? registryOf(spec) : undefined),
    name,
    version,
    workers: mergeGroups(spec.workers),
    tags: { ...spec.tags, [MARKER_TAG]: marker },
  });
  // Unlike a response, a create has the cloud's members at the top, no ports, and other names for two flags.
  const flags = { issueLetsEncrypt: letsEncryptIssued, attachPublicIP: publicIPAttached };
  const cluster = { ...rest, ...flags, ...((aws ?? azure ?? gcp) as object), ports: undefined };
  return { cloudProvider: placeOf(spec).cloud, cluster };
}

export function specOf({ aws, azure, gcp, ...cluster }: Cluster): Spec {
  // Hopsworks may return an empty block for each of the other clouds.
  const cloud = { AWS: { aws }, AZURE: { azure }, GCP: { gcp } }[cluster.provider];
  const read = fromWire(CLUSTER, { ...cluster, ...cloud }) as Spec;
  return {
    ...read,
    // The workers that autoscale runs are no part of a spec.
    workers: read.autoscale ? [] : mergeGroups(read.workers),
    rondb: read.rondb ?? {},
    open_ports: read.open_ports ?? CLOSED_PORTS,
    update_state: 'none',
  };
}

/** Every worker there is, those of autoscale included. */
export function workersOf({ clusterConfiguration }: Cluster): WorkerGroup[] {
  return mergeGroups(
    clusterConfiguration.workers.map((group) => fromWire(WORKER_GROUP, group) as WorkerGroup),
  );
}
