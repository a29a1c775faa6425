/** What EKS offers: Kubernetes versions, node images and add-ons. */

export const DAY = 86_400_000;
export const LATEST_VERSION = '1.36';
export const VERSIONS = ['1.29', '1.30', '1.31', '1.32', '1.33', '1.34', '1.35', LATEST_VERSION];
/** How many minors a kubelet or kube-proxy may trail the control plane by. */
export const MAX_SKEW = 3;

/** The 32 of `1.32`, `1.32.3-20290101` or `v1.32.3-eksbuild.2`. */
export function minorOf(version: string): number {
  return Number(/^v?\d+\.(\d+)/.exec(version)?.[1]);
}

export function shifted(version: string, minors: number): string {
  return `1.${minorOf(version) + minors}`;
}

export interface Support {
  readonly status: 'STANDARD_SUPPORT' | 'EXTENDED_SUPPORT' | 'UNSUPPORTED';
  readonly releasedAt: number;
  readonly standardUntil: number;
  readonly extendedUntil: number;
}

const DAYS_SINCE_STANDARD_SUPPORT: Record<string, number> = { '1.29': 400, '1.30': 150, '1.31': 30 };

/** Dates count from the simulator's first start, so that it offers the same whatever its clock says. */
export function supportOf(version: string, startedAt: number, now: number): Support {
  const daysSince = DAYS_SINCE_STANDARD_SUPPORT[version];
  const standardUntil =
    daysSince === undefined
      ? addMonths(startedAt + 120 * DAY, 4 * (minorOf(version) - 32))
      : startedAt - daysSince * DAY;
  const extendedUntil = addMonths(standardUntil, 12);
  const afterStandard = now < extendedUntil ? 'EXTENDED_SUPPORT' : 'UNSUPPORTED';
  return {
    status: now < standardUntil ? 'STANDARD_SUPPORT' : afterStandard,
    releasedAt: Math.min(addMonths(standardUntil, -14), startedAt - DAY),
    standardUntil,
    extendedUntil,
  };
}

function addMonths(instant: number, months: number): number {
  const date = new Date(instant);
  return date.setUTCMonth(date.getUTCMonth() + months);
}

export function hasImage(amiType: string, version: string): boolean {
  return !amiType.startsWith('AL2_') || minorOf(version) < 33;
}

export function latestRelease(amiType: string, version: string): string {
  // Bottlerocket numbers its releases by its own versions, which do not name the Kubernetes minor.
  if (amiType.startsWith('BOTTLEROCKET')) return `${shifted(version, 10)}.0-5d9ac849`;
  return amiType.startsWith('WINDOWS') ? `${version}-2026.11.15` : `${version}.3-20261115`;
}

export function isReleaseOf(amiType: string, version: string, release: string): boolean {
  return /^1\.\d+[.-]\d/.test(release) && minorOf(release) === minorOf(latestRelease(amiType, version));
}

export interface AddonVersion {
  version: string;
  /** The Kubernetes minors that it is listed for. */
  clusterVersions: string[];
  defaultFor: string[];
}

/** By add-on name, newest first. */
export type AddonCatalogue = Record<string, AddonVersion[]>;

export function defaultCatalogue(): AddonCatalogue {
  const entry = (version: string, minor: string, offsets: number[], isDefault = true): AddonVersion => ({
    version,
    clusterVersions: offsets.map((offset) => shifted(minor, offset)).filter((one) => VERSIONS.includes(one)),
    defaultFor: isDefault ? [minor] : [],
  });
  const minors = VERSIONS.toReversed();
  const series = (versionFor: (minor: number) => string): AddonVersion[] =>
    minors.map((minor) => entry(versionFor(minorOf(minor)), minor, [-1, 0, 1]));
  return {
    'vpc-cni': minors.flatMap((minor) => {
      const own = 2 * minorOf(minor) - 45;
      return [
        entry(`v1.${own}.2-eksbuild.1`, minor, [-1, 0, 1]),
        entry(`v1.${own - 1}.1-eksbuild.1`, minor, [-1, 0], false),
      ];
    }),
    'kube-proxy': minors.map((minor) => entry(`v${minor}.0-eksbuild.2`, minor, [0, 1, 2, 3])),
    coredns: series((minor) => `v1.${minor - 21}.4-eksbuild.2`),
    'eks-pod-identity-agent': series((minor) => `v1.3.${minor - 28}-eksbuild.1`),
    'aws-ebs-csi-driver': series((minor) => `v1.${minor + 8}.0-eksbuild.1`),
  };
}

export function isListed(catalogue: AddonCatalogue, name: string, version: string, minor: string): boolean {
  return (catalogue[name] ?? []).some(
    (one) => one.version === version && one.clusterVersions.includes(minor),
  );
}

export function defaultAddonVersion(
  catalogue: AddonCatalogue,
  name: string,
  minor: string,
): string | undefined {
  return catalogue[name]?.find(({ defaultFor }) => defaultFor.includes(minor))?.version;
}
