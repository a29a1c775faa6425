/** The cluster's record at CAST AI: finding it, making it and ending it. */
import { again, done, failed, pending, started, type Action } from '../../../model/driver.ts';
import { NameTakenError, TransientError } from '../../../model/errors.ts';
import {
  castai,
  clusterId,
  CLUSTERS,
  clusterSchema,
  listAt,
  ownCluster,
  readCluster,
  type Cluster,
} from '../api/castai.ts';
import { anything, hadNoEffect, ifFound, Refusal } from '../api/rest.ts';
import { ensuring, noGoal, PROPAGATION_SECONDS, READ_LAG_SECONDS, type Starting } from '../ensuring.ts';
import type { CastaiAks, Session } from '../types.ts';
import { dropTokens } from './token.ts';

/** CAST AI may have many nodes to drain and delete. */
const DISCONNECT_SECONDS = 2 * 60 * 60;
/** The longest request, and room for two clocks that disagree. */
const SAME_REQUEST_MS = 5 * 60 * 1000;

/** Ours, or nothing. Throws if someone else has registered this AKS cluster. */
export async function findCluster(session: Session): Promise<Cluster | undefined> {
  const known = await readCluster(session, session.memory.id);
  if (known) return known;
  const namesake = await findNamesake(session);
  if (!namesake) return undefined;
  if (!isLostRegistration(session, namesake)) throw new NameTakenError('CAST AI', namesake.name, namesake.id);
  await session.remember({ id: namesake.id, registeringAt: undefined });
  return namesake;
}

function isLostRegistration({ memory: { registeringAt } }: Session, { createdAt }: Cluster): boolean {
  if (registeringAt === undefined) return false;
  return createdAt === '' || Math.abs(Date.parse(createdAt) - registeringAt) <= SAME_REQUEST_MS;
}

/** Names are not unique at CAST AI, but a node resource group belongs to one AKS cluster. */
export async function findNamesake(session: Session): Promise<Cluster | undefined> {
  const { aks_cluster_name, subscription_id, node_resource_group } = session.spec;
  const candidates = (await listAt(session, CLUSTERS, clusterSchema)).filter(
    ({ name, aks }) =>
      name === aks_cluster_name &&
      aks &&
      agrees(aks.subscriptionId, subscription_id) &&
      agrees(aks.nodeResourceGroup, node_resource_group),
  );
  for (const { id } of candidates) {
    // The list may still hold a cluster that is gone.
    const cluster = await readCluster(session, id);
    if (cluster) return cluster;
  }
  return undefined;
}

/** Azure ignores case, and the spaces in a region's name. What a service leaves empty contradicts nothing. */
export function agrees(found: string | undefined, wanted: string): boolean {
  const plain = (text: string): string => text.replaceAll(' ', '').toLowerCase();
  return !found || plain(found) === plain(wanted);
}

export const register = ensuring({
  goal: noGoal,
  isMet: async (context) => (await findCluster(context)) !== undefined,
  async send(context) {
    const { aks_cluster_name, aks_cluster_region, subscription_id, node_resource_group } = context.spec;
    const aks = {
      region: aks_cluster_region,
      subscriptionId: subscription_id,
      nodeResourceGroup: node_resource_group,
    };
    // Whatever is remembered of an earlier registration does not hold for this one.
    await dropTokens(context);
    const fresh = {
      isImported: undefined,
      inheritsCredentials: undefined,
      credentialsId: undefined,
      omniVersion: undefined,
    };
    await context.remember({ ...fresh, id: undefined, entries: {}, registeringAt: context.clock.now() });
    try {
      const request = { method: 'POST', path: CLUSTERS, body: { name: aks_cluster_name, aks } } as const;
      const { id } = await context.send(() => castai(context, request, clusterSchema));
      await context.remember({ id, registeringAt: undefined });
    } catch (error) {
      if (hadNoEffect(error)) await context.remember({ registeringAt: undefined });
      throw error;
    }
  },
});

/** A failed cluster stays so until it is told to try again. */
export const reconcile: Action<CastaiAks, undefined> = {
  goal: noGoal,
  deadlineSeconds: PROPAGATION_SECONDS,
  async start(context) {
    const { id, status } = await ownCluster(context);
    if (status !== 'failed') return done;
    await context.send(() =>
      castai(context, { method: 'POST', path: [...CLUSTERS, id, 'reconcile'] }, anything),
    );
    return started;
  },
  async check(context) {
    const cluster = await ownCluster(context);
    if (cluster.status !== 'failed') return done;
    return (context.secondsSinceStart < READ_LAG_SECONDS ? pending : failed)(describeFailure(cluster));
  },
};

export function describeFailure({ reconcileError }: Cluster): string {
  return `CAST AI reports the cluster as failed: ${reconcileError || 'it gives no reason'}`;
}

function isDisconnected({ agentStatus, status, credentialsId }: Cluster): boolean {
  return agentStatus === 'disconnected' || ['deleted', 'failed'].includes(status) || credentialsId === '';
}

function isDisconnecting({ agentStatus, status }: Cluster): boolean {
  return agentStatus === 'disconnecting' || status === 'deleting';
}

async function sendDisconnect(context: Starting): Promise<void> {
  const body = {
    deleteProvisionedNodes: context.spec.delete_nodes_on_disconnect,
    keepKubernetesResources: true,
  };
  const path = [...CLUSTERS, clusterId(context), 'disconnect'];
  await context.send(() => castai(context, { method: 'POST', path, body }, anything));
}

export const disconnect: Action<CastaiAks, undefined> = {
  goal: noGoal,
  deadlineSeconds: DISCONNECT_SECONDS,
  async start(context) {
    const cluster = await readCluster(context, context.memory.id);
    if (!cluster || isDisconnected(cluster)) return done;
    if (!isDisconnecting(cluster)) await sendDisconnect(context);
    return started;
  },
  async check(context) {
    const cluster = await readCluster(context, context.memory.id);
    if (!cluster || isDisconnected(cluster)) return done;
    const progress = `The cluster is ${cluster.status}, and its agent ${cluster.agentStatus}.`;
    // An agent that is still running can connect the cluster again.
    return isDisconnecting(cluster) || context.secondsSinceStart < READ_LAG_SECONDS
      ? pending(progress)
      : again(progress);
  },
};

export const deregister: Action<CastaiAks, undefined> = {
  ...ensuring({
    goal: noGoal,
    isMet: async (context) => (await readCluster(context, context.memory.id)) === undefined,
    async send(context) {
      const cluster = await readCluster(context, context.memory.id);
      if (cluster && isDisconnecting(cluster)) return pending('CAST AI is still disconnecting the cluster.');
      try {
        const path = [...CLUSTERS, clusterId(context)];
        await context.send(() => ifFound(castai(context, { method: 'DELETE', path }, anything)));
        return started;
      } catch (error) {
        if (!(error instanceof Refusal && error.status === 400)) throw error;
        await sendDisconnect(context);
        // Having sent, this makes the engine let the disconnect show before the next try.
        throw new TransientError(error.message);
      }
    },
  }),
  deadlineSeconds: DISCONNECT_SECONDS,
};
