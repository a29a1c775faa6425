/** How a cluster's parts are named in state, steps and flags: `control-plane`, `node-group/main`, `addon/coredns`. */
import type { Wanted } from '../../sdk/core.ts';
import { associationName, type Addon, type NodeGroup } from './api/schemas.ts';
import type { NodeGroupSpec } from './spec/node-group.ts';
import { identityName, type AddonSpec } from './spec/parts.ts';
import type { Spec } from './spec/spec.ts';
import type { Eks, Facts, PartVersion } from './types.ts';

export const CONTROL_PLANE = 'control-plane';

export type PartType = 'node-group' | 'addon' | 'access-entry' | 'pod-identity';

export function partOf(type: PartType, name: string): string {
  return `${type}/${name}`;
}

/** Undefined if the part is of another type. */
export function nameIn(part: string, type: PartType): string | undefined {
  return part.startsWith(`${type}/`) ? part.slice(type.length + 1) : undefined;
}

/** The parts that a spec puts in Slipway's charge. With `manage: versions` there are none. */
export function partsIn(spec: Spec | undefined): string[] {
  if (spec?.manage !== 'all') return [];
  const { node_groups = [], addons = [], access_entries = [], pod_identity_associations = [] } = spec;
  return [
    ...node_groups.map((group) => partOf('node-group', group.node_group_name)),
    ...addons.map((addon) => partOf('addon', addon.addon_name)),
    ...access_entries.map((entry) => partOf('access-entry', entry.principal_arn)),
    ...pod_identity_associations.map((identity) => partOf('pod-identity', identityName(identity))),
  ];
}

/** Slipway removes only what it has had in its charge: never what EKS, or anyone else, has added. */
export function partsToRemove({
  spec,
  previous,
  state,
}: Pick<Wanted<Eks>, 'spec' | 'previous' | 'state'>): string[] {
  if (spec.manage !== 'all') return [];
  const wanted = partsIn(spec);
  return [...new Set([...partsIn(previous), ...state.made])].filter((part) => !wanted.includes(part));
}

/** Of access entries and associations, only those that Slipway manages are read. */
export function existingParts({ nodeGroups, addons, accessEntries, podIdentities }: Facts): string[] {
  return [
    ...nodeGroups.map((group) => partOf('node-group', group.nodegroupName)),
    ...addons.map((addon) => partOf('addon', addon.addonName)),
    ...accessEntries.map((entry) => partOf('access-entry', entry.principalArn)),
    ...podIdentities.map((each) => partOf('pod-identity', associationName(each))),
  ];
}

/** What a `manage: versions` manifest lists, and the cluster does not have. */
export function absentParts(spec: Spec, facts: Facts): string[] {
  if (spec.manage === 'all') return [];
  const existing = existingParts(facts);
  const listed = [
    ...(spec.node_groups ?? []).map((group) => partOf('node-group', group.node_group_name)),
    ...(spec.addons ?? []).map((addon) => partOf('addon', addon.addon_name)),
  ];
  return listed.filter((part) => !existing.includes(part));
}

/** The previous spec, if Slipway had its settings in its charge. */
export function previousSettings({ previous }: Pick<Wanted<Eks>, 'previous'>): Spec | undefined {
  return previous?.manage === 'all' ? previous : undefined;
}

export function groupIn(spec: Spec | undefined, name: string): NodeGroupSpec | undefined {
  return spec?.node_groups?.find((group) => group.node_group_name === name);
}

export function addonIn(spec: Spec | undefined, name: string): AddonSpec | undefined {
  return spec?.addons?.find((addon) => addon.addon_name === name);
}

export function versionOfGroup({ version, releaseVersion, launchTemplate }: NodeGroup): PartVersion {
  return { version, release: releaseVersion, template: launchTemplate?.version };
}

export function hasCustomAmi({ amiType }: NodeGroup): boolean {
  return amiType === 'CUSTOM';
}

export function describeIssues({ health }: Pick<Addon, 'health'>): string {
  const issues = health.issues.map(({ code, message, resourceIds }) =>
    describeIssue(code, message, resourceIds),
  );
  return issues.join(' ') || 'EKS gives no reason.';
}

export function describeIssue(code: string, message: string, resourceIds: readonly string[]): string {
  return `${code}: ${message.replace(/\.$/, '')}${resourceIds.length > 0 ? ` (${resourceIds.join(', ')})` : ''}.`;
}
