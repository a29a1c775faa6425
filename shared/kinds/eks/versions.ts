/** Kubernetes versions such as `1.33`, and add-on versions such as `v1.19.2-eksbuild.1`. */

/** How many minor versions a kubelet may trail the control plane by. */
export const MAX_SKEW = 3;

/** How long after an upgrade EKS takes a control plane back. */
export const ROLLBACK_SECONDS = 7 * 24 * 3600;

/** The second number of either form. */
export function minorOf(version: string): number {
  return Number(version.split('.')[1]);
}

export function versionAt(minor: number): string {
  return `1.${minor}`;
}

/** Negative if `left` is older. A suffix is EKS's build number, and not a pre-release as in semver. */
export function compareVersions(left: string, right: string): number {
  return left.localeCompare(right, 'en', { numeric: true });
}
