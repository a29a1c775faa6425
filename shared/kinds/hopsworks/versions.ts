import type { Wanted } from '../../sdk/core.ts';
import type { Spec } from './spec/spec.ts';
import type { Hopsworks } from './types.ts';

/** Stored with each cluster that is created without a version, so changing it upgrades nobody. */
export const DEFAULT_VERSION = '3.7.0';

export function wantedVersion({ spec, previous }: Wanted<Hopsworks>, current?: Spec): string {
  return spec.version ?? previous?.version ?? current?.version ?? DEFAULT_VERSION;
}

/** Slow to make. */
let collator: Intl.Collator | undefined;

/** Negative when `left` is the older. A `_suffix` names a build: it is sent, but never compared. */
export function compareVersions(left: string, right: string): number {
  collator ??= new Intl.Collator('en', { numeric: true });
  return collator.compare(releaseOf(left), releaseOf(right));
}

export function sameVersion(left: string, right: string): boolean {
  return compareVersions(left, right) === 0;
}

/** After 3.0.0, a cluster keeps its images in a container registry of the customer's. */
export function needsRegistry(version: string): boolean {
  return compareVersions(version, '3.0.0') > 0;
}

export function noWayBack(current: string, wanted: string): string {
  return (
    `Hopsworks has finished the upgrade to ${current}, and offers no way back to ${wanted} after that. ` +
    `Apply the manifest with spec.version ${current} to carry on from there.`
  );
}

function releaseOf(version: string): string {
  return version.replace(/_.*/, '');
}
