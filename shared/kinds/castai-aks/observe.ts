import { isoTime, SlipwayError, type Json, type Observation } from '../../sdk/core.ts';
import { helmMajorVersion } from '../../sdk/helm/helm.ts';
import { lastDeployed } from '../../sdk/helm/history.ts';
import { awaitAll } from '../../sdk/invocation.ts';
import { fromWire } from '../../sdk/mapping.ts';
import { agrees, aksId, aksSchema, azureAccount, readResource } from './api/azure.ts';
import { findLostRegistration, readCluster, type Cluster } from './api/castai.ts';
import { findAccess, noSuchCluster } from './api/kubernetes.ts';
import { acceptedClientId, proxyAt } from './identity/credentials.ts';
import { observeExpiry, observeIdentity } from './identity/facts.ts';
import { findManagedIdentity } from './identity/resource-manager.ts';
import { tokenHistory } from './registration.ts';
import { assertChartsExist, assertMayTakeOver } from './releases/actions.ts';
import { AGENT, OMNI, wantedComponents } from './releases/catalogue.ts';
import { observeReleases, readHistories } from './releases/facts.ts';
import { belongsToCastai, pinnedVersion, readNetwork } from './releases/target.ts';
import { policyChanges, readPolicies, settingsIn } from './settings/autoscaler.ts';
import { COLLECTION_FIELDS, itemsOf, type CollectionField } from './settings/collection.ts';
import { asSpec } from './settings/comparison.ts';
import { COLLECTIONS, entryNamed, readEntries, writeOf, type Entries } from './settings/facts.ts';
import { configurationId, wantedDefault } from './settings/node-configurations.ts';
import { autoscalerSchema } from './spec/autoscaler.ts';
import type { CastaiAks, Facts, Session, Spec } from './types.ts';

/** The fields that say which AKS cluster this is. CAST AI takes them at registration only. */
export const PLACEMENT_FIELDS = [
  'aks_cluster_name',
  'aks_cluster_region',
  'subscription_id',
  'tenant_id',
  'resource_group',
  'node_resource_group',
] as const;

type Placement = Pick<Spec, (typeof PLACEMENT_FIELDS)[number]>;

export async function observe(context: Session): Promise<Observation<CastaiAks> | undefined> {
  const { id } = context.state;
  const finding = id === undefined ? findLostRegistration(context) : readCluster(context, id);
  // Every operation begins with an observation, so a missing Helm is refused before anything has changed.
  const [, cluster] = await awaitAll([helmMajorVersion(context), finding]);
  if (!cluster) return undefined;

  const placement = placementOf(cluster, context.spec, context.previous);
  const isMoving = PLACEMENT_FIELDS.some((field) => placement[field] !== context.spec[field]);
  if (isMoving) await checkAks(context);
  const session = isMoving ? asPlaced(context, placement) : context;
  const [identity, helm, entries, policies] = await awaitAll([
    observeIdentity(session, cluster),
    observeReleases(session, cluster),
    readEntries(session),
    readPolicies(session),
  ]);
  const facts = { cluster, identity, helm, entries, policies };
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
  const pinned = wanted.filter((component) => pinnedVersion(component, spec) !== undefined);
  await assertChartsExist(context, pinned);
}

/** Where the registered cluster is: as CAST AI has it, or else as it was last applied. */
function placementOf({ name, aks }: Cluster, spec: Spec, previous: Spec = spec): Placement {
  const atCastai: Partial<Placement> = {
    aks_cluster_name: name,
    aks_cluster_region: aks?.region,
    subscription_id: aks?.subscriptionId,
    node_resource_group: aks?.nodeResourceGroup,
  };
  const entries = PLACEMENT_FIELDS.map((field) => {
    // CAST AI's name for the cluster can be edited in its console, so it counts only for an import.
    const found =
      field === 'aks_cluster_name' && previous !== spec
        ? previous[field]
        : atCastai[field] || previous[field];
    return [field, agrees(found, spec[field]) ? spec[field] : found];
  });
  return Object.fromEntries(entries) as Placement;
}

/** What CAST AI is told at registration cannot be corrected, so it is checked against Azure first. */
async function checkAks(session: Session): Promise<void> {
  const { spec, connection } = session;
  if (!connection.azure) return;
  const aks = await readResource(session, aksId(spec), aksSchema);
  if (!aks) throw noSuchCluster(session);
  const atAzure = { aks_cluster_region: aks.location, node_resource_group: aks.properties.nodeResourceGroup };
  for (const field of ['aks_cluster_region', 'node_resource_group'] as const) {
    if (agrees(atAzure[field], spec[field])) continue;
    throw new SlipwayError(
      'refused',
      `${field} is "${spec[field]}", but Azure says "${atAzure[field]}" of this cluster. Make it match.`,
    );
  }
}

/** The same session, with the spec of the cluster as it stands. `state` has to stay a getter. */
function asPlaced(session: Session, placement: Placement): Session {
  const spec = { ...(session.previous ?? session.spec), ...placement };
  return Object.create(session, { spec: { value: spec } }) as Session;
}

/** What exists, as a spec. What cannot be read back, or might hold a secret, stays as the manifest has it. */
function observedSpec(spec: Spec, { cluster, helm, entries, policies }: Facts): Spec {
  const versions = wantedComponents(spec).flatMap((component): [string, unknown][] => {
    const installed = lastDeployed(helm.histories.get(component) ?? []);
    // Otherwise the manifest's version would be shown as running.
    if (!installed && component === AGENT) return [['agent_version', undefined]];
    if (!installed) return component.switch ? [[component.switch, false]] : [];
    const isPinned = pinnedVersion(component, spec) !== undefined && !belongsToCastai(component, spec);
    return isPinned ? [[`${component.key}_version`, installed.version]] : [];
  });
  const hasOtherPolicies = policyChanges(policies, spec.autoscaler_settings).length > 0;
  return {
    ...spec,
    ...proxyAt(cluster),
    ...Object.fromEntries(versions),
    ...observedDefault(spec, entries),
    autoscaler_settings: hasOtherPolicies
      ? asSpec(autoscalerSchema, settingsIn(policies))
      : spec.autoscaler_settings,
    ...Object.fromEntries(COLLECTION_FIELDS.map((field) => [field, observedItems(field, spec, entries)])),
  };
}

function observedDefault(spec: Spec, { node_configurations: live }: Entries): Partial<Spec> {
  const wanted = wantedDefault(spec);
  const id = live.find(({ isDefault }) => isDefault)?.id;
  if (wanted === undefined || configurationId(wanted, spec, live) === id) return {};
  return { default_node_configuration_name: undefined, default_node_configuration: id };
}

function observedItems(field: CollectionField, spec: Spec, entries: Entries): object {
  const { schema, mapping } = COLLECTIONS[field];
  const items = itemsOf(spec, field).flatMap(({ key, name, item }) => {
    const live = entryNamed(entries, field, name);
    if (!live) return [];
    const isAsWanted = writeOf(field, name, { spec }, entries).changes.length === 0;
    const found = isAsWanted ? item : asSpec(schema, { ...fromWire(mapping, live.wire), name: item.name });
    return [[key, found ?? item] as const];
  });
  return Object.fromEntries(items);
}

function outputsOf(
  session: Session,
  { cluster, helm, entries }: Facts,
  expiresAt: number = Infinity,
): Observation<CastaiAks>['outputs'] {
  const releases: Record<string, Json> = {};
  for (const [{ name }, history] of helm.histories) {
    const head = history.at(-1);
    if (head) releases[name] = { version: head.version, revision: head.number, status: head.status };
  }
  return {
    cluster_id: cluster.id,
    organization_id: cluster.organizationId,
    status: cluster.status,
    agent_status: cluster.agentStatus,
    client_id: acceptedClientId(session, cluster),
    client_secret_expires_at: Number.isFinite(expiresAt) ? isoTime(expiresAt) : undefined,
    cluster_tokens: tokenHistory(session),
    castai_node_configurations: Object.fromEntries(
      entries.node_configurations.map(({ name, id }) => [name, id]),
    ),
    castai_node_templates: entries.node_templates.map(({ name }) => name),
    releases,
  };
}
