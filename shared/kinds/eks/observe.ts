import type { Context, Observation } from '../../sdk/core.ts';
import { readCatalogue, readEach } from './api/reads.ts';
import type { Cluster } from './api/schemas.ts';
import { supportOf } from './catalogue.ts';
import { isUp } from './health.ts';
import { findOurs, readerOf } from './ownership.ts';
import { existingParts, nameIn, partOf, partsIn, partsToRemove, type PartType } from './parts.ts';
import { rollbackDeadline } from './planning/rollback.ts';
import { observedSpec } from './planning/specs.ts';
import type { Eks, Facts } from './types.ts';
import { earlierUpdate } from './updates.ts';

export async function observe(context: Context<Eks>): Promise<Observation<Eks> | undefined> {
  const cluster = await findOurs(context);
  if (!cluster) return undefined;
  const facts = await readFacts(context, cluster);
  await pruneMade(context, facts);
  return {
    id: cluster.arn,
    spec: observedSpec(context, facts),
    supportEndsAt: supportOf(facts.catalogue, cluster.version)?.endOfStandardSupportDate,
    rollbackUntil:
      cluster.version === context.state.upgrade?.to ? rollbackDeadline(context.state) : undefined,
    outputs: outputsOf(facts),
    facts,
  };
}

async function readFacts(context: Context<Eks>, cluster: Cluster): Promise<Facts> {
  const reader = readerOf(context);
  const dropped = partsToRemove(context);
  const managed = [...partsIn(context.spec), ...dropped];
  const has = (type: PartType): boolean => managed.some((part) => nameIn(part, type) !== undefined);
  const isManaged = (type: PartType) => (name: string) => managed.includes(partOf(type, name));
  // EKS refuses to list these until the cluster is up, and access entries unless it uses them.
  const hasEntries =
    isUp(cluster) &&
    has('access-entry') &&
    (cluster.accessConfig?.authenticationMode ?? 'CONFIG_MAP') !== 'CONFIG_MAP';

  const isUpdating = (await earlierUpdate(context)) === 'running';
  const nodeGroups = await reader.nodeGroups();
  const addons = await readEach(await reader.addons(), async (addon) =>
    isManaged('addon')(addon.addonName) ? reader.withRoles(addon) : addon,
  );
  const wantedAddons = context.spec.addons?.map((addon) => addon.addon_name) ?? [];
  return {
    cluster,
    nodeGroups: nodeGroups.toSorted((left, right) =>
      left.nodegroupName.localeCompare(right.nodegroupName, 'en'),
    ),
    addons: addons.toSorted((left, right) => left.addonName.localeCompare(right.addonName, 'en')),
    accessEntries: hasEntries ? await reader.accessEntries(isManaged('access-entry')) : [],
    podIdentities:
      isUp(cluster) && has('pod-identity') ? await reader.podIdentities(isManaged('pod-identity')) : [],
    catalogue: await readCatalogue(context, [...addons.map((addon) => addon.addonName), ...wantedAddons]),
    dropped,
    isUpdating,
    readAt: context.clock.now(),
  };
}

/**
 * Once a stored spec lists a part, that is the record of it. One that does not exist was never made, as the engine
 * waits out a call before it polls. Someone else may make one of that name later.
 */
async function pruneMade(context: Context<Eks>, facts: Facts): Promise<void> {
  const listed = partsIn(context.isRollingBack ? context.spec : context.previous);
  const isKnown = context.spec.manage === 'all' && isUp(facts.cluster);
  const existing = existingParts(facts);
  const made = context.state.made.filter(
    (part) => !listed.includes(part) && (!isKnown || existing.includes(part)),
  );
  if (made.length < context.state.made.length) await context.saveState({ made });
}

function outputsOf({ cluster, nodeGroups, addons, catalogue }: Facts): Observation<Eks>['outputs'] {
  return {
    name: cluster.name,
    arn: cluster.arn,
    endpoint: cluster.endpoint,
    platform_version: cluster.platformVersion,
    oidc_issuer: cluster.identity?.oidc?.issuer,
    cluster_security_group_id: cluster.resourcesVpcConfig?.clusterSecurityGroupId,
    version_status: supportOf(catalogue, cluster.version)?.versionStatus,
    support_type: cluster.upgradePolicy?.supportType,
    node_groups: Object.fromEntries(
      nodeGroups.map(({ nodegroupName, version, releaseVersion, status }) => [
        nodegroupName,
        { version, release_version: releaseVersion, status },
      ]),
    ),
    addons: Object.fromEntries(addons.map(({ addonName, addonVersion }) => [addonName, addonVersion])),
  };
}
