/** The cluster's record at CAST AI, and the token that the components log in with. */
import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { clusterNotFound, done, failed, isoTime, pending, TransientError } from '../../sdk/core.ts';
import { missing, underWay } from '../../sdk/ensure.ts';
import { mayCreate } from '../../sdk/ownership.ts';
import { hadNoEffect, ifFound, Refusal } from '../../sdk/rejections.ts';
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
} from './api/castai.ts';
import { CONFIRM_SECONDS, ensure, forgetSecrets, immediate, renewalGoal } from './ensure.ts';
import type { Session, State, StepContext } from './types.ts';

/** CAST AI may have many nodes to drain and delete. */
const DISCONNECT_SECONDS = 2 * 60 * 60;
/** The vault's name for the token that an imported cluster's agent had. */
export const INHERITED_TOKEN = 'cluster-token:inherited';

const tokenSchema = z.object({ token: z.string().min(1) });
type TokenRequest = State['tokens'][number];

const vaultName = ({ id }: TokenRequest): string => `cluster-token:${id}`;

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
    await forgetSecrets(context, [INHERITED_TOKEN, ...context.state.tokens.map(vaultName)]);
    await context.saveState({ tokens: [] });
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

/** The requests whose tokens the vault holds. The last one's is in use. */
function heldTokens({ state, vault }: Session): TokenRequest[] {
  return state.tokens.filter((request) => vault.get(vaultName(request)) !== undefined);
}

export function storedToken(session: Session): string | undefined {
  const request = heldTokens(session).at(-1);
  return session.vault.get(request ? vaultName(request) : INHERITED_TOKEN);
}

export function tokenHistory(session: Session): { requested_at: string; state: string }[] {
  const held = heldTokens(session);
  const stateOf = (request: TokenRequest): string => {
    if (request === held.at(-1)) return 'in-use';
    return request.isReplaced || held.includes(request) ? 'replaced' : 'lost';
  };
  return session.state.tokens.map((request) => ({
    requested_at: isoTime(request.requestedAt),
    state: stateOf(request),
  }));
}

/**
 * CAST AI shows a token once, and can neither list nor revoke it. So each request is recorded before it is sent,
 * and one whose token never reached the vault is reported as lost.
 */
export const issueToken = immediate({ goal: renewalGoal }, async (context, { renew }) => {
  const inUse = heldTokens(context).at(-1);
  if (!inUse || (renew && inUse.stepId !== context.stepId)) await requestToken(context);
  const old = heldTokens(context).slice(0, -1);
  if (old.length === 0) return;
  const tokens = context.state.tokens.map((each) =>
    old.includes(each) ? { ...each, isReplaced: true } : each,
  );
  await context.saveState({ tokens });
  await forgetSecrets(context, old.map(vaultName));
});

async function requestToken(context: StepContext): Promise<void> {
  const path = clusterPath(context, 'token');
  const earlier = context.state.tokens;
  const request = { id: randomUUID(), stepId: context.stepId, requestedAt: context.clock.now() };
  const token = await context.send(async () => {
    await context.saveState({ tokens: [...earlier, request] });
    try {
      return (await castai(context).post(path, tokenSchema)).token;
    } catch (error) {
      if (hadNoEffect(error)) await context.saveState({ tokens: earlier });
      throw error;
    }
  });
  await context.vault.put(vaultName(request), token);
}
