/**
 * How to reach a cluster's Kubernetes API. A kubeconfig can name programs to run and files to read, so it is
 * never passed on: only its address and inline credentials are read, and a new one is written for tools.
 */
import { parse } from 'yaml';
import * as z from 'zod';
import { SlipwayError, tryOrUndefined } from '../../model/errors.ts';
import { endpointSchema } from '../../model/fields.ts';
import { maybeList } from '../response-fields.ts';

/** Certificates and keys are in base64, as a kubeconfig has them. */
export interface KubeAccess {
  readonly server: string;
  readonly ca?: string;
  readonly token?: string;
  readonly cert?: string;
  readonly key?: string;
}

export interface KubeconfigOptions {
  /** The context to use if there are several. */
  readonly contextName: string;
  /** Called with each credential that is found. Pass `context.redact`. */
  readonly redact: (credential: string) => void;
  /** Returns the token that an `exec` entry's command would print, or undefined for a command that it does not know. */
  readonly tokenFor?: (command: string) => Promise<string | undefined>;
  /** Ends the message for a kubeconfig that cannot be used. */
  readonly advice: string;
}

const inline = z.string().optional();
const named = z.object({ name: z.string() });
const userSchema = z.object({
  token: inline,
  'client-certificate-data': inline,
  'client-key-data': inline,
  exec: z.object({ command: z.string() }).nullish(),
});
const clusterSchema = z.object({ server: z.string(), 'certificate-authority-data': inline });
const kubeconfigSchema = z.object({
  contexts: maybeList(named.extend({ context: z.object({ cluster: z.string(), user: z.string() }) })),
  clusters: maybeList(named.extend({ cluster: clusterSchema })),
  users: maybeList(named.extend({ user: userSchema })),
});

/** Throws a refusal, which never quotes the text, if the kubeconfig cannot be used. */
export async function readKubeconfig(text: string, options: KubeconfigOptions): Promise<KubeAccess> {
  const { contextName, redact, tokenFor, advice } = options;
  function refuse(problem: string): never {
    throw new SlipwayError('refused', `The kubeconfig ${problem}. ${advice}`);
  }

  const parsed = tryOrUndefined(() => kubeconfigSchema.parse(parse(text, { logLevel: 'error' })));
  const { contexts, clusters, users } = parsed ?? refuse('is not valid');
  const { context } =
    (contexts.length === 1 ? contexts[0] : contexts.find(({ name }) => name === contextName)) ??
    refuse(`has no context named "${contextName}"`);
  const cluster = clusters.find(({ name }) => name === context.cluster)?.cluster;
  const user = users.find(({ name }) => name === context.user)?.user;
  if (!cluster || !user) refuse('lacks the cluster or the user that its context names');
  if (!endpointSchema.safeParse(cluster.server).success) refuse('must have an https:// server');

  const address = { server: cluster.server, ca: cluster['certificate-authority-data'] };
  const { token, 'client-certificate-data': cert, 'client-key-data': key, exec } = user;
  if (token) redact(token);
  if (key) for (const form of [key, Buffer.from(key, 'base64').toString()]) redact(form);
  if (token || (cert && key)) return { ...address, token, cert, key };
  const issued = exec && (await tokenFor?.(exec.command));
  if (issued) return { ...address, token: issued };
  return refuse(
    'needs an inline token or client certificate, as Slipway runs no `exec` entry and reads no file',
  );
}

/** A kubeconfig that holds nothing but `access`. */
export function writeKubeconfig({ server, ca, token, cert, key }: KubeAccess): string {
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'cluster', cluster: { server, 'certificate-authority-data': ca } }],
    users: [{ name: 'slipway', user: { token, 'client-certificate-data': cert, 'client-key-data': key } }],
    contexts: [{ name: 'cluster', context: { cluster: 'cluster', user: 'slipway' } }],
    'current-context': 'cluster',
  });
}
