/** What a test may change about the simulated EKS, at any time. None of it outlives a restart. */
import { defaultCatalogue, type AddonCatalogue } from './catalogue.ts';

const SECONDS = {
  createCluster: 20,
  deleteCluster: 12,
  controlPlane: 30,
  createNodeGroup: 12,
  updateNodeGroup: 12,
  deleteNodeGroup: 12,
  addon: 4,
  config: 4,
  insightsRefresh: 2,
  /** Until a deleted load balancer, Fargate profile or capability is gone. */
  removal: 6,
  /** Until a status shows that an update has begun. */
  statusLag: 3,
};

/** Behaviour that no document confirms, and that a driver should therefore survive either way. */
export interface Assumptions {
  /** If false, a repeated request is treated as a new one. */
  repeatedTokenReturnsFirstUpdate: boolean;
  /** If false, the other parameters are not compared. */
  tokenRefusesOtherParameters: boolean;
  /** An update gets a 409 while the cluster, or any node group or add-on, is being updated. */
  partsExcludeEachOther: boolean;
  /** If false, a node group reports the new version over mixed kubelets. */
  failedNodeUpdateLeavesOldVersion: boolean;
  rollbackBlockedAs: 'InvalidStateException' | 'InvalidRequestException';
  karpenterFollowsUpgrade: boolean;
  nodeGroupsCanGoBack: boolean;
  nodeRollbackNeedsWindow: boolean;
  nodeRollbackAcceptsRelease: boolean;
  capabilitiesBlockDelete: boolean;
  enforcesUpgradeInsights: boolean;
  demandsMatchingNodeGroups: boolean;
}

export interface Settings {
  seconds: typeof SECONDS;
  assumptions: Assumptions;
  addonVersions: AddonCatalogue;
  pageSize: number;
  /** By role ARN, the ExternalId that the role demands. */
  externalIds: Record<string, string>;
  /** The application is broken in every cluster whose control plane is on this version. */
  breaksApplicationOn?: string;
}

export function defaultSettings(): Settings {
  return {
    seconds: { ...SECONDS },
    assumptions: {
      repeatedTokenReturnsFirstUpdate: true,
      tokenRefusesOtherParameters: true,
      partsExcludeEachOther: true,
      failedNodeUpdateLeavesOldVersion: true,
      rollbackBlockedAs: 'InvalidStateException',
      karpenterFollowsUpgrade: true,
      nodeGroupsCanGoBack: true,
      nodeRollbackNeedsWindow: true,
      nodeRollbackAcceptsRelease: true,
      capabilitiesBlockDelete: true,
      enforcesUpgradeInsights: false,
      demandsMatchingNodeGroups: false,
    },
    addonVersions: defaultCatalogue(),
    pageSize: 100,
    externalIds: {},
  };
}
