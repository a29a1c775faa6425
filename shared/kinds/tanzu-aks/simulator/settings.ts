/** Behaviour of the real service that is unconfirmed, and faults specific to this vendor. Tests change them. */
export class Settings {
  cloudTokenSeconds = 1800;
  selfManagedTokenSeconds = 120;
  /** A PUT with an old `resourceVersion` gets 409. */
  checksResourceVersion = true;
  /** A PUT that changes nothing of a healthy object gets 400, as the sibling API for EKS does. */
  refusesUnchanged = true;
  /** An upgrade of the cluster takes its pools along, to a new node image. */
  poolsFollowUpgrades = true;
  pageSize = 100;
  /** Lists of pools leave these out, and do not count them. */
  unlistedPools: string[] = [];
  /** How long after a PUT the new spec is shown under the old phase. */
  echoSeconds = 0;
  /** How long after READY the kubeconfig is still pending. */
  kubeconfigSeconds = 4;
  /** If set, kubeconfigs are UNAVAILABLE with this message. */
  kubeconfigError?: string;
  omitsKubeconfigStatus?: boolean;
  /** Kubeconfigs hold no token, and name the Tanzu CLI as the program that gets one. */
  kubeconfigRunsCli?: boolean;
  /** If set, deleting a cluster ends in ERROR with this message. */
  deleteError?: string;
  /** Creating or changing a pool of one of these sizes ends in ERROR. */
  sizesOutOfQuota: string[] = [];
  upgradeSeconds = 25;
}
