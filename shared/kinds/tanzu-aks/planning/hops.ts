/** The minors on the way to a version. Azure picks each one's patch, unless `via` names it. */
import { SlipwayError, type ExistingInput } from '../../../sdk/core.ts';
import { isBeingCreated, isReady, phaseOf } from '../phases.ts';
import type { TanzuAks } from '../types.ts';
import { compareVersions, nextMinor, satisfies, VERSION } from '../versions.ts';
import { clusterDifferences } from './plan.ts';

type Input = ExistingInput<TanzuAks>;

/** There is no list of versions to hold the target to, and no hop can be undone, so a far one is taken for a slip. */
const MOST_MINORS = 10;

export function hops(input: Input): string[] {
  const { spec, observed, lifecycle } = input;
  const { cluster } = observed.facts;
  const [running, target] = [observed.spec.config.kubernetes_version, spec.config.kubernetes_version];
  if (compareVersions(running, target) >= 0 || isBeingCreated(cluster) || phaseOf(cluster) === 'DELETING')
    return [];
  if (clusterDifferences(input).some(({ effect }) => effect === 'replace')) return [];

  const named = namedVersions(lifecycle.upgrade.via ?? []).filter(
    (version) => isBefore(running, version) && isBefore(version, target),
  );
  assertRising(named);
  const others = minorsBetween(running, target).filter(
    (minor) => !named.some((version) => satisfies(version, minor)),
  );
  return [...unfinishedHop(input), ...[...named, ...others].sort(compareVersions)];
}

/** Both ways, as "1.30" stands for any of its patches, and so is neither before nor after one of them. */
function isBefore(earlier: string, later: string): boolean {
  return compareVersions(earlier, later) < 0 && compareVersions(later, earlier) > 0;
}

/** A failed upgrade already shows its version. */
function unfinishedHop({ previous, observed, state: { snapshot } }: Input): string[] {
  if (!snapshot || !previous || isReady(observed.facts.cluster)) return [];
  const shown = observed.spec.config.kubernetes_version;
  const isUnfinished =
    satisfies(shown, snapshot.target) && compareVersions(shown, previous.config.kubernetes_version) > 0;
  return isUnfinished ? [snapshot.target] : [];
}

function minorsBetween(running: string, target: string): string[] {
  const minors: string[] = [];
  for (let minor = nextMinor(running); isBefore(minor, target); minor = nextMinor(minor)) {
    if (minors.push(minor) <= MOST_MINORS) continue;
    throw new SlipwayError(
      'refused',
      `spec.config.kubernetes_version: AKS upgrades one minor version at a time, and ${target} is too far from ` +
        `${running} for one apply. Check the version.`,
    );
  }
  return minors;
}

function namedVersions(via: readonly string[]): string[] {
  const index = via.findIndex((version) => !VERSION.test(version));
  if (index < 0) return [...new Set(via)];
  throw new SlipwayError(
    'invalid',
    `lifecycle.upgrade.via[${index}] must be a Kubernetes version such as "1.30.4".`,
  );
}

function assertRising(versions: readonly string[]): void {
  for (const [index, version] of versions.entries()) {
    const before = versions[index - 1];
    if (before === undefined || isBefore(before, version)) continue;
    throw new SlipwayError(
      'refused',
      `AKS never downgrades, and lifecycle.upgrade.via has ${version} after ${before}. List versions in rising order.`,
    );
  }
}
