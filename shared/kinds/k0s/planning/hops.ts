/** The versions on the way to one that is several minors ahead. Only `via` can say which patch releases exist. */
import { SlipwayError, type ExistingInput } from '../../../sdk/core.ts';
import { listLabels } from '../messages.ts';
import { controllersOf, type Target } from '../spec/host.ts';
import type { K0s } from '../types.ts';
import { compareVersions, minorsBetween, tagOf, VERSION } from '../versions.ts';
import { replacements } from './changes.ts';

/** As many as `via` can hold. */
const MOST_HOPS = 10;

export function hops({ spec, observed, lifecycle }: ExistingInput<K0s>): string[] {
  const target = tagOf(spec.version);
  const joined = observed.facts.machines.filter(
    ({ host, facts }) => facts.hasJoined && spec.hosts.includes(host),
  );
  const [seed] = controllersOf(joined);
  const versions = joined
    .flatMap(({ facts }) => [facts.installed ?? [], facts.running?.version ?? []].flat())
    .sort(compareVersions);
  const [oldest, newest] = [versions[0], versions.at(-1)];
  if (!seed || oldest === undefined || newest === undefined) return [];
  // The plan refuses a downgrade, and a cluster that is replaced starts on the target.
  if (compareVersions(newest, target) >= 0 || replacements(spec, seed).length > 0) return [];

  const via = namedVersions(lifecycle.upgrade.via ?? []);
  const ahead = via.filter((version) => isBefore(newest, version) && isBefore(version, target));
  assertNoGap(newest, ahead, target);

  // Hosts may leave an unfinished version out if they then skip no minor. That is the way past a bad release.
  const pinned = joined.filter(holdsOneVersion);
  const wouldSkip = (pinned.length > 0 ? controllersOf(joined) : joined).some(
    ({ facts }) => minorsBetween(facts.installed ?? newest, ahead[0] ?? target) > 1,
  );
  const path = oldest !== newest && (wouldSkip || via.includes(newest)) ? [newest, ...ahead] : ahead;
  if (path.length > 0 && pinned.length > 0) {
    throw new SlipwayError(
      'refused',
      `The upgrade to ${target} passes through ${path.join(' and ')}, but the manifest gives ${listLabels(pinned)} ` +
        'the binary of one version. Take out use_existing_k0s, k0s_binary_path and k0s_sha256, and put %v in any k0s_download_url; ' +
        `or set spec.version to ${path[0]} with its binary, and upgrade one minor version at a time.`,
    );
  }
  return path;
}

function isBefore(earlier: string, later: string): boolean {
  return compareVersions(earlier, later) < 0;
}

function namedVersions(via: readonly string[]): string[] {
  const index = via.findIndex((version) => !VERSION.test(version));
  if (index < 0) return [...new Set(via.map(tagOf))];
  throw new SlipwayError(
    'invalid',
    `lifecycle.upgrade.via[${index}] must be a k0s version such as v1.34.2+k0s.0.`,
  );
}

function assertNoGap(from: string, via: readonly string[], target: string): void {
  const sorted = via.toSorted(compareVersions);
  if (sorted.some((version, index) => version !== via[index])) {
    throw new SlipwayError(
      'refused',
      `k0s cannot be downgraded, so lifecycle.upgrade.via has to be in rising order: [${sorted.join(', ')}].`,
    );
  }
  const count = minorsBetween(from, target) - 1;
  const rule = `The cluster has k0s ${from}, and k0s upgrades one minor version at a time`;
  if (count > MOST_HOPS)
    throw new SlipwayError('refused', `${rule}. ${target} is too far for one apply. Check spec.version.`);

  const [major, minor] = from.split('.');
  const missing = Array.from(
    { length: Math.max(0, count) },
    (_, index) => `${major}.${Number(minor) + index + 1}`,
  ).filter((prefix) => !via.some((version) => version.startsWith(`${prefix}.`)));
  if (missing.length === 0) return;
  const example = [...via, ...missing.map((prefix) => `${prefix}.1+k0s.0`)].sort(compareVersions);
  throw new SlipwayError(
    'refused',
    `${rule}, so ${target} needs a release of ${missing.join(' and ')} on the way. Choose from k0s's releases, and ` +
      `set lifecycle.upgrade.via, for example to [${example.join(', ')}].`,
  );
}

function holdsOneVersion({ host }: Target): boolean {
  const hasPlaceholder = host.k0s_download_url?.replaceAll('%%', '').includes('%v') ?? true;
  return (
    host.use_existing_k0s === true ||
    host.k0s_binary_path !== undefined ||
    host.k0s_sha256 !== undefined ||
    !hasPlaceholder
  );
}
