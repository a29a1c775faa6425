/** UpdateNodegroupVersion, which replaces a group's nodes with those of another image. */
import { MAX_SKEW, minorOf } from './catalogue.ts';
import { ensure, parse } from './errors.ts';
import { updatableGroup } from './node-groups.ts';
import { customImage, ensureNoVersion, managedImage, type Image } from './node-images.ts';
import { write, type ApiCall, type Operations } from './operation.ts';
import type { Region } from './region.ts';
import { nodegroupVersion, type NodegroupVersion } from './requests.ts';
import type { ClusterState, Failure, Nodegroup, Step } from './state.ts';
import { beginUpdate } from './updates.ts';

function targetOf(state: ClusterState, group: Nodegroup, request: NodegroupVersion): Image {
  const own = group.launchTemplate;
  const asked = request.launchTemplate;
  ensure(
    !asked || (own && (asked.id === own.id || asked.name === own.name)),
    'The launch template must be the one that the node group was created with.',
  );
  const launchTemplate = own && asked ? { ...own, version: asked.version ?? '1' } : own;
  if (group.amiType !== 'CUSTOM' || !launchTemplate) {
    const image = managedImage(
      group.amiType,
      request.version ?? state.cluster.version,
      request.releaseVersion,
    );
    return { ...image, ...(launchTemplate && { launchTemplate }) };
  }
  ensureNoVersion(request);
  ensure(asked, 'A node group with a custom AMI is updated by its launch template.');
  const isOlder = Number(launchTemplate.version) < Number(own?.version);
  return customImage(
    state,
    group.nodegroupName,
    launchTemplate,
    isOlder ? group.version : state.cluster.version,
  );
}

/** Positive if the target is newer than what the group reports, and negative if it is older. */
function compare(target: Image, group: Nodegroup): number {
  const order = (one = '', other = ''): number => one.localeCompare(other, 'en', { numeric: true });
  return (
    order(target.version, group.version) ||
    order(target.launchTemplate?.version, group.launchTemplate?.version) ||
    order(target.releaseVersion, group.releaseVersion)
  );
}

function ensureCanGoBack(
  state: ClusterState,
  region: Region,
  group: Nodegroup,
  request: NodegroupVersion,
): void {
  const { nodeGroupsCanGoBack, nodeRollbackNeedsWindow, nodeRollbackAcceptsRelease } =
    region.settings.assumptions;
  ensure(
    nodeGroupsCanGoBack,
    `Nodegroup ${group.nodegroupName} cannot be moved to an earlier Kubernetes version.`,
  );
  ensure(
    !nodeRollbackNeedsWindow || region.rollbackTarget(state),
    'A node group can go back only within 7 days of an upgrade of its cluster.',
  );
  ensure(
    nodeRollbackAcceptsRelease || request.releaseVersion === undefined,
    'A releaseVersion cannot be specified with an earlier Kubernetes version.',
  );
}

function injectedFailure({ nodegroupName }: Nodegroup, force: boolean | undefined): Failure {
  const resourceIds = [`${nodegroupName}-1`];
  // Force overrides disruption budgets, so a forced update has to fail for another reason.
  if (force)
    return {
      errorCode: 'NodeCreationFailure',
      errorMessage: 'New nodes are not joining the node group.',
      resourceIds,
    };
  const errorMessage = `Reached max retries while trying to evict pods from nodes in node group ${nodegroupName}`;
  return { errorCode: 'PodEvictionFailure', errorMessage, resourceIds };
}

/** A failed update stops with one new node, and at least one old one. */
function partialRoll(name: string, running: string[], version: string): Step[] {
  if (running.length === 0 || new Set(running).size > 1) return [];
  const old = running.length > 1 ? running.slice(1) : running;
  return [{ type: 'roll', name, kubelets: [version, ...old], replaced: running.length - old.length }];
}

function roll(state: ClusterState, call: ApiCall): object {
  const { region, input, action } = call;
  const request = parse(nodegroupVersion, input);
  const group = updatableGroup(state, call);
  const name = group.nodegroupName;
  const target = targetOf(state, group, request);
  const { version } = target;
  const skew = minorOf(state.cluster.version) - minorOf(version);
  ensure(
    skew >= 0 && skew <= MAX_SKEW,
    `Nodegroup Kubernetes version ${version} is not compatible with the cluster's version ${state.cluster.version}.`,
  );
  // EKS does not know what a custom AMI holds, so it cannot tell that one goes back.
  if (group.amiType !== 'CUSTOM' && minorOf(version) < minorOf(group.version))
    ensureCanGoBack(state, region, group, request);

  const running = state.kubelets[name] ?? [];
  const direction = compare(target, group);
  const outdated = running.filter((kubelet) => kubelet !== version).length;
  const changesNodes = direction !== 0 || outdated > 0;
  const planned = region.takeFailure(action);
  const isStruck =
    !planned && changesNodes && region.faults.take(direction > 0 ? 'fail-upgrade' : 'fail-rollback');
  const isOverridden = request.force && planned?.errorCode === 'PodEvictionFailure';
  const failure = isStruck ? injectedFailure(group, request.force) : isOverridden ? undefined : planned;

  const report: Step = { type: 'nodegroup', name, change: target };
  const kubelets = Array.from({ length: group.scalingConfig.desiredSize }, () => version);
  const replaced = outdated || (changesNodes ? running.length : 0);
  const reportsTarget = !region.settings.assumptions.failedNodeUpdateLeavesOldVersion;
  return beginUpdate(state, region, {
    type: 'VersionUpdate',
    subject: { nodegroupName: name },
    params: {
      ...(group.amiType !== 'CUSTOM' && { Version: version, ReleaseVersion: target.releaseVersion }),
      LaunchTemplateName: target.launchTemplate?.name,
      LaunchTemplateVersion: target.launchTemplate?.version,
    },
    seconds: region.settings.seconds.updateNodeGroup,
    failure,
    steps: failure
      ? [...partialRoll(name, running, version), ...(reportsTarget ? [report] : [])]
      : [report, { type: 'roll', name, kubelets, replaced }],
  });
}

export const rollOperations: Operations = {
  UpdateNodegroupVersion: write(
    'POST /clusters/:clusterName/node-groups/:nodegroupName/update-version',
    roll,
  ),
};
