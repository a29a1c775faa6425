/** The control plane's version: what is offered, the upgrade and the rollback. */
import { LATEST_VERSION, MAX_SKEW, minorOf, shifted, VERSIONS } from './catalogue.ts';
import { ensure, parse } from './errors.ts';
import { currentInsights } from './insights.ts';
import { page, passes, write, type ApiCall, type Operations } from './operation.ts';
import { clusterVersion, versionsFilter } from './requests.ts';
import type { ClusterState, Failure, Insight } from './state.ts';
import { beginUpdate, ensureCanUpdate } from './updates.ts';

function blockers(insights: Insight[], category: string, statuses: string[]): string {
  return insights
    .filter((one) => one.category === category && statuses.includes(one.insightStatus.status))
    .map(({ name, insightStatus }) => `${name} (${insightStatus.reason})`)
    .join('; ');
}

function noAddresses({ cluster }: ClusterState): Failure {
  return {
    errorCode: 'InsufficientFreeAddresses',
    errorMessage: "The cluster's subnets do not have the five free IP addresses that an update needs.",
    resourceIds: cluster.resourcesVpcConfig.subnetIds,
  };
}

function upgrade(state: ClusterState, { region, action }: ApiCall, version: string, force: boolean): object {
  const { faults, settings } = region;
  const { assumptions } = settings;
  const current = state.cluster.version;
  for (const { nodegroupName, version: own } of state.nodeGroups) {
    const message = `Nodegroup ${nodegroupName} is on ${own} and must be updated before the cluster.`;
    ensure(minorOf(version) - minorOf(own) <= MAX_SKEW, message);
    ensure(own === current || !assumptions.demandsMatchingNodeGroups, message);
  }
  const blocked = blockers(state.insights, 'UPGRADE_READINESS', ['ERROR']);
  ensure(
    !blocked || force || !assumptions.enforcesUpgradeInsights,
    `The upgrade is blocked by readiness insights: ${blocked}`,
    'InvalidStateException',
  );

  // The fault waits for a node group if one will have to follow, so that there is something to roll back.
  const leavesFault = state.nodeGroups.some(({ amiType }) => amiType !== 'CUSTOM');
  const failure =
    region.takeFailure(action) ??
    (!leavesFault && faults.take('fail-upgrade') ? noAddresses(state) : undefined);
  const breaksApplication = !failure && faults.take('break-application') !== undefined;
  const movesKarpenter = assumptions.karpenterFollowsUpgrade;
  return beginUpdate(state, region, {
    type: 'VersionUpdate',
    params: { Version: version, PlatformVersion: state.cluster.platformVersion },
    seconds: settings.seconds.controlPlane,
    failure,
    steps: failure ? [] : [{ type: 'control-plane', version, breaksApplication, movesKarpenter }],
  });
}

function rollBack(state: ClusterState, { region, action }: ApiCall, version: string, force: boolean): object {
  const { faults, settings } = region;
  ensure(
    region.rollbackTarget(state) === version,
    `The cluster was not upgraded in place from ${version} within the last 7 days.`,
    'InvalidRequestException',
  );
  const { status } = region.supportOf(version);
  ensure(status !== 'UNSUPPORTED', `unsupported Kubernetes version ${version}`);
  ensure(
    status === 'STANDARD_SUPPORT' || state.cluster.upgradePolicy.supportType === 'EXTENDED',
    `Version ${version} is in extended support, so the support type must be EXTENDED.`,
    'InvalidRequestException',
  );
  const blocked = blockers(currentInsights(state, region), 'ROLLBACK_READINESS', ['ERROR', 'UNKNOWN']);
  ensure(
    !blocked || force,
    `The rollback is blocked by readiness insights: ${blocked}`,
    settings.assumptions.rollbackBlockedAs,
  );

  const failure = region.takeFailure(action) ?? (faults.take('fail-rollback') && noAddresses(state));
  return beginUpdate(state, region, {
    type: 'VersionRollback',
    params: { Version: version, PlatformVersion: state.cluster.platformVersion },
    seconds: settings.seconds.controlPlane,
    failure,
    steps: failure ? [] : [{ type: 'control-plane', version }],
    isHidden: state.otherNodes.some(({ type }) => type === 'auto'),
  });
}

function describeVersions(call: ApiCall): object {
  const { clusterVersions, versionStatus, includeAll, defaultOnly } = parse(versionsFilter, call.input);
  const showsUnsupported = includeAll || clusterVersions !== undefined || versionStatus !== undefined;
  const versions = VERSIONS.toReversed()
    .map((version) => {
      const { status, releasedAt, standardUntil, extendedUntil } = call.region.supportOf(version);
      return {
        clusterVersion: version,
        clusterType: 'eks',
        defaultPlatformVersion: 'eks.1',
        defaultVersion: version === LATEST_VERSION,
        releaseDate: releasedAt / 1000,
        endOfStandardSupportDate: standardUntil / 1000,
        endOfExtendedSupportDate: extendedUntil / 1000,
        status: status.toLowerCase().replace('_', '-'),
        versionStatus: status,
        kubernetesPatchVersion: `${version}.3`,
      };
    })
    .filter((one) => passes(clusterVersions, one.clusterVersion) && passes(versionStatus, one.versionStatus))
    .filter(
      (one) =>
        (showsUnsupported || one.versionStatus !== 'UNSUPPORTED') && (!defaultOnly || one.defaultVersion),
    );
  return page(call, 'clusterVersions', versions);
}

export const controlPlaneOperations: Operations = {
  DescribeClusterVersions: { route: 'GET /cluster-versions', scope: 'account', run: describeVersions },
  UpdateClusterVersion: write('POST /clusters/:name/updates', (state, call) => {
    const { version, force = false } = parse(clusterVersion, call.input);
    const current = state.cluster.version;
    ensureCanUpdate(state, call.region);
    ensure(VERSIONS.includes(version), `unsupported Kubernetes version ${version}`);
    if (version === shifted(current, -1)) return rollBack(state, call, version, force);
    ensure(
      version === shifted(current, 1),
      `Unsupported Kubernetes minor version update from ${current} to ${version}`,
    );
    return upgrade(state, call, version, force);
  }),
};
