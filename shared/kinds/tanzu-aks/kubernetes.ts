/** Reaching the AKS cluster's own Kubernetes API. */
import { parse } from 'yaml';
import * as z from 'zod';
import { SlipwayError, tryOrUndefined, type Context, type Kubernetes } from '../../sdk/core.ts';
import { KubernetesClient } from '../../sdk/kubernetes/client.ts';
import { readKubeconfig } from '../../sdk/kubernetes/kubeconfig.ts';
import { maybeList } from '../../sdk/response-fields.ts';
import { fetchKubeconfig } from './observe.ts';
import type { TanzuAks } from './types.ts';

const contextsSchema = z.object({ contexts: maybeList(z.object({ name: z.string() })) });

export const kubernetes: Kubernetes<TanzuAks> = {
  async withApi(context, work) {
    const access = await readKubeconfig(ownKubeconfig(context) ?? (await fetchKubeconfig(context)), {
      contextName: context.name,
      redact: (credential) => context.redact(credential),
      advice: `Give the connection a \`kubeconfig\` with a context named "${context.name}" that holds a token or a client certificate.`,
    });
    return work(new KubernetesClient(access, context.signal));
  },
  version: ({ config }) => config.kubernetes_version,
  drains: () => true,
};

/** A connection serves many clusters, so even a lone context must have this one's name: it may be another's. */
function ownKubeconfig({ name, connection: { kubeconfig } }: Context<TanzuAks>): string | undefined {
  if (kubeconfig === undefined) return undefined;
  const parsed = tryOrUndefined(() => contextsSchema.parse(parse(kubeconfig, { logLevel: 'error' })));
  if (!parsed) throw new SlipwayError('refused', "The connection's `kubeconfig` is not valid.");
  return parsed.contexts.some((context) => context.name === name) ? kubeconfig : undefined;
}
