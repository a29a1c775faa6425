/** What Omni needs around its release: a Secret before it, and a registration and a label after it. */
import * as z from 'zod';
import { unconfirmedAbsence } from '../absence.ts';
import { castai, ownCluster, readCluster } from '../api/castai.ts';
import { findAccess } from '../api/kubeconfig.ts';
import { kube, NAMESPACES } from '../api/kubernetes.ts';
import { accepted, ifFound } from '../api/rest.ts';
import { findNamesake } from '../cluster/registration.ts';
import { atOnce, noGoal, type Starting } from '../ensuring.ts';
import { together } from '../session.ts';
import type { Session } from '../types.ts';
import { NAMESPACE, OMNI, OMNI_TOKEN_SECRET, type Site } from './catalogue.ts';
import { readNetwork, siteFor } from './site.ts';

const LABEL = 'omni.cast.ai/enable-scheduling-local-only';
const SECRETS = [...NAMESPACES, OMNI.namespace, 'secrets'];
const SECRET = [...SECRETS, OMNI_TOKEN_SECRET];

const texts = z.record(z.string(), z.string()).nullish();
const objectSchema = z.object({ metadata: z.object({ labels: texts }), data: texts });

export interface OmniFacts {
  readonly hasToken: boolean;
  readonly isRegistered: boolean;
}

export async function observeOmni(session: Session, site: Site): Promise<OmniFacts> {
  const [secret, hasRecord, hasLabel] = await together([
    readObject(session, SECRET),
    isKnown(session, site.organizationId, site.clusterId),
    isLabelled(session),
  ]);
  return {
    hasToken: secret?.data?.CASTAI_AGENT_TOKEN === encodedToken(session, site),
    isRegistered: hasRecord && hasLabel && session.state.omniVersion === session.spec.omni_version,
  };
}

export const storeOmniToken = atOnce(noGoal, async (context) => {
  const data = { CASTAI_AGENT_TOKEN: encodedToken(context, await siteFor(context, OMNI)) };
  await context.saveState({ hasOmni: true });
  if (!(await readObject(context, [...NAMESPACES, OMNI.namespace]))) {
    await write(context, 'POST', NAMESPACES, { metadata: { name: OMNI.namespace } });
  }
  const secret = await readObject(context, SECRET);
  if (!secret) await write(context, 'POST', SECRETS, { metadata: { name: OMNI_TOKEN_SECRET }, data });
  else if (secret.data?.CASTAI_AGENT_TOKEN !== data.CASTAI_AGENT_TOKEN)
    await write(context, 'PATCH', SECRET, { data });
});

export const registerOmni = atOnce(noGoal, async (context) => {
  const { omni_version } = context.spec;
  const { id, organizationId } = await ownCluster(context);
  await context.saveState({ hasOmni: true });
  if (context.state.omniVersion !== omni_version || !(await isKnown(context, organizationId, id))) {
    const body = {
      status: { omniAgentVersion: omni_version, podCidr: (await readNetwork(context)).podCidr },
    };
    const request = { method: 'POST', path: recordOf(organizationId, id), verb: 'register', body } as const;
    await context.send(() => castai(context, request, accepted));
    await context.saveState({ omniVersion: omni_version });
  }
  if (!(await isLabelled(context))) await setLabel(context, 'true');
});

/** The namespace stays, as it may hold more than Slipway put there. */
export const removeOmni = atOnce(
  noGoal,
  async (context) => {
    const cluster = await readCluster(context, context.state.id);
    const hasRecord = cluster !== undefined && (await isKnown(context, cluster.organizationId, cluster.id));
    const hasAks = (await findAccess(context)) !== undefined;
    const doubts = [
      await unconfirmedAbsence(context, "Omni's record of the cluster", hasRecord),
      await unconfirmedAbsence(context, 'The AKS cluster', hasAks),
    ];
    if (doubts.some(Boolean)) return doubts.find(Boolean);
    if (hasRecord) {
      const path = recordOf(cluster.organizationId, cluster.id);
      await context.send(() => castai(context, { method: 'DELETE', path }, accepted));
    }
    const isStillOurs = cluster !== undefined || !(await findNamesake(context));
    if (isStillOurs && hasAks) {
      if (await isLabelled(context)) await setLabel(context, null);
      if (await readObject(context, SECRET)) await write(context, 'DELETE', SECRET);
    }
    await context.saveState({ hasOmni: undefined, omniVersion: undefined });
    return undefined;
  },
  ({ status }) => status === 404,
);

/** Never the organization's API key, which would give whoever reads the Secret every cluster. */
function encodedToken({ connection }: Session, { token = '' }: Site): string {
  return Buffer.from(connection.omni_token ?? token).toString('base64');
}

function recordOf(organizationId: string, clusterId: string): string[] {
  return ['omni-provisioner', 'v1beta', 'organizations', organizationId, 'clusters', clusterId];
}

async function isKnown(session: Session, organizationId: string, clusterId: string): Promise<boolean> {
  const path = recordOf(organizationId, clusterId);
  return (await ifFound(castai(session, { method: 'GET', path }, z.object({})))) !== undefined;
}

async function isLabelled(session: Session): Promise<boolean> {
  return (await readObject(session, [...NAMESPACES, NAMESPACE]))?.metadata.labels?.[LABEL] === 'true';
}

function setLabel(context: Starting, value: string | null): Promise<unknown> {
  return write(context, 'PATCH', [...NAMESPACES, NAMESPACE], { metadata: { labels: { [LABEL]: value } } });
}

function readObject(session: Session, path: string[]): Promise<z.infer<typeof objectSchema> | undefined> {
  return ifFound(kube(session, { method: 'GET', path }, objectSchema));
}

function write(
  context: Starting,
  method: 'POST' | 'PATCH' | 'DELETE',
  path: readonly string[],
  body?: object,
): Promise<unknown> {
  return context.send(() => kube(context, { method, path, body }, accepted));
}
