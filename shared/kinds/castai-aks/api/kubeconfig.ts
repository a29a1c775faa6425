/**
 * How to reach the cluster's Kubernetes API. A kubeconfig can name programs to run and files to read, so it
 * is never passed on: its address and inline credentials are taken out, and a new one is written for Helm.
 */
import { parse } from 'yaml';
import * as z from 'zod';
import { endpointSchema, SlipwayError } from '../../../sdk/core.ts';
import { oncePerSession } from '../session.ts';
import type { Session } from '../types.ts';
import { aksId, arm } from './azure.ts';
import { accessToken, azureAccount } from './entra.ts';
import { ifFound, maybeList, NotFound } from './rest.ts';

/** The application that every Entra-integrated AKS cluster accepts tokens for. */
const AKS_SERVER_APPLICATION = '6dae42f8-4368-4678-94ff-3960e28e3630';

/** Certificates and keys are in base64, as a kubeconfig has them. */
export interface KubeAccess {
  readonly server: string;
  readonly ca?: string;
  readonly token?: string;
  readonly cert?: string;
  readonly key?: string;
}

const inline = z.string().optional();
const kubeconfigSchema = z.object({
  contexts: maybeList(
    z.object({ name: z.string(), context: z.object({ cluster: z.string(), user: z.string() }) }),
  ),
  clusters: maybeList(
    z.object({
      name: z.string(),
      cluster: z.object({ server: z.string(), 'certificate-authority-data': inline }),
    }),
  ),
  users: maybeList(
    z.object({
      name: z.string(),
      user: z.object({
        token: inline,
        'client-certificate-data': inline,
        'client-key-data': inline,
        exec: z.object({ command: z.string() }).nullish(),
      }),
    }),
  ),
});

/** Undefined when Azure says that the AKS cluster does not exist. */
export const findAccess = oncePerSession(async (session): Promise<KubeAccess | undefined> => {
  const text = session.connection.kubeconfig ?? (await fetchKubeconfig(session));
  return text === undefined ? undefined : readKubeconfig(session, text);
});

export async function requireAccess(session: Session): Promise<KubeAccess> {
  const access = await findAccess(session);
  if (access) return access;
  throw aksNotFound(session);
}

/** For an operation under way, which must not fail on one such answer. */
export function aksNotFound({ spec }: Pick<Session, 'spec'>): NotFound {
  return new NotFound(`Azure has no AKS cluster ${aksId(spec)}.`, 'ResourceNotFound');
}

export function noSuchCluster({ spec }: Pick<Session, 'spec'>): SlipwayError {
  return new SlipwayError(
    'refused',
    `Azure has no AKS cluster ${aksId(spec)}. Check aks_cluster_name, resource_group and subscription_id.`,
  );
}

export function writeKubeconfig({ server, ca, token, cert, key }: KubeAccess): string {
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'aks', cluster: { server, 'certificate-authority-data': ca } }],
    users: [{ name: 'slipway', user: { token, 'client-certificate-data': cert, 'client-key-data': key } }],
    contexts: [{ name: 'aks', context: { cluster: 'aks', user: 'slipway' } }],
    'current-context': 'aks',
  });
}

async function fetchKubeconfig(session: Session): Promise<string | undefined> {
  const role = azureAccount(session).admin_credentials ? 'Admin' : 'User';
  const path = `${aksId(session.spec)}/listCluster${role}Credential`;
  const query = role === 'User' ? { format: 'exec' } : undefined;
  const credentials = z.object({ kubeconfigs: z.tuple([z.object({ value: z.string() })], z.unknown()) });
  const answer = await ifFound(
    arm(session, { method: 'POST', path, query, body: {}, isRead: true }, credentials),
  );
  return answer && Buffer.from(answer.kubeconfigs[0].value, 'base64').toString();
}

async function readKubeconfig(session: Session, text: string): Promise<KubeAccess> {
  const { contexts, clusters, users } = parseKubeconfig(text);
  const wanted = session.spec.aks_cluster_name;
  const { context } =
    (contexts.length === 1 ? contexts[0] : contexts.find(({ name }) => name === wanted)) ??
    unusable(`has no context named "${wanted}"`);
  const cluster = clusters.find(({ name }) => name === context.cluster)?.cluster;
  const user = users.find(({ name }) => name === context.user)?.user;
  if (!cluster || !user) unusable('lacks the cluster or the user that its context names');
  if (!endpointSchema.safeParse(cluster.server).success) unusable('must have an https:// server');

  const site = { server: cluster.server, ca: cluster['certificate-authority-data'] };
  const { token, 'client-certificate-data': cert, 'client-key-data': key, exec } = user;
  if (token) session.redact(token);
  if (key) for (const form of [key, Buffer.from(key, 'base64').toString()]) session.redact(form);
  if (token || (cert && key)) return { ...site, token, cert, key };
  if (exec && /(^|[\\/])kubelogin(\.exe)?$/.test(exec.command)) {
    return { ...site, token: await accessToken(session, AKS_SERVER_APPLICATION) };
  }
  return unusable(
    'needs an inline token or client certificate, as Slipway runs no `exec` entry and reads no file',
  );
}

function parseKubeconfig(text: string): z.infer<typeof kubeconfigSchema> {
  try {
    return kubeconfigSchema.parse(parse(text, { logLevel: 'error' }));
  } catch {
    // The parser's own message would quote a credential.
    return unusable('is not valid');
  }
}

function unusable(fault: string): never {
  throw new SlipwayError(
    'refused',
    `The kubeconfig ${fault}. Set the connection's \`kubeconfig\` to one that will do.`,
  );
}
