/** Access entries and pod identity associations. Their calls take effect at once. */
import * as z from 'zod';
import { done, failed, sameJson } from '../../../sdk/core.ts';
import { toWire } from '../../../sdk/mapping.ts';
import type { InputOf, Request } from '../api/client.ts';
import { ACCESS_ENTRY, compareWith, POD_IDENTITY } from '../mappings.ts';
import { clusterName, readerOf } from '../ownership.ts';
import { partOf } from '../parts.ts';
import { identityName, type PolicySpec } from '../spec/parts.ts';
import { callsAction, unlessEmpty } from './sending.ts';

export const setAccessEntry = callsAction({
  goal: z.string(),
  part: (principalArn) => partOf('access-entry', principalArn),
  async poll(context, principalArn) {
    const wanted = context.spec.access_entries?.find((entry) => entry.principal_arn === principalArn);
    if (!wanted) return done;
    const [entry] = await readerOf(context).accessEntries((each) => each === principalArn);
    const comparison = entry && compareWith(ACCESS_ENTRY, entry, wanted, undefined);
    const of = { clusterName: clusterName(context), principalArn };
    const { type, kubernetes_groups: kubernetesGroups, user_name: username } = wanted;
    const isEdited = comparison?.differences.some(({ path }) => path[0] !== 'policy_associations');
    const kept = { kubernetesGroups: kubernetesGroups ?? [], username: username ?? entry?.username };
    return unlessEmpty(`the access entry of ${principalArn}`, [
      !entry && { action: 'CreateAccessEntry', input: { ...of, type, kubernetesGroups, username } },
      isEdited && { action: 'UpdateAccessEntry', input: { ...of, ...kept } },
      ...policyRequests(of, comparison?.current.policy_associations ?? [], wanted.policy_associations ?? []),
    ]);
  },
});

/** Grants come before withdrawals, so that the principal is never left without access in between. */
function policyRequests(
  of: { clusterName: string; principalArn: string },
  current: readonly PolicySpec[],
  wanted: readonly PolicySpec[],
): Request[] {
  const granted = wanted.filter((policy) => !current.some((each) => sameJson(each, policy)));
  const withdrawn = current.filter(
    ({ policy_arn }) => !wanted.some((policy) => policy.policy_arn === policy_arn),
  );
  return [
    ...granted.map(({ policy_arn: policyArn, access_scope: accessScope }): Request => ({
      action: 'AssociateAccessPolicy',
      input: { ...of, policyArn, accessScope },
    })),
    ...withdrawn.map(({ policy_arn: policyArn }): Request => ({
      action: 'DisassociateAccessPolicy',
      input: { ...of, policyArn },
    })),
  ];
}

export const setPodIdentity = callsAction({
  goal: z.string(),
  part: (name) => partOf('pod-identity', name),
  async poll(context, name) {
    const wanted = context.spec.pod_identity_associations?.find((each) => identityName(each) === name);
    if (!wanted) return done;
    const [found] = await readerOf(context).podIdentities((each) => each === name);
    if (found?.ownerArn) return failed(`The association of ${name} belongs to ${found.ownerArn}.`);
    const of = { clusterName: clusterName(context) };
    const created = { ...toWire(POD_IDENTITY, wanted), ...of } as InputOf<'CreatePodIdentityAssociation'>;
    const isEdited = found && compareWith(POD_IDENTITY, found, wanted, undefined).differences.length > 0;
    return unlessEmpty(`the association of ${name}`, [
      !found && { action: 'CreatePodIdentityAssociation', input: created },
      isEdited && {
        action: 'UpdatePodIdentityAssociation',
        input: {
          ...of,
          associationId: found.associationId,
          roleArn: wanted.role_arn,
          // An empty text removes it.
          targetRoleArn: wanted.target_role_arn ?? (found.targetRoleArn ? '' : undefined),
          disableSessionTags: wanted.disable_session_tags ?? false,
        },
      },
    ]);
  },
});
