/** Moving the control plane, a node group or an add-on to a version: on with an upgrade, or back. */
import * as z from 'zod';
import { done, failed, flagValues, pending, SlipwayError, type ActionContext } from '../../../sdk/core.ts';
import { missing } from '../../../sdk/ensure.ts';
import type { Request } from '../api/client.ts';
import type { NodeGroup } from '../api/schemas.ts';
import { BUSY_STATUSES } from '../health.ts';
import { describeInsight } from '../insights.ts';
import { readerOf } from '../ownership.ts';
import { addonIn, CONTROL_PLANE, groupIn, hasCustomAmi, partOf, versionOfGroup } from '../parts.ts';
import { configurationToSend } from '../planning/addons.ts';
import type { Spec } from '../spec/spec.ts';
import { partVersionSchema, upgradeIdSchema, type Eks } from '../types.ts';
import { compareVersions, minorOf } from '../versions.ts';
import { HOURS, MINUTES } from './sending.ts';
import { updateAction } from './updating.ts';

/** A goal has `upgrade` on the way forward, and none on the way back. */
const direction = { upgrade: upgradeIdSchema.optional() };

/** How to update is for the newer manifest to say. In a rollback, that is the previous one. */
function newerSpec({ spec, previous = spec }: ActionContext<Eks>, { upgrade }: { upgrade?: unknown }): Spec {
  return upgrade ? spec : previous;
}

function isForcedBack({ flags }: ActionContext<Eks>, part: string): boolean {
  return flagValues(flags, 'forceRollback').includes(part);
}

export const moveControlPlane = updateAction({
  goal: z.object({ version: z.string(), ...direction }),
  // In a rollback, EKS gives Auto Mode's nodes 12 hours.
  deadlineSeconds: 13 * HOURS,
  part: () => CONTROL_PLANE,
  upgrade: ({ upgrade }) => upgrade,
  async inspect(context, { version, upgrade }, { cluster, hasSucceeded }) {
    const { name, status } = cluster;
    if (status === 'UPDATING' && !hasSucceeded)
      return pending('Waiting for the end of another update of the cluster.');
    if (cluster.version === version) return done;
    // The same call goes both ways, so a cluster that has moved on must never be sent an older version by mistake.
    if (minorOf(version) - minorOf(cluster.version) !== (upgrade ? 1 : -1))
      return failed(`The control plane has moved to ${cluster.version} meanwhile.`);
    const force =
      (upgrade ? context.spec.force_update_version : isForcedBack(context, CONTROL_PLANE)) || undefined;
    return missing(`version ${version}`, {
      request: { action: 'UpdateClusterVersion', input: { name, version, force } },
      move: { was: { version: cluster.version }, to: version },
    });
  },
  explain: async (context, { upgrade }) => (upgrade ? '' : blockingInsights(context)),
});

async function blockingInsights(context: ActionContext<Eks>): Promise<string> {
  const insights = await readerOf(context)
    .insights('ROLLBACK_READINESS')
    .catch((error: unknown) => {
      // The refusal stands without them.
      if (error instanceof SlipwayError) return [];
      throw error;
    });
  const blocking = insights.filter(({ insightStatus }) =>
    ['ERROR', 'UNKNOWN'].includes(insightStatus.status),
  );
  if (blocking.length === 0) return '';
  return (
    `Of its rollback insights, ${blocking.map(describeInsight).join(' ')} ` +
    `Fix that, or pass --force-rollback ${CONTROL_PLANE} to skip them all.`
  );
}

const nodeGroupGoal = partVersionSchema.omit({ arn: true }).extend({ name: z.string(), ...direction });
export type NodeGroupGoal = z.infer<typeof nodeGroupGoal>;

export const moveNodeGroup = updateAction({
  goal: nodeGroupGoal,
  deadlineSeconds: 8 * HOURS,
  part: ({ name }) => partOf('node-group', name),
  upgrade: ({ upgrade }) => upgrade,
  async inspect(context, goal, { cluster, hasSucceeded }) {
    const { name, version, upgrade } = goal;
    const part = partOf('node-group', name);
    const group = await readerOf(context).findNodeGroup(name);
    // Its owner has removed it meanwhile. If the spec wants it, the last gate finds it missing.
    if (!group) return done;
    if (BUSY_STATUSES.includes(group.status)) return pending(`Node group ${name} is ${group.status}.`);
    const spec = groupIn(context.spec, name);
    // It is unconfirmed that EKS takes an older AMI release. Unless one is pinned, the old version's latest will do.
    const isReleaseOptional = !upgrade && spec?.release_version === undefined && goal.release !== undefined;
    const toReach = hasSucceeded && isReleaseOptional ? { ...goal, release: undefined } : goal;
    if (isAt(group, toReach) && !context.state.mixed.includes(part)) return done;
    if (upgrade && !hasCustomAmi(group) && minorOf(group.version) > minorOf(version))
      return failed(`Node group ${name} has moved to ${group.version} meanwhile.`);
    // The bake was of another version, and the upgrade can no longer be committed.
    if (upgrade && !hasSucceeded && minorOf(cluster.version) > minorOf(upgrade.to))
      return failed(`The control plane has moved to ${cluster.version} meanwhile.`);

    const isForced = groupIn(newerSpec(context, goal), name)?.force_update_version;
    const force = isForced || (!upgrade && isForcedBack(context, part)) || undefined;
    const requestFor = (wanted: NodeGroupGoal): Request => ({
      action: 'UpdateNodegroupVersion',
      input: {
        clusterName: cluster.name,
        nodegroupName: name,
        ...(!hasCustomAmi(group) && { version, releaseVersion: wanted.release }),
        ...(wanted.template && {
          launchTemplate: { id: group.launchTemplate?.id, version: wanted.template },
        }),
        force,
      },
    });
    // A template that the upgrade does not name is its owner's, and a rollback leaves it alone.
    const { template, ...image } = versionOfGroup(group);
    const was = { ...image, arn: group.nodegroupArn, ...(goal.template !== undefined && { template }) };
    const mayFallBack =
      isReleaseOptional &&
      !hasCustomAmi(group) &&
      (group.version !== version || context.state.mixed.includes(part));
    return missing(
      `node group ${name} on ${hasCustomAmi(group) ? `template version ${goal.template}` : version}`,
      {
        request: requestFor(goal),
        fallback: mayFallBack ? requestFor({ ...goal, release: undefined }) : undefined,
        move: { was, to: (hasCustomAmi(group) && goal.template) || version },
      },
    );
  },
  explain: async (_context, { upgrade }) =>
    upgrade ? '' : 'The control plane is left as it is, since it must not be older than any node.',
});

/** With a custom AMI, the template alone decides the version. */
function isAt(group: NodeGroup, { version, release, template }: z.infer<typeof partVersionSchema>): boolean {
  if (template !== undefined && group.launchTemplate?.version !== template) return false;
  return (
    hasCustomAmi(group) ||
    (group.version === version && (release ?? group.releaseVersion) === group.releaseVersion)
  );
}

const addonGoal = z.object({
  name: z.string(),
  version: z.string(),
  /** The version is Slipway's own choice, so a newer one that someone has installed meanwhile will do. */
  orNewer: z.boolean().optional(),
  /** The spec's `configuration_values` go with this version. */
  isConfigured: z.boolean().optional(),
  ...direction,
});
export type AddonGoal = z.infer<typeof addonGoal>;

export const moveAddon = updateAction({
  goal: addonGoal,
  deadlineSeconds: 45 * MINUTES,
  part: ({ name }) => partOf('addon', name),
  upgrade: ({ upgrade }) => upgrade,
  async inspect(context, goal, { cluster }) {
    const { name } = goal;
    const addon = await readerOf(context).findAddon(name);
    if (!addon) return done;
    if (BUSY_STATUSES.includes(addon.status)) return pending(`Add-on ${name} is ${addon.status}.`);
    const isNewer = goal.orNewer && compareVersions(addon.addonVersion, goal.version) > 0;
    const version = isNewer ? addon.addonVersion : goal.version;
    const configuration = goal.isConfigured ? configurationToSend(context, addon) : undefined;
    const isMixed = context.state.mixed.includes(partOf('addon', name));
    if (addon.addonVersion === version && configuration === undefined && !isMixed) return done;
    const input = {
      clusterName: cluster.name,
      addonName: name,
      addonVersion: version,
      resolveConflicts: addonIn(newerSpec(context, goal), name)?.resolve_conflicts_on_update ?? 'PRESERVE',
      // EKS may drop what an update leaves out.
      configurationValues: configuration ?? addon.configurationValues,
      serviceAccountRoleArn: addon.serviceAccountRoleArn,
    };
    return missing(`add-on ${name} on ${version}`, {
      request: { action: 'UpdateAddon', input },
      move: { was: { version: addon.addonVersion }, to: version },
    });
  },
});
