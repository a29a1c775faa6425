/** What EKS's lists of versions say. */
import type { Support } from './api/schemas.ts';
import type { Catalogue } from './types.ts';
import { compareVersions, minorOf } from './versions.ts';

export function supportOf({ kubernetes }: Catalogue, version: string): Support | undefined {
  return kubernetes.find(({ clusterVersion }) => clusterVersion === version);
}

/** Whether a cluster can be created at this version, or moved to it. */
export function isOffered(catalogue: Catalogue, version: string): boolean {
  return (supportOf(catalogue, version)?.versionStatus ?? 'UNSUPPORTED') !== 'UNSUPPORTED';
}

export function isExtended(catalogue: Catalogue, version: string): boolean {
  return supportOf(catalogue, version)?.versionStatus === 'EXTENDED_SUPPORT';
}

/** The versions of an add-on that can run on a Kubernetes version, oldest first. */
export function addonVersionsFor({ addons }: Catalogue, addon: string, kubernetes: string): string[] {
  return (addons.get(addon) ?? [])
    .filter(({ compatibilities }) =>
      compatibilities.some(({ clusterVersion }) => clusterVersion === kubernetes),
    )
    .map(({ addonVersion }) => addonVersion)
    .filter((version) => addon !== 'kube-proxy' || minorOf(version) <= minorOf(kubernetes))
    .sort(compareVersions);
}

export function defaultAddonVersion(
  catalogue: Catalogue,
  addon: string,
  kubernetes: string,
): string | undefined {
  const marked = catalogue.addons
    .get(addon)
    ?.find(({ compatibilities }) =>
      compatibilities.some((each) => each.clusterVersion === kubernetes && each.defaultVersion),
    );
  return marked?.addonVersion ?? addonVersionsFor(catalogue, addon, kubernetes).at(-1);
}

/** The versions that an add-on passes through on a Kubernetes version, `to` last. `vpc-cni` skips no minor version. */
export function addonPath(
  catalogue: Catalogue,
  addon: string,
  { from, to, on }: { from: string; to: string; on: string },
): string[] {
  if (addon !== 'vpc-cni') return [to];
  const [low, high] = [Math.min(minorOf(from), minorOf(to)), Math.max(minorOf(from), minorOf(to))];
  const between = addonVersionsFor(catalogue, addon, on).filter(
    (each) => minorOf(each) > low && minorOf(each) < high,
  );
  const newestOfEach = [...new Map(between.map((version) => [minorOf(version), version])).values()];
  return [...(minorOf(from) < minorOf(to) ? newestOfEach : newestOfEach.toReversed()), to];
}

/** EKS's API does not list AMIs. This is the one gap that AWS has announced. */
export function hasImage(amiType: string | undefined, kubernetes: string): boolean {
  return !amiType?.startsWith('AL2_') || minorOf(kubernetes) < 33;
}

/** A release of Amazon Linux or Windows begins with its Kubernetes version. One of Bottlerocket does not. */
export function isReleaseFor(release: string, amiType: string | undefined, kubernetes: string): boolean {
  return (
    amiType?.startsWith('BOTTLEROCKET') === true ||
    minorOf(release.split('-')[0] ?? '') === minorOf(kubernetes)
  );
}
