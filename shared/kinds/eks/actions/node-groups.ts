import * as z from 'zod';
import { done, failed, pending } from '../../../sdk/core.ts';
import { missing, underWay } from '../../../sdk/ensure.ts';
import { toWire } from '../../../sdk/mapping.ts';
import type { InputOf } from '../api/client.ts';
import { BUSY_STATUSES } from '../health.ts';
import { NODE_GROUP } from '../mappings.ts';
import { clusterName, readerOf } from '../ownership.ts';
import { describeIssues, groupIn, partOf } from '../parts.ts';
import { nodeGroupUpdate } from '../planning/node-groups.ts';
import { callsAction, HOURS } from './sending.ts';
import { updateAction } from './updating.ts';

export const createNodeGroup = callsAction({
  goal: z.string(),
  deadlineSeconds: HOURS,
  part: (name) => partOf('node-group', name),
  async poll(context, name) {
    const group = await readerOf(context).findNodeGroup(name);
    if (group?.status === 'ACTIVE') return done;
    if (group && BUSY_STATUSES.includes(group.status))
      return underWay(`Node group ${name} is ${group.status}.`);
    if (group) return failed(`Node group ${name} is ${group.status}. ${describeIssues(group)}`);

    const spec = groupIn(context.spec, name);
    const scaling = spec?.scaling_config;
    const wanted = {
      ...spec,
      node_group_name: name,
      // EKS works that out from the template, and refuses to be told.
      ami_type: spec?.ami_type === 'CUSTOM' ? undefined : spec?.ami_type,
      scaling_config: scaling && { ...scaling, desired_size: scaling.desired_size ?? scaling.min_size },
    };
    const input = {
      ...toWire(NODE_GROUP, wanted),
      clusterName: clusterName(context),
    } as InputOf<'CreateNodegroup'>;
    return missing(`node group ${name}`, [{ action: 'CreateNodegroup' as const, input }]);
  },
});

export const configureNodeGroup = updateAction({
  goal: z.string(),
  deadlineSeconds: HOURS,
  part: (name) => partOf('node-group', name),
  async inspect(context, name, { cluster, hasSucceeded }) {
    const group = await readerOf(context).findNodeGroup(name);
    if (!group) return failed(`Node group ${name} no longer exists.`);
    // An autoscaler may move the desired size again at once.
    const update = nodeGroupUpdate(context, group, { setsDesiredSize: !hasSucceeded });
    if (!update) return done;
    if (BUSY_STATUSES.includes(group.status)) return pending(`Node group ${name} is ${group.status}.`);
    const input = { ...update, clusterName: cluster.name, nodegroupName: name };
    return missing(`the new settings of node group ${name}`, {
      request: { action: 'UpdateNodegroupConfig', input },
    });
  },
});
