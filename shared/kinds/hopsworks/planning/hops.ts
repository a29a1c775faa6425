/** The releases on the way to a version, from what each says it can be upgraded from. */
import type { ExistingInput } from '../../../sdk/core.ts';
import type { OfferedVersion } from '../api/responses.ts';
import { assertUpgradeOffered, assertVersionOffered, refusal } from '../catalogue.ts';
import { conditionOf } from '../condition.ts';
import type { Hopsworks } from '../types.ts';
import { compareVersions, sameVersion, wantedVersion } from '../versions.ts';
import { replacingChanges } from './changes.ts';

export function hops(input: ExistingInput<Hopsworks>): string[] {
  const { spec, observed, lifecycle } = input;
  const { cluster, versions } = observed.facts;
  const target = wantedVersion(input, observed.spec);
  const unfinished = cluster.upgradeInProgress?.to;
  const start = unfinished ?? cluster.version;
  if (!versions || compareVersions(start, target) >= 0 || conditionOf(cluster) === 'deleting') return [];
  if (replacingChanges(input, observed.spec).length > 0) return [];

  const via = [...new Set(lifecycle.upgrade.via)].filter(
    (version) => compareVersions(start, version) < 0 && compareVersions(version, target) < 0,
  );
  const path = unfinished === undefined ? [] : [unfinished];
  let from = start;
  for (const stop of [...via, target]) {
    if (compareVersions(from, stop) >= 0)
      throw refusal(
        `lifecycle.upgrade.via has ${stop} after ${from}. List each release once, in rising order.`,
      );
    const between = shortestChain(from, assertVersionOffered(spec, stop, versions), versions);
    if (!between) {
      const advice = via.length > 0 ? 'lifecycle.upgrade.via and spec.version' : 'spec.version';
      throw refusal(`Hopsworks offers no upgrade from ${from} that leads to ${stop}. Check ${advice}.`);
    }
    for (const to of [...between, stop]) {
      assertUpgradeOffered(spec, from, to, versions);
      path.push(to);
      from = to;
    }
  }
  return path.slice(0, -1);
}

/** Without either end. Builds of one release may differ in what they follow, so there can be several chains. */
function shortestChain(
  from: string,
  goal: OfferedVersion,
  offers: readonly OfferedVersion[],
): string[] | undefined {
  const chains = new Map<string, string[]>([[from, []]]);
  // A map's iterator also visits what is added on the way, which makes this a breadth-first search.
  for (const [reached, chain] of chains) {
    const follows = (offer: OfferedVersion): boolean =>
      sameVersion(offer.upgradableFromVersion ?? '', reached);
    if (follows(goal)) return chain;
    for (const { version } of offers.filter(follows))
      if (!chains.has(version)) chains.set(version, [...chain, version]);
  }
  return undefined;
}
