/** Holds a spec to what the service offers, so that it is refused before anything is stopped or deleted. */
import { invalidInput, SlipwayError, suggest, type Path, type Violation } from '../../sdk/core.ts';
import type { OfferedTypes, OfferedVersion } from './api/responses.ts';
import { placeOf } from './placement.ts';
import { typeAt } from './spec/nodes.ts';
import type { Spec } from './spec/spec.ts';
import { compareVersions, sameVersion } from './versions.ts';

export function assertVersionOffered(
  spec: Spec,
  version: string,
  versions: OfferedVersion[],
): OfferedVersion {
  const { cloud, region, zone } = placeOf(spec);
  const offer =
    versions.find((candidate) => candidate.version === version) ??
    versions.find((candidate) => sameVersion(candidate.version, version));
  if (!offer) {
    const offered = versions.map((candidate) => candidate.version).join(', ') || 'none';
    throw refusal(`Hopsworks does not offer version ${version} on ${cloud}. It offers: ${offered}.`);
  }
  const regions = offer.regions?.[spec.os] ?? [];
  if (regions.length > 0 && !regions.some((name) => ['ALL', region, zone].includes(name))) {
    throw refusal(`Hopsworks offers version ${version} with ${spec.os} only in ${regions.join(', ')}.`);
  }
  return offer;
}

export function assertUpgradeOffered(spec: Spec, from: string, to: string, versions: OfferedVersion[]): void {
  if (compareVersions(to, from) < 0) {
    throw refusal(
      `The cluster runs ${from}, and Hopsworks cannot take it back to ${to}. Set spec.version to ${from}.`,
    );
  }
  const follows = (offer: OfferedVersion): boolean => sameVersion(offer.upgradableFromVersion ?? '', from);
  if (follows(assertVersionOffered(spec, to, versions))) return;
  const next = versions.filter(follows).map(({ version }) => version);
  const advice =
    next.length > 0 ? `Upgrade to ${next.join(' or ')} first.` : `It offers no upgrade from ${from}.`;
  throw refusal(`Hopsworks cannot upgrade from ${from} straight to ${to}. ${advice}`);
}

/** Where a node is in a spec, and the instance types that are offered for it. */
type Node = [path: Path, offered: readonly string[] | undefined];

/** The nodes that have an instance type in `spec`, and another or none in `current`. */
export function nodesWithNewTypes(spec: Spec, current: Spec | undefined, types?: OfferedTypes): Node[] {
  const nodes: Node[] = [
    [['head'], types?.head],
    [['autoscale', 'non_gpu_workers'], types?.worker],
    [['rondb', 'single_node'], types?.ronDB?.ndbd],
    [['rondb', 'management_nodes'], types?.ronDB?.mgmd],
    [['rondb', 'data_nodes'], types?.ronDB?.ndbd],
    [['rondb', 'mysql_nodes'], types?.ronDB?.mysqld],
    [['rondb', 'api_nodes'], types?.ronDB?.api],
  ];
  for (const [index, { instance_type }] of spec.workers.entries()) {
    const isInUse = current?.workers.some((group) => group.instance_type === instance_type);
    if (!isInUse) nodes.push([['workers', index], types?.worker]);
  }
  return nodes.filter(([path]) => ![undefined, typeAt(current, path)].includes(typeAt(spec, path)));
}

/** Types that `current` already uses pass, even if the service no longer lists them. */
export function assertTypesOffered(spec: Spec, types: OfferedTypes | undefined, current?: Spec): void {
  const violations = nodesWithNewTypes(spec, current, types).flatMap(([path, offered = []]): Violation[] => {
    const type = String(typeAt(spec, path));
    if (offered.length === 0 || offered.includes(type)) return [];
    const message = `is not offered by Hopsworks in ${placeOf(spec).region}; ${suggest(type, offered)}`;
    return [{ path: ['spec', ...path, 'instance_type'], message }];
  });
  if (violations.length > 0) throw invalidInput('The manifest', violations);
}

export function refusal(message: string): SlipwayError {
  return new SlipwayError('refused', message);
}
