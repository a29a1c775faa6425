/** Creating, configuring and deleting managed node groups. */
import { grantNodeAccess } from './entries.ts';
import { ensure, parse } from './errors.ts';
import { nextId, partArn } from './ids.ts';
import { completeTemplate, customImage, ensureNoVersion, isCustom, managedImage } from './node-images.ts';
import { page, read, write, type ApiCall, type Operations } from './operation.ts';
import type { Region } from './region.ts';
import { createNodegroup, nodegroupConfig, type CreateNodegroup } from './requests.ts';
import type { ClusterState, Nodegroup, Step } from './state.ts';
import * as updates from './updates.ts';

const GROUPS = '/clusters/:clusterName/node-groups';

function scalingWith(
  base: Nodegroup['scalingConfig'],
  change: CreateNodegroup['scalingConfig'],
): typeof base {
  const { minSize, maxSize, desiredSize } = { ...base, ...change };
  ensure(
    minSize <= desiredSize,
    `Minimum capacity ${minSize} can't be greater than desired size ${desiredSize}`,
  );
  ensure(desiredSize <= maxSize, `Desired capacity ${desiredSize} can't be greater than max size ${maxSize}`);
  return { minSize, maxSize, desiredSize };
}

export function addNodeGroup(state: ClusterState, region: Region, request: CreateNodegroup): Nodegroup {
  const { nodegroupName, version = state.cluster.version } = request;
  const launchTemplate = request.launchTemplate && completeTemplate(request.launchTemplate);
  const amiType = isCustom(launchTemplate) ? 'CUSTOM' : (request.amiType ?? 'AL2023_x86_64_STANDARD');
  const group: Nodegroup = {
    capacityType: 'ON_DEMAND',
    updateConfig: { maxUnavailable: 1 },
    labels: {},
    tags: {},
    ...request,
    ...(launchTemplate ? { launchTemplate } : { diskSize: request.diskSize ?? 20 }),
    ...(!launchTemplate && { instanceTypes: request.instanceTypes ?? ['t3.medium'] }),
    ...(launchTemplate && amiType === 'CUSTOM'
      ? customImage(state, nodegroupName, launchTemplate, version)
      : managedImage(amiType, version, request.releaseVersion)),
    amiType,
    scalingConfig: scalingWith({ minSize: 1, maxSize: 2, desiredSize: 2 }, request.scalingConfig),
    nodegroupArn: partArn(state, 'nodegroup', `${nodegroupName}/${nextId(state)}`),
    clusterName: state.cluster.name,
    createdAt: region.epochSeconds,
    modifiedAt: region.epochSeconds,
    status: 'CREATING',
    health: { issues: [] },
  };
  state.nodeGroups.push(group);
  state.kubelets[nodegroupName] = [];
  grantNodeAccess(state, group, region.epochSeconds);
  return group;
}

function create(state: ClusterState, { region, input, action }: ApiCall): object {
  const request = parse(createNodegroup, input);
  const { nodegroupName: name, launchTemplate, amiType, version = state.cluster.version } = request;
  updates.ensureUsable(state);
  updates.ensureCanAddOrRemove(state, region, { nodegroupName: name });
  const isTaken = state.nodeGroups.some(({ nodegroupName }) => nodegroupName === name);
  ensure(!isTaken, `NodeGroup already exists with name ${name}`, 'ResourceInUseException');
  ensure(
    version === state.cluster.version,
    `A new node group must have the cluster's version, not ${version}.`,
  );
  ensure(
    !launchTemplate || (request.diskSize === undefined && !request.remoteAccess),
    'The disk size and remote access must be specified within the launch template.',
  );
  if (isCustom(launchTemplate)) ensureNoVersion(request);
  ensure(
    amiType === undefined || (amiType === 'CUSTOM') === isCustom(launchTemplate),
    `The AMI type ${amiType} does not agree with the launch template.`,
  );

  const nodegroup = addNodeGroup(state, region, request);
  const failure = region.takeFailure(action);
  const steps: Step[] = failure
    ? [{ type: 'nodegroup', name, change: { status: 'CREATE_FAILED', health: updates.healthAfter(failure) } }]
    : [
        { type: 'nodegroup', name, change: { status: 'ACTIVE' } },
        { type: 'scale', name },
      ];
  region.schedule(state, region.settings.seconds.createNodeGroup, ...steps);
  return { nodegroup };
}

export function updatableGroup(state: ClusterState, { region, input }: ApiCall): Nodegroup {
  const group = updates.groupOf(state, input.nodegroupName);
  const { nodegroupName, status } = group;
  updates.ensureCanUpdate(state, region, { nodegroupName });
  const message = `Nodegroup cannot be updated in the ${status} state.`;
  ensure(['ACTIVE', 'DEGRADED'].includes(status), message, 'ResourceInUseException');
  return group;
}

function configure(state: ClusterState, call: ApiCall): object {
  const { region, input, action } = call;
  const { labels, taints, scalingConfig, ...settings } = parse(nodegroupConfig, input);
  const group = updatableGroup(state, call);
  const name = group.nodegroupName;
  const { addOrUpdateLabels = {}, removeLabels = [] } = labels ?? {};
  const { addOrUpdateTaints = [], removeTaints = [] } = taints ?? {};
  const keyOf = ({ key, effect }: (typeof removeTaints)[number]): string => `${key}:${effect}`;
  const [added, removed] = [addOrUpdateTaints.map(keyOf), removeTaints.map(keyOf)];
  ensure(labels ?? taints ?? scalingConfig ?? Object.keys(settings)[0], 'The request has nothing to update.');
  ensure(!removeLabels.some((key) => key in addOrUpdateLabels), 'A label cannot be both added and removed.');
  ensure(!removed.some((key) => added.includes(key)), 'A taint cannot be both added and removed.');

  const keptLabels = Object.entries(group.labels ?? {}).filter(([key]) => !removeLabels.includes(key));
  const keptTaints = (group.taints ?? []).filter((taint) => ![...added, ...removed].includes(keyOf(taint)));
  const change = {
    ...settings,
    scalingConfig: scalingWith(group.scalingConfig, scalingConfig),
    labels: { ...Object.fromEntries(keptLabels), ...addOrUpdateLabels },
    ...(taints && { taints: [...keptTaints, ...addOrUpdateTaints] }),
  };
  const failure = region.takeFailure(action);
  const scaling: Step[] = scalingConfig ? [{ type: 'scale', name }] : [];
  return updates.beginUpdate(state, region, {
    type: 'ConfigUpdate',
    subject: { nodegroupName: name },
    params: {
      MinSize: scalingConfig?.minSize,
      MaxSize: scalingConfig?.maxSize,
      DesiredSize: scalingConfig?.desiredSize,
      LabelsToAdd: labels?.addOrUpdateLabels,
      LabelsToRemove: labels?.removeLabels,
      TaintsToAdd: taints?.addOrUpdateTaints,
      TaintsToRemove: taints?.removeTaints,
      MaxUnavailable: settings.updateConfig?.maxUnavailable,
      MaxUnavailablePercentage: settings.updateConfig?.maxUnavailablePercentage,
      UpdateStrategy: settings.updateConfig?.updateStrategy,
      NodeRepairEnabled: settings.nodeRepairConfig?.enabled,
    },
    seconds: region.settings.seconds.config,
    failure,
    steps: failure ? [] : [{ type: 'nodegroup', name, change }, ...scaling],
  });
}

function remove(state: ClusterState, { region, input, action }: ApiCall): object {
  const nodegroup = updates.groupOf(state, input.nodegroupName);
  const name = nodegroup.nodegroupName;
  if (nodegroup.status === 'DELETING') return { nodegroup };
  updates.ensureCanAddOrRemove(state, region, { nodegroupName: name });
  nodegroup.status = 'DELETING';
  // A create that is still running must not finish.
  state.pending = state.pending.filter((step) => step.type !== 'nodegroup' || step.name !== name);
  const failure = region.takeFailure(action);
  const step: Step = failure
    ? { type: 'nodegroup', name, change: { status: 'DELETE_FAILED', health: updates.healthAfter(failure) } }
    : { type: 'remove', part: 'nodegroup', name };
  region.schedule(state, region.settings.seconds.deleteNodeGroup, step);
  return { nodegroup };
}

export const nodeGroupOperations: Operations = {
  CreateNodegroup: write(`POST ${GROUPS}`, create),
  UpdateNodegroupConfig: write(`POST ${GROUPS}/:nodegroupName/update-config`, configure),
  DeleteNodegroup: write(`DELETE ${GROUPS}/:nodegroupName`, remove),
  DescribeNodegroup: read(`GET ${GROUPS}/:nodegroupName`, (state, { input }) => ({
    nodegroup: updates.groupOf(state, input.nodegroupName),
  })),
  ListNodegroups: read(`GET ${GROUPS}`, ({ nodeGroups }, call) =>
    page(call, 'nodegroups', nodeGroups.map(({ nodegroupName }) => nodegroupName).sort()),
  ),
};
