/** What Omni needs around its release: a Secret before it, and a registration and a label after it. */
import * as z from 'zod';
import { accepted } from '../../../sdk/api-client.ts';
import { awaitAll } from '../../../sdk/invocation.ts';
import { NAMESPACES } from '../../../sdk/kubernetes/client.ts';
import { hasStatus } from '../../../sdk/rejections.ts';
import { castai, findNamesake, ownCluster, readCluster } from '../api/castai.ts';
import { findAccess, kubernetes } from '../api/kubernetes.ts';
import { immediate, unconfirmedAbsence } from '../ensure.ts';
import type { Session, StepContext } from '../types.ts';
import { NAMESPACE, OMNI, OMNI_TOKEN_SECRET, type Site } from './catalogue.ts';
import { readNetwork, renderInputFor } from './target.ts';

const LABEL = 'omni.cast.ai/enable-scheduling-local-only';
const AGENT_NAMESPACE = [...NAMESPACES, NAMESPACE];
const SECRETS = [...NAMESPACES, OMNI.namespace, 'secrets'];
const SECRET = [...SECRETS, OMNI_TOKEN_SECRET];

const textMap = z.record(z.string(), z.string()).nullish();
const objectSchema = z.object({ metadata: z.object({ labels: textMap }), data: textMap });

export interface OmniFacts {
  readonly hasToken: boolean;
  readonly isRegistered: boolean;
}

export async function observeOmni(session: Session, site: Site): Promise<OmniFacts> {
  const kube = await kubernetes(session);
  const [secret, hasRecord, hasLabel] = await awaitAll([
    kube.find(SECRET, objectSchema),
    isKnown(session, site.organizationId, site.clusterId),
    isLabelled(session),
  ]);
  return {
    hasToken: secret?.data?.CASTAI_AGENT_TOKEN === encodedToken(session, site),
    isRegistered: hasRecord && hasLabel && session.state.omniVersion === session.spec.omni_version,
  };
}

export const storeOmniToken = immediate({}, async (context) => {
  const data = { CASTAI_AGENT_TOKEN: encodedToken(context, (await renderInputFor(context, OMNI)).site) };
  await context.saveState({ hasOmni: true });
  const kube = await kubernetes(context);
  if (!(await kube.find([...NAMESPACES, OMNI.namespace], objectSchema)))
    await context.send(() => kube.write('POST', NAMESPACES, { metadata: { name: OMNI.namespace } }));
  const secret = await kube.find(SECRET, objectSchema);
  if (!secret)
    await context.send(() => kube.write('POST', SECRETS, { metadata: { name: OMNI_TOKEN_SECRET }, data }));
  else if (secret.data?.CASTAI_AGENT_TOKEN !== data.CASTAI_AGENT_TOKEN)
    await context.send(() => kube.patch(SECRET, { data }));
});

export const registerOmni = immediate({}, async (context) => {
  const { omni_version } = context.spec;
  const { id, organizationId } = await ownCluster(context);
  await context.saveState({ hasOmni: true });
  if (context.state.omniVersion !== omni_version || !(await isKnown(context, organizationId, id))) {
    const status = { omniAgentVersion: omni_version, podCidr: (await readNetwork(context)).podCidr };
    const path = recordOf(organizationId, id);
    const request = { method: 'POST', path, suffix: ':register', body: { status } } as const;
    await context.send(() => castai(context).call(request, accepted));
    await context.saveState({ omniVersion: omni_version });
  }
  if (!(await isLabelled(context))) await setLabel(context, 'true');
});

/** The namespace stays, as it may hold more than Slipway put there. */
export const removeOmni = immediate({ retryOn: (error) => hasStatus(error, 404) }, async (context) => {
  const cluster = await readCluster(context, context.state.id);
  const hasRecord = cluster !== undefined && (await isKnown(context, cluster.organizationId, cluster.id));
  const hasAks = (await findAccess(context)) !== undefined;
  const unconfirmed = [
    await unconfirmedAbsence(context, "Omni's record of the cluster", hasRecord),
    await unconfirmedAbsence(context, 'The AKS cluster', hasAks),
  ];
  if (unconfirmed.some(Boolean)) return unconfirmed.find(Boolean);
  if (hasRecord)
    await context.send(() => castai(context).write('DELETE', recordOf(cluster.organizationId, cluster.id)));
  const isStillOurs = cluster !== undefined || !(await findNamesake(context));
  if (isStillOurs && hasAks) {
    const kube = await kubernetes(context);
    if (await isLabelled(context)) await setLabel(context, null);
    if (await kube.find(SECRET, objectSchema)) await context.send(() => kube.write('DELETE', SECRET));
  }
  return context.saveState({ hasOmni: undefined, omniVersion: undefined });
});

/** Never the organization's API key, which would give whoever reads the Secret every cluster. */
function encodedToken({ connection }: Session, { token = '' }: Site): string {
  return Buffer.from(connection.omni_token ?? token).toString('base64');
}

function recordOf(organizationId: string, clusterId: string): string[] {
  return ['omni-provisioner', 'v1beta', 'organizations', organizationId, 'clusters', clusterId];
}

async function isKnown(session: Session, organizationId: string, clusterId: string): Promise<boolean> {
  return (await castai(session).find(recordOf(organizationId, clusterId), z.object({}))) !== undefined;
}

async function isLabelled(session: Session): Promise<boolean> {
  const kube = await kubernetes(session);
  return (await kube.find(AGENT_NAMESPACE, objectSchema))?.metadata.labels?.[LABEL] === 'true';
}

async function setLabel(context: StepContext, value: string | null): Promise<void> {
  const kube = await kubernetes(context);
  await context.send(() => kube.patch(AGENT_NAMESPACE, { metadata: { labels: { [LABEL]: value } } }));
}
