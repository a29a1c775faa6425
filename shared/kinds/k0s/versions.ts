import semver from 'semver';

export const VERSION =
  /^v?(0|[1-9]\d{0,3})(\.(0|[1-9]\d{0,3})){2}(-[a-z]+\.(0|[1-9]\d{0,3}))?\+k0s\.\d{1,4}$/;

/** As `k0s version` prints it. */
export function tagOf(version: string): string {
  return version.startsWith('v') ? version : `v${version}`;
}

/** The k0s suffix counts, which it does not in plain semver. */
export const compareVersions = semver.compareBuild;

/** How many minor versions `to` is ahead of `from`. */
export function minorsBetween(from: string, to: string): number {
  return minorOf(to) - minorOf(from);
}

function minorOf(version: string): number {
  const [major = 0, minor = 0] = (version.match(/\d+/g) ?? []).map(Number);
  return major * 1000 + minor;
}
