/** Behaviour of the real service that is unconfirmed, and faults specific to this vendor. Tests change them. */
export interface Settings {
  cloudTokenSeconds: number;
  selfManagedTokenSeconds: number;
  /** A PUT with an old `resourceVersion` gets 409. */
  checksResourceVersion: boolean;
  /** A PUT that changes nothing of a healthy object gets 400, as the sibling API for EKS does. */
  refusesUnchanged: boolean;
  /** An upgrade of the cluster takes its pools along, to a new node image. */
  poolsFollowUpgrades: boolean;
  pageSize: number;
  /** Lists of pools leave these out, and do not count them. */
  unlistedPools: string[];
  /** How long after a PUT the new spec is shown under the old phase. */
  echoSeconds: number;
  /** How long after READY the kubeconfig is still pending. */
  kubeconfigSeconds: number;
  /** If set, kubeconfigs are UNAVAILABLE with this message. */
  kubeconfigError?: string;
  omitsKubeconfigStatus?: boolean;
  /** If set, deleting a cluster ends in ERROR with this message. */
  deleteError?: string;
  /** Creating or changing a pool of one of these sizes ends in ERROR. */
  sizesOutOfQuota: string[];
  upgradeSeconds: number;
}

export function defaultSettings(): Settings {
  return {
    cloudTokenSeconds: 1800,
    selfManagedTokenSeconds: 120,
    checksResourceVersion: true,
    refusesUnchanged: true,
    poolsFollowUpgrades: true,
    pageSize: 100,
    unlistedPools: [],
    echoSeconds: 0,
    kubeconfigSeconds: 4,
    sizesOutOfQuota: [],
    upgradeSeconds: 25,
  };
}
