/** Reaching the AKS cluster itself: its Kubernetes API, and Helm. */
import * as z from 'zod';
import { SlipwayError } from '../../../sdk/core.ts';
import { Helm, type Release } from '../../../sdk/helm/helm.ts';
import { readHistory, type ReleaseHistory } from '../../../sdk/helm/history.ts';
import { oncePerInvocation } from '../../../sdk/invocation.ts';
import { KubernetesClient } from '../../../sdk/kubernetes/client.ts';
import { readKubeconfig, type KubeAccess } from '../../../sdk/kubernetes/kubeconfig.ts';
import { ifFound, NotFound } from '../../../sdk/rejections.ts';
import type { Session, StepContext } from '../types.ts';
import { accessToken, aksId, arm, azureAccount, pathOf } from './azure.ts';

/** The application that every Entra-integrated AKS cluster accepts tokens for. */
const AKS_SERVER_APPLICATION = '6dae42f8-4368-4678-94ff-3960e28e3630';

const credentialsSchema = z.object({ kubeconfigs: z.tuple([z.object({ value: z.string() })], z.unknown()) });

/** Returns undefined if Azure says that the AKS cluster does not exist. */
export const findAccess = oncePerInvocation(async (session: Session): Promise<KubeAccess | undefined> => {
  const kubeconfig = session.connection.kubeconfig ?? (await fetchKubeconfig(session));
  if (kubeconfig === undefined) return undefined;
  return readKubeconfig(kubeconfig, {
    contextName: session.spec.aks_cluster_name,
    redact: (credential) => session.redact(credential),
    tokenFor: async (command) =>
      /(^|[\\/])kubelogin(\.exe)?$/.test(command) ? accessToken(session, AKS_SERVER_APPLICATION) : undefined,
    advice: "Set the connection's `kubeconfig` to one that will do.",
  });
});

export async function kubernetes(session: Session): Promise<KubernetesClient> {
  return new KubernetesClient(await requireAccess(session), session.signal);
}

export async function readRelease(session: Session, release: Release): Promise<ReleaseHistory> {
  return readHistory(await kubernetes(session), release);
}

export function helm(context: StepContext): Helm {
  return new Helm(context, () => requireAccess(context));
}

/** For an operation under way, which must not fail on a single not-found. */
export function aksNotFound({ spec }: Pick<Session, 'spec'>): NotFound {
  return new NotFound(`Azure has no AKS cluster ${aksId(spec)}.`);
}

/** For a plan, where the likely cause is a mistake in the manifest. */
export function noSuchCluster({ spec }: Pick<Session, 'spec'>): SlipwayError {
  return new SlipwayError(
    'refused',
    `Azure has no AKS cluster ${aksId(spec)}. Check aks_cluster_name, resource_group and subscription_id.`,
  );
}

async function requireAccess(session: Session): Promise<KubeAccess> {
  const access = await findAccess(session);
  if (access) return access;
  throw aksNotFound(session);
}

async function fetchKubeconfig(session: Session): Promise<string | undefined> {
  const role = azureAccount(session).admin_credentials ? 'Admin' : 'User';
  const path = [...pathOf(aksId(session.spec)), `listCluster${role}Credential`];
  const query = role === 'User' ? { format: 'exec' } : undefined;
  const request = { method: 'POST', path, query, body: {}, isRead: true } as const;
  const credentials = await ifFound(arm(session).call(request, credentialsSchema));
  return credentials && Buffer.from(credentials.kubeconfigs[0].value, 'base64').toString();
}
