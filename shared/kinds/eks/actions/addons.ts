import * as z from 'zod';
import { withDifferences } from '../../../sdk/compare.ts';
import { done, failed, pending } from '../../../sdk/core.ts';
import { missing, underWay } from '../../../sdk/ensure.ts';
import type { InputOf } from '../api/client.ts';
import { BUSY_STATUSES } from '../health.ts';
import { ADDON, inSpecForm } from '../mappings.ts';
import { clusterName, readerOf } from '../ownership.ts';
import { addonIn, describeIssues, partOf } from '../parts.ts';
import { addonDifferences, configurationToSend } from '../planning/addons.ts';
import type { AddonSpec } from '../spec/parts.ts';
import { callsAction, MINUTES } from './sending.ts';
import { updateAction } from './updating.ts';

function associationsOf(spec: AddonSpec | undefined): InputOf<'CreateAddon'>['podIdentityAssociations'] {
  return spec?.pod_identity_association?.map((each) => ({
    serviceAccount: each.service_account,
    roleArn: each.role_arn,
  }));
}

export const createAddon = callsAction({
  goal: z.string(),
  deadlineSeconds: 20 * MINUTES,
  part: (name) => partOf('addon', name),
  async poll(context, name) {
    const addon = await readerOf(context).findAddon(name);
    if (addon?.status === 'ACTIVE') return done;
    if (addon?.status.endsWith('FAILED'))
      return failed(`Add-on ${name} is ${addon.status}. ${describeIssues(addon)}`);
    // It is DEGRADED until its pods have been scheduled.
    if (addon)
      return underWay(
        `Add-on ${name} is ${addon.status}.${addon.status === 'DEGRADED' ? ` ${describeIssues(addon)}` : ''}`,
      );

    const spec = addonIn(context.spec, name);
    const input = {
      clusterName: clusterName(context),
      addonName: name,
      addonVersion: spec?.addon_version,
      configurationValues: spec?.configuration_values,
      serviceAccountRoleArn: spec?.service_account_role_arn,
      podIdentityAssociations: associationsOf(spec),
      resolveConflicts: spec?.resolve_conflicts_on_create,
    };
    return missing(`add-on ${name}`, [{ action: 'CreateAddon' as const, input }]);
  },
});

export const configureAddon = updateAction({
  goal: z.string(),
  deadlineSeconds: 45 * MINUTES,
  part: (name) => partOf('addon', name),
  async inspect(context, name, { cluster }) {
    const reader = readerOf(context);
    const found = await reader.findAddon(name);
    if (!found) return failed(`Add-on ${name} no longer exists.`);
    if (BUSY_STATUSES.includes(found.status)) return pending(`Add-on ${name} is ${found.status}.`);
    const addon = await reader.withRoles(found);
    const differences = addonDifferences(context, addon);
    if (differences.length === 0 && addon.status !== 'UPDATE_FAILED') return done;

    const wanted = withDifferences(inSpecForm(ADDON, addon), differences);
    const changesRoles = differences.some(({ path }) => path[0] === 'pod_identity_association');
    const input = {
      clusterName: cluster.name,
      addonName: name,
      resolveConflicts: addonIn(context.spec, name)?.resolve_conflicts_on_update ?? 'PRESERVE',
      configurationValues: configurationToSend(context, addon) ?? addon.configurationValues,
      serviceAccountRoleArn: wanted.service_account_role_arn,
      podIdentityAssociations: changesRoles ? (associationsOf(wanted) ?? []) : undefined,
    };
    return missing(`the new settings of add-on ${name}`, { request: { action: 'UpdateAddon', input } });
  },
});
