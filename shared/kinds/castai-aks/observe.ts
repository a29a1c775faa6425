import { isoTime, SlipwayError, type Observation } from '../../sdk/core.ts';
import { helmMajorVersion } from '../../sdk/helm/helm.ts';
import { lastDeployed } from '../../sdk/helm/history.ts';
import { awaitAll } from '../../sdk/invocation.ts';
import { aksId, aksSchema, readResource } from './api/azure.ts';
import { readCluster } from './api/castai.ts';
import { azureAccount } from './api/entra.ts';
import { findAccess, noSuchCluster } from './api/kubernetes.ts';
import { findCluster, findLostRegistration } from './cluster/registration.ts';
import { tokenHistory } from './cluster/token.ts';
import { acceptedClientId } from './identity/credentials.ts';
import { observeExpiry, observeIdentity } from './identity/facts.ts';
import { findManagedIdentity } from './identity/managed-identity.ts';
import { observedSpec } from './observed-spec.ts';
import { agrees, placementChanges, placementOf } from './placement.ts';
import { assertMayTakeOver } from './releases/actions.ts';
import { AGENT, OMNI, wantedComponents } from './releases/catalogue.ts';
import { observeReleases, readHistories } from './releases/facts.ts';
import { assertChartsExist } from './releases/rollback.ts';
import { readNetwork } from './releases/site.ts';
import { pinnedVersion } from './releases/target.ts';
import { COLLECTION_FIELDS, itemsOf } from './settings/collection.ts';
import { entryNamed, observeSettings, readEntries } from './settings/facts.ts';
import type { CastaiAks, Facts, Session } from './types.ts';

export async function observe(context: Session): Promise<Observation<CastaiAks> | undefined> {
  // Every operation begins with an observation, so a missing Helm is refused before anything has changed.
  const [, cluster] = await awaitAll([helmMajorVersion(context), findCluster(context)]);
  if (!cluster) return undefined;

  const placement = placementOf(cluster, context.spec, context.previous);
  const isMoving = placementChanges(placement, context.spec).length > 0;
  if (isMoving) await checkAks(context);
  const session = isMoving
    ? withSpec(context, { ...(context.previous ?? context.spec), ...placement })
    : context;
  const [identity, helm, settings] = await awaitAll([
    observeIdentity(session, cluster),
    observeReleases(session, cluster),
    observeSettings(session),
  ]);
  const facts = { cluster, identity, helm, settings };
  return {
    id: cluster.id,
    spec: observedSpec(session.spec, facts),
    version: lastDeployed(helm.histories.get(AGENT) ?? [])?.version,
    outputs: outputsOf(session, facts, await observeExpiry(session, identity)),
    facts,
  };
}

/** Takes over the releases and entries that the manifest names. Nothing in Azure becomes ours. */
export async function adopt(context: Session, id: string): Promise<void> {
  const { spec } = context;
  const cluster = await readCluster(context, id);
  if (!cluster?.aks) throw new SlipwayError('not-found', `CAST AI has no AKS cluster with the id "${id}".`);
  await context.saveState({
    id: cluster.id,
    isImported: true,
    inheritsCredentials: cluster.credentialsId !== '',
  });

  const histories = (await findAccess(context)) && (await readHistories(context));
  const present = wantedComponents(spec).filter((component) => histories?.get(component)?.length);
  const live = await readEntries(context);
  const entries = COLLECTION_FIELDS.map((field): [string, string[]] => {
    const names = itemsOf(spec, field).map(({ name }) => name);
    return [field, names.filter((name) => entryNamed(live, field, name))];
  });
  const omni = histories && present.includes(OMNI) ? lastDeployed(histories.get(OMNI) ?? []) : undefined;
  await context.saveState({
    releases: Object.fromEntries(present.map(({ name }) => [name, 'installed'])),
    entries: Object.fromEntries(entries),
    ...(omni ? { hasOmni: true, omniVersion: omni.version } : {}),
  });
}

export async function checkCreation(context: Session): Promise<void> {
  const { spec, state } = context;
  const wanted = wantedComponents(spec);
  // With a stored id, `observe` has not looked for somebody else's registration.
  if (state.id !== undefined) await findLostRegistration(context);
  if (!spec.identity) azureAccount(context);
  await checkAks(context);
  if (!spec.identity && spec.authentication_method === 'workload_identity')
    await findManagedIdentity(context);
  if (wanted.includes(OMNI)) await readNetwork(context);

  assertMayTakeOver(context, await readHistories(context));
  await assertChartsExist(
    context,
    wanted.filter((component) => pinnedVersion(component, spec) !== undefined),
  );
}

/** What CAST AI is told at registration cannot be corrected, so it is checked against Azure first. */
async function checkAks(session: Session): Promise<void> {
  const { spec, connection } = session;
  if (!connection.azure) return;
  const aks = await readResource(session, aksId(spec), aksSchema);
  if (!aks) throw noSuchCluster(session);
  const facts = [
    ['aks_cluster_region', aks.location],
    ['node_resource_group', aks.properties.nodeResourceGroup],
  ] as const;
  for (const [field, found] of facts) {
    if (agrees(found, spec[field])) continue;
    throw new SlipwayError(
      'refused',
      `${field} is "${spec[field]}", but Azure says "${found}" of this cluster. Make it match.`,
    );
  }
}

/** The same session, with the spec of the cluster as it stands. `state` has to stay a getter. */
function withSpec(session: Session, spec: Session['spec']): Session {
  return Object.create(session, { spec: { value: spec } }) as Session;
}

function outputsOf(
  session: Session,
  { cluster, helm, settings }: Facts,
  expiresAt: number = Infinity,
): Observation<CastaiAks>['outputs'] {
  const releases = [...helm.histories].flatMap(([{ name }, history]) => {
    const head = history.at(-1);
    return head
      ? [[name, { version: head.version, revision: head.number, status: head.status }] as const]
      : [];
  });
  return {
    cluster_id: cluster.id,
    organization_id: cluster.organizationId,
    status: cluster.status,
    agent_status: cluster.agentStatus,
    client_id: acceptedClientId(session, cluster),
    client_secret_expires_at: Number.isFinite(expiresAt) ? isoTime(expiresAt) : undefined,
    cluster_tokens: tokenHistory(session),
    castai_node_configurations: Object.fromEntries(
      settings.entries.node_configurations.map(({ name, id }) => [name, id]),
    ),
    castai_node_templates: settings.entries.node_templates.map(({ name }) => name),
    releases: Object.fromEntries(releases),
  };
}
