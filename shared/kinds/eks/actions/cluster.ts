/** Creating the cluster, and changing its own settings. */
import * as z from 'zod';
import { done, failed, pending, type ActionContext } from '../../../sdk/core.ts';
import { missing, underWay } from '../../../sdk/ensure.ts';
import { toWire } from '../../../sdk/mapping.ts';
import { mayCreate } from '../../../sdk/ownership.ts';
import type { InputOf, Request } from '../api/client.ts';
import { clusterSchema } from '../api/schemas.ts';
import { isUp } from '../health.ts';
import { CLUSTER, compareWith, NODE_GROUP } from '../mappings.ts';
import { findOurs, readerOf, requireCluster, saveIdentity, wantedName } from '../ownership.ts';
import { CONTROL_PLANE, describeIssues, groupIn, previousSettings } from '../parts.ts';
import { categorySchema, clusterDifferences, differencesIn, requestFor } from '../planning/cluster.ts';
import { MARKER_TAG } from '../spec/fields.ts';
import { AUTHENTICATION_MODES } from '../spec/spec.ts';
import { stateSchema, type Eks } from '../types.ts';
import { callsAction, ensure, HOURS, send, unlessEmpty, waitOut } from './sending.ts';
import { updateAction } from './updating.ts';

export const createCluster = ensure({
  deadlineSeconds: HOURS,
  async poll(context) {
    const cluster = await findOurs(context);
    if (!cluster)
      return mayCreate(context) ? missing('the cluster') : underWay('Waiting for EKS to show the cluster.');
    if (cluster.status === 'FAILED')
      return failed(`EKS could not create the cluster. ${describeIssues(cluster)}`);
    return isUp(cluster) ? done : underWay(`The cluster is ${cluster.status}.`);
  },
  async send(context) {
    const { spec, marker, state } = context;
    if (state.id !== undefined) {
      const cleared = Object.fromEntries(Object.keys(state).map((key) => [key, undefined]));
      await context.saveState({ ...cleared, ...stateSchema.parse({}) });
    }
    const own = {
      name: wantedName(context),
      version: spec.version,
      tags: { ...spec.tags, [MARKER_TAG]: marker },
    };
    const input = { ...(toWire(CLUSTER, spec) as object as InputOf<'CreateCluster'>), ...own };
    try {
      const { cluster } = await send(
        context,
        { action: 'CreateCluster', input },
        z.object({ cluster: clusterSchema }),
      );
      return await saveIdentity(context, cluster);
    } catch (error) {
      return waitOut(context, error);
    }
  },
});

const UPDATING = pending('Waiting for the end of another update of the cluster.');

export const configureCluster = updateAction({
  goal: categorySchema,
  deadlineSeconds: 2 * HOURS,
  part: () => CONTROL_PLANE,
  async inspect(context, category, { cluster }) {
    if (differencesIn(category, clusterDifferences(context, cluster)).length === 0) return done;
    if (cluster.status === 'UPDATING') return UPDATING;
    return missing(`the new ${category}`, { request: requestFor(category, context.spec, cluster.name) });
  },
});

/** EKS moves it one mode at a time. */
export const setAuthentication = updateAction({
  goal: z.enum(AUTHENTICATION_MODES),
  deadlineSeconds: HOURS,
  part: () => CONTROL_PLANE,
  async inspect(_context, authenticationMode, { cluster: { name, status, accessConfig } }) {
    const reached = AUTHENTICATION_MODES.slice(AUTHENTICATION_MODES.indexOf(authenticationMode));
    if (reached.some((mode) => mode === accessConfig?.authenticationMode)) return done;
    if (status === 'UPDATING') return UPDATING;
    const request: Request = {
      action: 'UpdateClusterConfig',
      input: { name, accessConfig: { authenticationMode } },
    };
    return missing(`the mode ${authenticationMode}`, { request });
  },
});

export const setTags = callsAction({
  goal: z.object({ nodeGroup: z.string().optional() }),
  async poll(context, { nodeGroup }) {
    const { resourceArn, differences } = await compareTags(context, nodeGroup);
    const changed = differences.flatMap(({ path: [field, key], to }) =>
      field === 'tags' && key ? [{ key, to }] : [],
    );
    const tags = Object.fromEntries(
      changed.flatMap(({ key, to }) => (typeof to === 'string' ? [[key, to]] : [])),
    );
    const tagKeys = changed.filter(({ to }) => to === undefined).map(({ key }) => key);
    return unlessEmpty('the new tags', [
      tagKeys.length > 0 && { action: 'UntagResource', input: { resourceArn, tagKeys } },
      Object.keys(tags).length > 0 && { action: 'TagResource', input: { resourceArn, tags } },
    ]);
  },
});

async function compareTags(
  context: ActionContext<Eks>,
  name: string | undefined,
): Promise<{ resourceArn?: string; differences: ReturnType<typeof clusterDifferences> }> {
  if (name === undefined) {
    const cluster = await requireCluster(context);
    return { resourceArn: cluster.arn, differences: clusterDifferences(context, cluster) };
  }
  const [group, wanted] = [await readerOf(context).findNodeGroup(name), groupIn(context.spec, name)];
  if (!group || !wanted) return { differences: [] };
  const { differences } = compareWith(NODE_GROUP, group, wanted, groupIn(previousSettings(context), name));
  return { resourceArn: group.nodegroupArn, differences };
}
