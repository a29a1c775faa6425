/** Holds a spec to what the service offers, so that it is refused before anything is stopped or deleted. */
import { invalidInput, SlipwayError, suggest, valueAt, type Path, type Violation } from '../../sdk/core.ts';
import type { OfferedTypes, OfferedVersion } from './api/responses.ts';
import { placeOf } from './placement.ts';
import type { Spec } from './spec/spec.ts';
import { compareVersions, sameVersion } from './versions.ts';

/** A part that was not needed has not been fetched. */
export interface Catalogue {
  readonly versions?: OfferedVersion[];
  readonly instanceTypes?: OfferedTypes;
}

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

interface TypeUse {
  readonly path: Path;
  readonly instanceType: string;
  readonly offered: readonly string[];
}

/** The instance types that `spec` has in places where `current` has another, or none. */
export function newInstanceTypes(spec: Spec, current: Spec | undefined, types?: OfferedTypes): TypeUse[] {
  const nodes: [Path, string[] | undefined][] = [
    [['head'], types?.head],
    [['autoscale', 'non_gpu_workers'], types?.worker],
    [['rondb', 'single_node'], types?.ronDB?.ndbd],
    [['rondb', 'management_nodes'], types?.ronDB?.mgmd],
    [['rondb', 'data_nodes'], types?.ronDB?.ndbd],
    [['rondb', 'mysql_nodes'], types?.ronDB?.mysqld],
    [['rondb', 'api_nodes'], types?.ronDB?.api],
  ];
  const ofNodes = nodes.flatMap(([node, offered = []]) => {
    const path = [...node, 'instance_type'];
    const instanceType = valueAt(spec, path);
    const isNew = typeof instanceType === 'string' && instanceType !== valueAt(current, path);
    return isNew ? [{ path, instanceType, offered }] : [];
  });
  const ofWorkers = spec.workers.flatMap(({ instance_type: instanceType }, index) =>
    current?.workers.some((group) => group.instance_type === instanceType)
      ? []
      : [{ path: ['workers', index, 'instance_type'], instanceType, offered: types?.worker ?? [] }],
  );
  return [...ofNodes, ...ofWorkers];
}

/** Types that `current` already uses pass, even if the service no longer lists them. */
export function assertTypesOffered(spec: Spec, current: Spec | undefined, catalogue: Catalogue): void {
  const violations = newInstanceTypes(spec, current, catalogue.instanceTypes)
    .filter(({ instanceType, offered }) => offered.length > 0 && !offered.includes(instanceType))
    .map(({ path, instanceType, offered }): Violation => ({
      path: ['spec', ...path],
      message: `is not offered by Hopsworks in ${placeOf(spec).region}; ${suggest(instanceType, offered)}`,
    }));
  if (violations.length > 0) throw invalidInput('The manifest', violations);
}

function refusal(message: string): SlipwayError {
  return new SlipwayError('refused', message);
}
