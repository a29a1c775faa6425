/** The Kubernetes API: the reads that every simulator has, with Helm's releases, and the writes that set up Omni. */
import { gzipSync } from 'node:zlib';
import * as z from 'zod';
import { isoTime } from '../../../sdk/core.ts';
import { KUBERNETES_ROUTES, readKubernetes } from '../../../sdk/simulator/index.ts';
import type {
  Handler,
  KubernetesObject,
  Reply,
  Routes,
  SimulatedKubernetes,
  VendorRequest,
} from '../../../sdk/simulator/index.ts';
import { tokenFor } from './entra.ts';
import { bodyOf, fieldsOf, kubeError, mounted, reply, type HandlerOn } from './replies.ts';
import { textMapSchema, type Kubernetes, type Release, type Revision, type World } from './world.ts';

const ADMIN_TOKEN = 'sandbox-aks-admin-token-opens-nothing-real';
const AKS_SERVER_APPLICATION = '6dae42f8-4368-4678-94ff-3960e28e3630';
const KUBERNETES_VERSION = 'v1.33.1';
const NODES = ['aks-system-0', 'aks-system-1'];

const objectSchema = z.object({ metadata: z.object({ name: z.string() }), data: textMapSchema.default({}) });
const labelsPatchSchema = z.object({ labels: z.record(z.string(), z.string().nullable()) });
const podPatchSchema = z.object({
  template: z.object({ metadata: z.object({ annotations: textMapSchema }) }),
});

/** As on an Entra-integrated cluster, a user's kubeconfig holds no credential, only a program to run. */
export function kubeconfigOf(origin: string, name: string, isAdmin: boolean): string {
  const exec = { command: 'kubelogin', args: ['get-token', '--server-id', AKS_SERVER_APPLICATION] };
  return JSON.stringify({
    clusters: [{ name, cluster: { server: `${origin}/aks/${name}` } }],
    users: [{ name: 'user', user: isAdmin ? { token: ADMIN_TOKEN } : { exec } }],
    contexts: [{ name, context: { cluster: name, user: 'user' } }],
    'current-context': name,
  });
}

/** Routes below one cluster's address. What they change in the cluster is saved. */
export function apiServerRoutes(world: World, routes: Record<string, HandlerOn<Kubernetes>>): Routes {
  const entries = Object.entries(routes).map(([route, handle]): [string, Handler] => [
    route,
    (request, name, ...placeholders) => {
      const cluster = world.aks(name);
      const response = handle(request, cluster, ...placeholders) ?? reply();
      if (request.method !== 'GET') world.kubernetes.save(cluster);
      return response;
    },
  ]);
  return mounted('/aks/:cluster', admit, Object.fromEntries(entries));
}

export function kubernetesRoutes(world: World): Routes {
  const namespaces = '/api/v1/namespaces';
  const workloads = '/apis/apps/v1/namespaces/:namespace';
  const read: HandlerOn<Kubernetes> = ({ query }, cluster, ...segments) =>
    readKubernetes(viewOf(world, cluster), world.faults, `/${segments.join('/')}`, query);
  return apiServerRoutes(world, {
    [`POST ${namespaces}`]: (request, cluster) =>
      create(cluster.namespaces, bodyOf(request, objectSchema).metadata.name, {}),
    [`GET ${namespaces}/:name`]: (_request, cluster, name) =>
      reply({ metadata: { name, labels: found(cluster.namespaces, name) } }),
    [`PATCH ${namespaces}/:name`]: (request, cluster, name) => {
      const { labels } = fieldsOf(request, { metadata: labelsPatchSchema }).metadata;
      const patched = Object.entries({ ...found(cluster.namespaces, name), ...labels });
      cluster.namespaces[name] = Object.fromEntries(
        patched.flatMap(([key, value]) => (value === null ? [] : [[key, value]])),
      );
    },
    [`POST ${namespaces}/:namespace/secrets`]: (request, cluster, namespace) => {
      const { metadata, data } = bodyOf(request, objectSchema);
      found(cluster.namespaces, namespace);
      return create(cluster.secrets, `${namespace}/${metadata.name}`, data);
    },
    [`GET ${namespaces}/:namespace/secrets/:name`]: (_request, cluster, namespace, name) =>
      reply({ metadata: { name }, data: found(cluster.secrets, `${namespace}/${name}`) }),
    [`PATCH ${namespaces}/:namespace/secrets/:name`]: (request, cluster, namespace, name) => {
      const secret = found(cluster.secrets, `${namespace}/${name}`);
      Object.assign(secret, fieldsOf(request, { data: textMapSchema }).data);
    },
    [`DELETE ${namespaces}/:namespace/secrets/:name`]: (_request, cluster, namespace, name) => {
      found(cluster.secrets, `${namespace}/${name}`);
      delete cluster.secrets[`${namespace}/${name}`];
    },
    [`PATCH ${workloads}/deployments/:name`]: (request, cluster, namespace, name) => {
      const release = releasesIn(cluster, namespace).find((candidate) => candidate.name === name);
      if (!release) throw kubeError(404, `deployments.apps "${name}" not found`);
      const { annotations } = fieldsOf(request, { spec: podPatchSchema }).spec.template.metadata;
      const endsAt = world.clock.after(world.seconds.rollout);
      const { generation, stalls } = release.rollout;
      release.rollout = { generation: generation + 1, endsAt, stalls, annotations };
    },
    ...Object.fromEntries(KUBERNETES_ROUTES.map((route) => [route, read])),
  });
}

function viewOf(world: World, { releases }: Kubernetes): SimulatedKubernetes {
  return {
    version: KUBERNETES_VERSION,
    nodes: NODES.map((name) => ({ name, kubeletVersion: KUBERNETES_VERSION, isReady: true })),
    isApplicationBroken: releases.some(({ breaksApplication }) => breaksApplication),
    objects(resource) {
      if (resource === 'secrets') return releases.flatMap(releaseSecrets);
      return resource === 'deployments' ? releases.map((release) => deploymentOf(world, release)) : [];
    },
  };
}

function admit({ headers, method }: VendorRequest): void {
  const tokens = [ADMIN_TOKEN, tokenFor(AKS_SERVER_APPLICATION)];
  if (!tokens.some((token) => headers.authorization === `Bearer ${token}`))
    throw kubeError(401, 'Unauthorized');
  if (method === 'PATCH' && headers['content-type'] !== 'application/merge-patch+json')
    throw kubeError(415, 'UnsupportedMediaType');
}

function releasesIn(cluster: Kubernetes, namespace: string): Release[] {
  return cluster.releases.filter((release) => release.namespace === namespace);
}

function found<T>(objects: Record<string, T>, name: string): T {
  const object = Object.hasOwn(objects, name) ? objects[name] : undefined;
  if (object === undefined) throw kubeError(404, `"${name}" not found`);
  return object;
}

function create<T>(objects: Record<string, T>, name: string, object: T): Reply {
  if (Object.hasOwn(objects, name)) throw kubeError(409, `"${name}" already exists`);
  objects[name] = object;
  return reply({}, 201);
}

function releaseSecrets(release: Release): KubernetesObject[] {
  const { name, namespace, revisions } = release;
  return revisions.map((revision) => ({
    metadata: {
      name: `sh.helm.release.v1.${name}.v${revision.number}`,
      namespace,
      labels: { owner: 'helm', name, status: revision.status, version: String(revision.number) },
    },
    type: 'helm.sh/release.v1',
    // Packed only for the few that a request selects.
    get data(): object {
      return { release: packed(release, revision) };
    },
  }));
}

function packed(
  { name, namespace }: Release,
  { number, status, chart, version, values, at }: Revision,
): string {
  const info = { status, description: 'Simulated', last_deployed: isoTime(at) };
  const metadata = { name: chart, version };
  const record = {
    name,
    namespace,
    version: number,
    info,
    chart: { metadata },
    config: values,
    manifest: '',
  };
  return Buffer.from(gzipSync(JSON.stringify(record), { level: 0 }).toString('base64')).toString('base64');
}

function deploymentOf(world: World, release: Release): KubernetesObject {
  const { generation, annotations } = release.rollout;
  const replicas = z.int().catch(1).parse(release.revisions.at(-1)?.values.replicaCount);
  const message = `ReplicaSet "${release.name}-${generation}" has timed out progressing.`;
  const timedOut = { type: 'Progressing', reason: 'ProgressDeadlineExceeded', message };
  // While it rolls, the old pods still serve and one new pod is starting.
  const pods = world.isRolledOut(release)
    ? { replicas, updatedReplicas: replicas }
    : { replicas: replicas + 1, updatedReplicas: 1 };
  return {
    metadata: {
      name: release.name,
      namespace: release.namespace,
      generation,
      annotations: { 'meta.helm.sh/release-name': release.name },
    },
    spec: { replicas, template: { metadata: { annotations } } },
    status: {
      ...pods,
      observedGeneration: generation,
      availableReplicas: release.crashes ? 0 : replicas,
      conditions: world.hasStalled(release) ? [timedOut] : [],
    },
  };
}
