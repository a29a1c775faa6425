/** The cluster's record at CAST AI: creating and deleting it. */
import { clusterNotFound, done, failed, pending, TransientError } from '../../../sdk/core.ts';
import { missing, underWay } from '../../../sdk/ensure.ts';
import { mayCreate } from '../../../sdk/ownership.ts';
import { hadNoEffect, ifFound, Refusal } from '../../../sdk/rejections.ts';
import {
  castai,
  clusterId,
  clusterPath,
  CLUSTERS,
  clusterSchema,
  findLostRegistration,
  isArchived,
  isListed,
  ownCluster,
  readCluster,
  readRecord,
  type Cluster,
} from '../api/castai.ts';
import { CONFIRM_SECONDS, ensure } from '../ensure.ts';
import type { StepContext } from '../types.ts';
import { dropTokens } from './token.ts';

/** CAST AI may have many nodes to drain and delete. */
const DISCONNECT_SECONDS = 2 * 60 * 60;

export const register = ensure({
  async poll(context) {
    const { id } = context.state;
    const record = id === undefined ? undefined : await readRecord(context, id);
    if (record && !isArchived(record)) return done;
    // Only a registration that is archived, or that the engine has confirmed gone, makes way for another.
    if (!record && !mayCreate(context)) throw clusterNotFound('CAST AI');
    return (await findLostRegistration(context)) ? done : missing('the cluster');
  },
  async send(context) {
    const { aks_cluster_name, aks_cluster_region, subscription_id, node_resource_group } = context.spec;
    const aks = {
      region: aks_cluster_region,
      subscriptionId: subscription_id,
      nodeResourceGroup: node_resource_group,
    };
    // What is saved about an earlier registration does not hold for this one.
    await dropTokens(context);
    const fresh = {
      isImported: undefined,
      inheritsCredentials: undefined,
      credentialsId: undefined,
      omniVersion: undefined,
    };
    await context.saveState({ ...fresh, id: undefined, entries: {}, registeringAt: context.clock.now() });
    const { id } = await context
      .send(() => castai(context).post(CLUSTERS, clusterSchema, { name: aks_cluster_name, aks }))
      .catch(async (error: unknown) => {
        if (hadNoEffect(error)) await context.saveState({ registeringAt: undefined });
        throw error;
      });
    await context.saveState({ id, registeringAt: undefined });
  },
});

/** A failed cluster stays so until it is told to try again. */
export const reconcile = ensure({
  async poll(context) {
    const cluster = await ownCluster(context);
    return cluster.status === 'failed' ? missing('that the cluster has recovered', cluster) : done;
  },
  send: (context) => context.send(() => castai(context).write('POST', clusterPath(context, 'reconcile'))),
  afterLag: (_context, _goal, cluster) => failed(describeFailure(cluster)),
});

export function describeFailure({ reconcileError }: Cluster): string {
  return `CAST AI reports the cluster as failed: ${reconcileError || 'it gives no reason'}`;
}

function isDisconnected({ agentStatus, status, credentialsId }: Cluster): boolean {
  return agentStatus === 'disconnected' || ['deleted', 'failed'].includes(status) || credentialsId === '';
}

function isDisconnecting({ agentStatus, status }: Cluster): boolean {
  return agentStatus === 'disconnecting' || status === 'deleting';
}

function sendDisconnect(context: StepContext): Promise<void> {
  const body = {
    deleteProvisionedNodes: context.spec.delete_nodes_on_disconnect,
    keepKubernetesResources: true,
  };
  return context.send(() => castai(context).write('POST', clusterPath(context, 'disconnect'), body));
}

/** A not-found may end this step, because `deregister` disconnects a cluster that turns out to need it. */
export const disconnect = ensure({
  deadlineSeconds: DISCONNECT_SECONDS,
  async poll(context) {
    const cluster = await readCluster(context, context.state.id);
    if (!cluster || isDisconnected(cluster)) return done;
    // An agent that is still running can connect the cluster again, and the call is then repeated.
    if (!isDisconnecting(cluster)) return missing('the disconnect');
    return underWay(`The cluster is ${cluster.status}, and its agent ${cluster.agentStatus}.`);
  },
  send: sendDisconnect,
});

export const deregister = ensure({
  deadlineSeconds: DISCONNECT_SECONDS,
  async poll(context, _goal, { hasStarted, secondsSinceStart }) {
    const id = clusterId(context);
    const cluster = await readRecord(context, id);
    if (cluster && isArchived(cluster)) return done;
    if (!hasStarted && cluster && isDisconnecting(cluster))
      return pending('CAST AI is still disconnecting the cluster.');
    if (!hasStarted || cluster || (await isListed(context, id)))
      return missing('that the cluster is deleted');
    // The identity goes next, and a cluster that is still there would need it to disconnect.
    if (secondsSinceStart >= CONFIRM_SECONDS) return done;
    return pending('CAST AI does not find the cluster. Confirming that it is gone.');
  },
  async send(context) {
    try {
      await context.send(() => ifFound(castai(context).write('DELETE', clusterPath(context))));
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 400)) throw error;
      await sendDisconnect(context);
      // A transient error after a call makes the engine wait for the disconnect to show before the next try.
      throw new TransientError(error.message);
    }
  },
});
