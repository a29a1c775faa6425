/** `k0s kubectl get --raw`, and the fault that breaks the application. */
import type { ExecResult } from 'just-bash';
import semver from 'semver';
import * as z from 'zod';
import { readKubernetes } from '../../../sdk/simulator/kubernetes-api.ts';
import { ok, type Cluster, type HostState } from './state.ts';
import type { World } from './world.ts';

const failureSchema = z.object({ reason: z.string(), message: z.string() });

export function getRaw(world: World, controller: HostState, cluster: Cluster, uri: string): ExecResult {
  const { pathname, searchParams } = new URL(uri, 'https://localhost:6443');
  const nodes = world.listNodes(cluster).map(({ name, host, isReady, unschedulable }) => ({
    name,
    kubeletVersion: kubernetesOf(world.hosts.get(host)?.lastVersion ?? controller.lastVersion),
    isReady,
    isCordoned: unschedulable,
  }));
  const { breakingVersion } = cluster;
  const isApplicationBroken =
    breakingVersion !== undefined &&
    world.hostsOf(cluster).some(({ lastVersion }) => lastVersion === breakingVersion);
  const view = { version: kubernetesOf(controller.process?.version), nodes, isApplicationBroken };

  const { status, body } = readKubernetes(view, world.faults, pathname, searchParams);
  if (status === 200) return ok(typeof body === 'string' ? body.trimEnd() : JSON.stringify(body));
  const { reason, message } = failureSchema.parse(body);
  return { stdout: '', stderr: `Error from server (${reason}): ${message}\n`, exitCode: 1 };
}

/** Call it before a host starts on a later version. Only the cluster's first host to do so meets the fault. */
export function noteUpgrade(world: World, host: HostState, version: string): void {
  const cluster = world.clusterOf(host);
  const hasMoved = ({ lastVersion }: HostState): boolean =>
    lastVersion !== undefined && semver.compareBuild(lastVersion, version) >= 0;
  if (!cluster || world.hostsOf(cluster).some(hasMoved)) return;
  cluster.breakingVersion = world.faults.take('break-application') && version;
}

/** Kubernetes's components leave out the number of the k0s build. */
function kubernetesOf(version: string = ''): string {
  return version.replace(/\+k0s\.\d+$/, '+k0s');
}
