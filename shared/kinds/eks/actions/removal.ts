/** Removing one part, or the whole cluster. */
import * as z from 'zod';
import { done, failed, SlipwayError, type Action, type ActionContext } from '../../../sdk/core.ts';
import { missing, underWay, type PollResult, type PollTiming } from '../../../sdk/ensure.ts';
import type { Request } from '../api/client.ts';
import type { Addon, Cluster } from '../api/schemas.ts';
import { clusterName, findStored, readerOf } from '../ownership.ts';
import { addonIn, describeIssues, partOf, type PartType } from '../parts.ts';
import type { Eks } from '../types.ts';
import { callsAction, HOURS, unlessEmpty } from './sending.ts';

/** EKS itself protects only the cluster, and would let everything in it be removed first. */
export function assertUnprotected({ name, deletionProtection }: Cluster): void {
  if (!deletionProtection) return;
  throw new SlipwayError(
    'refused',
    `EKS's own deletion protection is on for "${name}". First apply its manifest with spec.deletion_protection: false.`,
  );
}

function partRemoval(
  type: PartType,
  poll: (context: ActionContext<Eks>, name: string, timing: PollTiming) => Promise<PollResult<Request[]>>,
): Action<Eks, { name: string; withCluster?: boolean }> {
  return callsAction({
    goal: z.object({ name: z.string(), withCluster: z.boolean().optional() }),
    deadlineSeconds: HOURS,
    afterLag: 'resend',
    before: (_context, { withCluster }, cluster) => (withCluster ? assertUnprotected(cluster) : undefined),
    async poll(context, { name }, timing) {
      const result = await poll(context, name, timing);
      const others = (parts: string[]): string[] => parts.filter((part) => part !== partOf(type, name));
      const { made, mixed } = context.state;
      if (result.status === 'done' && [...made, ...mixed].includes(partOf(type, name)))
        await context.saveState({ made: others(made), mixed: others(mixed) });
      return result;
    },
  });
}

function removalOf(
  subject: string,
  part: Pick<Addon, 'status' | 'health'> | undefined,
  timing: PollTiming,
  request: Request,
): PollResult<Request[]> {
  if (!part) return done;
  if (part.status === 'DELETING') return underWay(`EKS is deleting ${subject}.`);
  const hasFailed = part.status === 'DELETE_FAILED' && timing.hasStarted && !timing.mayBeStale;
  return hasFailed
    ? failed(`EKS could not delete ${subject}. ${describeIssues(part)}`)
    : missing(`${subject} as deleted`, [request]);
}

export const removeNodeGroup = partRemoval('node-group', async (context, nodegroupName, timing) =>
  removalOf(`node group ${nodegroupName}`, await readerOf(context).findNodeGroup(nodegroupName), timing, {
    action: 'DeleteNodegroup',
    input: { clusterName: clusterName(context), nodegroupName },
  }),
);

export const removeAddon = partRemoval('addon', async (context, addonName, timing) => {
  // One that is still wanted is being created again, and its software may be what the cluster runs on.
  const preserve = addonIn(context.spec, addonName) ? true : addonIn(context.previous, addonName)?.preserve;
  return removalOf(`add-on ${addonName}`, await readerOf(context).findAddon(addonName), timing, {
    action: 'DeleteAddon',
    input: { clusterName: clusterName(context), addonName, preserve },
  });
});

export const removeAccessEntry = partRemoval('access-entry', async (context, principalArn) => {
  const [entry] = await readerOf(context).accessEntries((each) => each === principalArn);
  return unlessEmpty(`the access entry of ${principalArn} as deleted`, [
    entry && { action: 'DeleteAccessEntry', input: { clusterName: clusterName(context), principalArn } },
  ]);
});

export const removePodIdentity = partRemoval('pod-identity', async (context, name) => {
  const [found] = await readerOf(context).podIdentities((each) => each === name);
  const input = { clusterName: clusterName(context), associationId: found?.associationId };
  return unlessEmpty(`the association of ${name} as deleted`, [
    found && !found.ownerArn && { action: 'DeletePodIdentityAssociation', input },
  ]);
});

/** They block the cluster's delete. EKS deletes one Fargate profile at a time. */
export const removeDependents = callsAction({
  goal: z.undefined(),
  deadlineSeconds: 2 * HOURS,
  afterLag: 'resend',
  before: (_context, _goal, cluster) => assertUnprotected(cluster),
  async poll(context) {
    const reader = readerOf(context);
    const [profiles, capabilities] = [await reader.fargateProfiles(), await reader.capabilities()];
    const deleting = [...profiles, ...capabilities].find(({ status }) => status === 'DELETING');
    if (deleting) return underWay(`EKS is deleting ${deleting.name}.`);
    const of = { clusterName: clusterName(context) };
    const [profile] = profiles;
    return unlessEmpty('them as deleted', [
      profile && { action: 'DeleteFargateProfile', input: { ...of, fargateProfileName: profile.name } },
      ...capabilities.map(({ name }): Request => ({
        action: 'DeleteCapability',
        input: { ...of, capabilityName: name },
      })),
    ]);
  },
});

export const removeCluster = callsAction({
  goal: z.undefined(),
  deadlineSeconds: HOURS,
  afterLag: 'resend',
  async poll(context, _goal, { hasStarted, mayBeStale }) {
    const cluster = await findStored(context);
    // A delete goes by name, so none is sent for a cluster that cannot be seen. One not-found may be wrong, though.
    if (!cluster) return hasStarted && !mayBeStale ? done : underWay('Confirming that the cluster is gone.');
    if (cluster.status === 'DELETING') return underWay('EKS is deleting the cluster.');
    return missing('the cluster as deleted', [
      { action: 'DeleteCluster' as const, input: { name: cluster.name } },
    ]);
  },
});
