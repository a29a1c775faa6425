/**
 * A cluster's parts as a person would write them, from what EKS or Terraform's state reports. Only a version that is
 * behind the cluster's is pinned: without the pin the next apply would move it, and any other pin would hold the
 * next upgrade back.
 */
import { isRecord } from '../../sdk/core.ts';
import { MARKER_TAG } from './spec/fields.ts';
import { minorOf } from './versions.ts';

type Block = Record<string, unknown>;

export function groupAsWritten(group: Block, clusterVersion: unknown): Block {
  const { launch_template: template, scaling_config: scaling, ami_type: ami, version } = group;
  const isCustom = ami === 'CUSTOM';
  return {
    ...group,
    version: !isCustom && isBehind(version, clusterVersion) ? version : undefined,
    release_version: undefined,
    ami_type: isCustom ? undefined : ami,
    // Autoscalers move it.
    scaling_config:
      isRecord(scaling) && 'desired_size' in scaling ? { ...scaling, desired_size: undefined } : scaling,
    // EKS reports both the id and the name, and takes only one.
    launch_template: isRecord(template) && template.id ? { ...template, name: undefined } : template,
    disk_size: template ? undefined : group.disk_size,
    tags: ownTags(group.tags),
  };
}

export function addonAsWritten(addon: Block, clusterVersion: unknown): Block {
  // Only kube-proxy's versions are those of Kubernetes.
  const isHeld = addon.addon_name === 'kube-proxy' && isBehind(addon.addon_version, clusterVersion);
  return { ...addon, addon_version: isHeld ? addon.addon_version : undefined };
}

/** EKS makes up a user name from the ARN, and sets the name and the groups of a node's entry. */
export function entryAsWritten(entry: Block): Block {
  const { type, user_name: name } = entry;
  if (typeof type === 'string' && !['', 'STANDARD'].includes(type))
    return { ...entry, user_name: undefined, kubernetes_groups: undefined };
  return {
    ...entry,
    type: typeof type === 'string' ? undefined : type,
    user_name: typeof name === 'string' && name.startsWith('arn:') ? undefined : name,
  };
}

export function ownTags(tags: unknown): unknown {
  const isReserved = (key: string): boolean => key === MARKER_TAG || key.startsWith('aws:');
  if (!isRecord(tags) || !Object.keys(tags).some(isReserved)) return tags;
  return Object.fromEntries(Object.entries(tags).filter(([key]) => !isReserved(key)));
}

function isBehind(version: unknown, clusterVersion: unknown): boolean {
  return (
    typeof version === 'string' &&
    typeof clusterVersion === 'string' &&
    minorOf(version) < minorOf(clusterVersion)
  );
}
