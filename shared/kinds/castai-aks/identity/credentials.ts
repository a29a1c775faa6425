/** Handing CAST AI the identity, and the proxy settings that travel with it. */
import * as z from 'zod';
import { done, sameJson } from '../../../sdk/core.ts';
import { missing } from '../../../sdk/ensure.ts';
import { hasCode, hasStatus } from '../../../sdk/rejections.ts';
import { castai, clusterPath, clusterSchema, ownCluster, type Cluster } from '../api/castai.ts';
import { ensure, immediate } from '../ensure.ts';
import type { Session, Spec, StepContext } from '../types.ts';
import { ACCEPTED_CREDENTIALS, clientSecret } from './application.ts';
import { incompleteIdentity, principalOf } from './resources.ts';

/** CAST AI takes these at registration, or finds them out itself. An update has no place for them. */
const FIXED_AKS_MEMBERS = [
  'region',
  'subscriptionId',
  'nodeResourceGroup',
  'clusterResourceGroup',
  'maxPodsPerNode',
  'networkPlugin',
  'podCidr',
  'tenantId',
  'zoneNamePattern',
];

type Proxy = Pick<Spec, 'http_proxy' | 'https_proxy' | 'no_proxy'>;

export function proxyAt({ aks }: Cluster): Proxy {
  const { httpProxy, httpsProxy, noProxy = [] } = aks?.httpProxyConfig ?? {};
  return { http_proxy: httpProxy || undefined, https_proxy: httpsProxy || undefined, no_proxy: noProxy };
}

export function proxyIn({ http_proxy, https_proxy, no_proxy }: Proxy): Proxy {
  return { http_proxy, https_proxy, no_proxy };
}

/** CAST AI never shows credentials, so this rests on its id for them and on our copy of what it accepted. */
function acceptedCredentials({ state, vault }: Session, { credentialsId }: Cluster): string | undefined {
  return credentialsId === state.credentialsId ? vault.get(ACCEPTED_CREDENTIALS) : undefined;
}

export function hasOurCredentials(session: Session, cluster: Cluster): boolean {
  const wanted = credentialsOf(session);
  return wanted !== undefined && wanted === acceptedCredentials(session, cluster);
}

/** The client id that CAST AI works with. Undefined if somebody else gave it its credentials. */
export function acceptedClientId(session: Session, cluster: Cluster): string | undefined {
  const credentials = acceptedCredentials(session, cluster);
  return credentials && z.object({ clientId: z.string() }).parse(JSON.parse(credentials)).clientId;
}

/** CAST AI tries new credentials at once, which may be before Azure has propagated their permissions. */
function isPermissionPropagating(error: unknown): boolean {
  return hasStatus(error, 400) && hasCode(error, 'Forbidden') && hasCode(error, 'credentials');
}

export const sendCredentials = immediate({ retryOn: isPermissionPropagating }, async (context) => {
  const { stepId } = context;
  const credentials = credentialsOf(context) ?? incompleteIdentity();
  let cluster = await ownCluster(context);
  // Every accepted update brings a new id, which is how one whose response was lost is known to have arrived.
  const attempt = context.state.credentialsAttempt;
  if (attempt?.stepId !== stepId || attempt.idBefore === cluster.credentialsId) {
    await context.saveState({ credentialsAttempt: { stepId, idBefore: cluster.credentialsId } });
    cluster = await update(context, cluster, credentials);
  }
  await context.vault.put(ACCEPTED_CREDENTIALS, credentials);
  await context.saveState({ credentialsId: cluster.credentialsId, inheritsCredentials: undefined });
});

/** For a cluster whose credentials Slipway does not have. */
export const setProxy = ensure({
  async poll(context) {
    const cluster = await ownCluster(context);
    return sameJson(proxyAt(cluster), proxyIn(context.spec)) ? done : missing('the proxy settings', cluster);
  },
  async send(context, _goal, cluster) {
    await update(context, cluster, undefined);
  },
});

function update(context: StepContext, cluster: Cluster, credentials: string | undefined): Promise<Cluster> {
  const { http_proxy, https_proxy, no_proxy } = context.spec;
  const isUnused = [context.spec, proxyAt(cluster)].every((proxy) =>
    sameJson(proxyIn(proxy), { no_proxy: [] }),
  );
  const live = cluster.aks?.httpProxyConfig;
  const wanted = { ...live, httpProxy: http_proxy, httpsProxy: https_proxy, noProxy: no_proxy };
  const httpProxyConfig = isUnused && !live ? undefined : wanted;
  // In case `aks` is replaced whole, what else it holds goes back as it came.
  const kept = Object.entries(cluster.aks ?? {}).filter(([name]) => !FIXED_AKS_MEMBERS.includes(name));
  const body = { credentials, aks: { ...Object.fromEntries(kept), httpProxyConfig } };
  return context.send(() => castai(context).post(clusterPath(context), clusterSchema, body));
}

/** JSON in a string, as CAST AI takes it. Undefined while the identity is incomplete. */
function credentialsOf(session: Session): string | undefined {
  const proof = proofOf(session);
  const { tenant_id, subscription_id } = session.spec;
  return proof && JSON.stringify({ ...proof, tenantId: tenant_id, subscriptionId: subscription_id });
}

function proofOf(session: Session): object | undefined {
  const { identity, authentication_method } = session.spec;
  if (identity) {
    const { client_id, client_secret, federation_id } = identity;
    return { clientId: client_id, clientSecret: client_secret, federationId: federation_id };
  }
  const principal = principalOf(session);
  if (!principal) return undefined;
  const { clientId, principalId } = principal;
  if (authentication_method === 'workload_identity') return { clientId, federationId: principalId };
  const secret = clientSecret(session);
  return secret === undefined ? undefined : { clientId, clientSecret: secret };
}
