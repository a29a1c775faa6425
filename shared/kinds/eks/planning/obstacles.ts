/** What stands in the way of a version, as far as EKS's own API shows it. It is all found before anything moves. */
import type { ExistingInput, Problem } from '../../../sdk/core.ts';
import { compact } from '../../../sdk/steps.ts';
import type { NodeGroup } from '../api/schemas.ts';
import { addonVersionsFor, hasImage, isExtended, isOffered, isReleaseFor } from '../catalogue.ts';
import { groupIn, hasCustomAmi, partOf } from '../parts.ts';
import type { NodeGroupSpec } from '../spec/node-group.ts';
import type { AddonSpec } from '../spec/parts.ts';
import type { Spec } from '../spec/spec.ts';
import type { Catalogue, Eks, Facts } from '../types.ts';
import { MAX_SKEW, minorOf } from '../versions.ts';
import { refuse } from './work.ts';

type Input = ExistingInput<Eks>;

export function block(name: string[], object: string, evidence: string, advice: string): Problem {
  return { name, severity: 'block', object, evidence, advice };
}

export function assertNoObstacle(input: Input): void {
  assertNone(obstaclesTo(input));
}

export function assertCreatable(spec: Spec, catalogue: Catalogue): void {
  const { version, node_groups = [], addons = [] } = spec;
  assertNone([
    unknownVersion(catalogue, version),
    ...node_groups.map((group) => missingImage(group, group.ami_type, version)),
    ...addons.map((addon) => unlistedAddon(catalogue, addon, version)),
  ]);
}

function assertNone(found: readonly (Problem | undefined)[]): void {
  const obstacles = compact(found);
  if (obstacles.length > 0)
    refuse(obstacles.map(({ evidence, advice }) => `${evidence} ${advice}`).join('\n'));
}

/** No waiver gets round these. */
export function obstaclesTo(input: Input): Problem[] {
  const { spec, observed } = input;
  const { cluster, nodeGroups, addons, catalogue } = observed.facts;
  const { version } = spec;
  if (minorOf(version) < minorOf(cluster.version)) return [olderThanCluster(input)];
  const isMoving = version !== cluster.version;
  const unknown = isMoving ? unknownVersion(catalogue, version) : undefined;
  if (unknown) return [unknown];

  const newGroups = spec.node_groups?.filter(
    (wanted) => !nodeGroups.some((group) => group.nodegroupName === wanted.node_group_name),
  );
  return compact([
    ...nodeGroups.map((group) => nodeGroupObstacle(input, group)),
    ...(spec.manage === 'all'
      ? (newGroups ?? []).map((group) => missingImage(group, group.ami_type, version))
      : []),
    ...(spec.addons ?? []).map((wanted) => {
      const installed = addons.find(({ addonName }) => addonName === wanted.addon_name);
      if (!installed) return spec.manage === 'all' ? unlistedAddon(catalogue, wanted, version) : undefined;
      const isAsked =
        wanted.addon_version !== undefined && (isMoving || wanted.addon_version !== installed.addonVersion);
      return isAsked ? unlistedAddon(catalogue, wanted, version) : undefined;
    }),
  ]);
}

/** Why EKS would not take the control plane back to `version`, even within the window. */
export function whyNoRollback({ cluster, catalogue }: Facts, version: string): string | undefined {
  if (!isOffered(catalogue, version))
    return `EKS takes no cluster back to ${version}, which it no longer supports.`;
  if (isExtended(catalogue, version) && cluster.upgradePolicy?.supportType === 'STANDARD')
    return `EKS takes a cluster back to ${version}, which is in extended support, only if its support_type is EXTENDED.`;
  return undefined;
}

function olderThanCluster({ name, spec, observed }: Input): Problem {
  const { version } = observed.facts.cluster;
  return block(
    ['older-version', spec.version],
    `Cluster ${name}`,
    `The control plane runs ${version}, and the manifest says ${spec.version}. That is not taken as a request to go back.`,
    `Set the version to ${version}, and the node groups and add-ons follow.`,
  );
}

function unknownVersion(catalogue: Catalogue, version: string): Problem | undefined {
  if (isOffered(catalogue, version)) return undefined;
  const offered = catalogue.kubernetes
    .map(({ clusterVersion }) => clusterVersion)
    .filter((each) => isOffered(catalogue, each));
  return block(
    ['unknown-version', version],
    `Kubernetes ${version}`,
    `EKS does not offer ${version} here.`,
    `It offers ${offered.toSorted().join(', ')}.`,
  );
}

export function movesTemplate(spec: Spec, { nodegroupName, launchTemplate }: NodeGroup): boolean {
  return (
    (groupIn(spec, nodegroupName)?.launch_template?.version ?? launchTemplate?.version) !==
    launchTemplate?.version
  );
}

function nodeGroupObstacle(input: Input, group: NodeGroup): Problem | undefined {
  const { spec, observed } = input;
  const name = group.nodegroupName;
  const wanted = groupIn(spec, name) ?? { node_group_name: name };
  const version = wanted.version ?? spec.version;
  const problem = (rule: string, evidence: string, advice: string): Problem =>
    block([rule, name], `Node group ${name}`, evidence, advice);
  const isRemoved = observed.facts.dropped.includes(partOf('node-group', name));
  const staysBehind = isRemoved || (hasCustomAmi(group) && !movesTemplate(spec, group));

  if (
    staysBehind &&
    spec.version !== observed.facts.cluster.version &&
    minorOf(spec.version) - minorOf(group.version) > MAX_SKEW
  )
    return problem(
      'node-skew',
      `Node group ${name} would stay on ${group.version}, more than ${MAX_SKEW} minor versions behind.`,
      'Upgrade or remove it first.',
    );
  if (isRemoved) return undefined;
  if (wanted.launch_template && !group.launchTemplate && spec.manage === 'versions')
    return problem(
      'no-template',
      `Node group ${name} has no launch template.`,
      'Remove its launch_template.',
    );
  if (hasCustomAmi(group))
    return (wanted.version ?? wanted.release_version) === undefined
      ? undefined
      : problem(
          'custom-ami-version',
          `Node group ${name} has a custom AMI, which decides its version.`,
          'Remove its version and release_version.',
        );
  if (minorOf(version) < minorOf(group.version))
    return problem(
      'older-version',
      `Node group ${name} runs ${group.version}, and the manifest says ${version}.`,
      'Only a rollback takes nodes back. Raise or remove its version.',
    );
  const isThere =
    version === group.version && (wanted.release_version ?? group.releaseVersion) === group.releaseVersion;
  return isThere ? undefined : missingImage(wanted, group.amiType, version);
}

function missingImage(
  group: NodeGroupSpec,
  amiType: string | undefined,
  version: string,
): Problem | undefined {
  const { node_group_name: name, release_version: release } = group;
  const problem = (evidence: string, advice: string): Problem =>
    block(['no-image', name], `Node group ${name}`, evidence, advice);
  if (!hasImage(amiType, version))
    return problem(
      `Node group ${name} uses ${amiType}, and Amazon Linux 2 has no image for ${version}.`,
      'First replace it with a group on AL2023 or Bottlerocket, or hold it back with a version of its own.',
    );
  if (release !== undefined && !isReleaseFor(release, amiType, version))
    return problem(
      `Node group ${name} pins the AMI release ${release}, which is not one for ${version}.`,
      'Change its release_version with the version, or remove it.',
    );
  return undefined;
}

function unlistedAddon(
  catalogue: Catalogue,
  { addon_name: name, addon_version: pin }: AddonSpec,
  version: string,
): Problem | undefined {
  const usable = addonVersionsFor(catalogue, name, version);
  if (pin === undefined ? usable.length > 0 : usable.includes(pin)) return undefined;
  return block(
    ['addon-version', name],
    `Add-on ${name}`,
    `EKS does not list ${pin === undefined ? '' : `${pin} of `}add-on ${name} for ${version}.`,
    usable.length > 0
      ? `Remove its addon_version, or choose one such as ${usable.slice(-3).join(', ')}.`
      : 'Check its name.',
  );
}
