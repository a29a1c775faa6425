/** An `aws_eks_cluster`, with the resources around it as lists. */
import {
  blockOf,
  isMapping,
  textOf,
  unknownsIn,
  type Attributes,
  type Draft,
  type DraftContext,
  type Resource,
} from '../../../sdk/importer/contract.ts';
import { addonAsWritten, entryAsWritten, groupAsWritten, ownTags } from '../as-written.ts';
import { withUnknownsFilled } from './live.ts';
import { reportUnpinned } from './pins.ts';
import { PART_TYPES, partsOf, placeOf } from './resources.ts';

export function draftOfTerraform(attributes: Attributes, context: DraftContext): Draft {
  const { source, live, findings } = context;
  if (!attributes.name) findings.unresolved(['name'], "is missing, and the cluster's parts are found by it");
  const parts = withoutStrayPolicies(partsOf(context), context);
  const ofType = (type: string): Attributes[] =>
    parts.filter((part) => part.type === type).map((part) => settingsOf(part.attributes));
  const untagged = (type: string): Attributes[] => ofType(type).map(({ tags: _tags, ...part }) => part);
  const policiesOf = ({ principal_arn: principal }: Attributes): Attributes[] =>
    ofType(PART_TYPES.accessPolicy)
      .filter((policy) => isSamePrincipal(policy.principal_arn, principal))
      .map(({ principal_arn: _principal, ...policy }) => policy);

  const version = attributes.version ?? live?.spec.version;
  const spec = {
    ...settingsOf(attributes),
    version,
    node_groups: ofType(PART_TYPES.nodeGroup).map((group) => groupOf(group, version, context)),
    addons: untagged(PART_TYPES.addon).map((addon) => addonOf(addon, version)),
    access_entries: untagged(PART_TYPES.accessEntry).map((entry) =>
      entryAsWritten({ ...entry, policy_associations: orNone(policiesOf(entry)) }),
    ),
    pod_identity_associations: untagged(PART_TYPES.podIdentity),
  };
  reportWhatStays(parts, context);
  const isPartial =
    source.format === 'configuration' && (attributes.version === undefined || unknownsIn(spec).length > 0);
  const written = Object.fromEntries(Object.entries(spec).map(([key, value]) => [key, orNone(value)]));
  return {
    name: attributes.name,
    id: textOf(attributes.arn),
    liveId: isPartial ? textOf(attributes.name) : undefined,
    spec: live ? blockOf(withUnknownsFilled(written, live.spec)) : written,
    parts,
    connection: { region: placeOf({ attributes }).region },
  };
}

/** `tags_all` has the provider's default tags too. */
function settingsOf({
  cluster_name: _cluster,
  region: _region,
  tags_all,
  tags,
  ...settings
}: Attributes): Attributes {
  return { ...settings, tags: ownTags(tags_all ?? tags) ?? undefined };
}

function groupOf(group: Attributes, clusterVersion: unknown, { source }: DraftContext): Attributes {
  const single = (block: unknown): unknown =>
    Array.isArray(block) && block.length <= 1 ? (block[0] ?? undefined) : block;
  const { scaling_config: scaling, launch_template: template } = group;
  const written = groupAsWritten(
    { ...group, scaling_config: single(scaling), launch_template: single(template) },
    clusterVersion,
  );
  // In a file, the desired size is what someone asked for.
  return source.format === 'state' ? written : { ...written, scaling_config: scaling };
}

/** Before version 6, the provider also had one `resolve_conflicts` for both calls. */
function addonOf({ resolve_conflicts: both, ...addon }: Attributes, clusterVersion: unknown): Attributes {
  return {
    ...addonAsWritten(addon, clusterVersion),
    resolve_conflicts_on_create:
      addon.resolve_conflicts_on_create || (both === 'PRESERVE' ? undefined : both),
    resolve_conflicts_on_update: addon.resolve_conflicts_on_update || both,
  };
}

function orNone(value: unknown): unknown {
  return Array.isArray(value) && value.length === 0 ? undefined : value;
}

/** In .tf files, two principals that only Terraform knows are the same if they are the same reference. */
function isSamePrincipal(left: unknown, right: unknown): boolean {
  const [one, other] = [left, right].map(
    (value) => textOf(value) ?? unknownsIn(value)[0]?.unknown.reference?.join('.'),
  );
  return one !== undefined && one === other;
}

/** A manifest lists all of an entry's policies, so listing one alone would take the others away. */
function withoutStrayPolicies(parts: readonly Resource[], { findings }: DraftContext): Resource[] {
  const entries = parts.filter(({ type }) => type === PART_TYPES.accessEntry);
  return parts.filter(({ type, address, attributes }) => {
    const hasEntry = (entry: Resource): boolean =>
      isSamePrincipal(entry.attributes.principal_arn, attributes.principal_arn);
    if (type !== PART_TYPES.accessPolicy || entries.some(hasEntry)) return true;
    findings.warn([], `${address}, whose access entry was not found, stays with Terraform`);
    return false;
  });
}

function reportWhatStays(parts: readonly Resource[], { resource, source, findings }: DraftContext): void {
  const isTagged = ({ type, attributes: { tags } }: Resource): boolean =>
    type !== PART_TYPES.nodeGroup && isMapping(tags) && Object.keys(tags).length > 0;
  if (parts.some(isTagged))
    findings.warn(
      [],
      'the tags of its add-ons, access entries and pod identity associations are left out, and stay as they are',
    );
  if (resource.module !== '')
    findings.warn(
      [],
      `is in ${resource.module}. Terraform accepts a removed block only once the resource is out of the module's source, ` +
        'and deleting the call would destroy the rest of the module, such as roles and keys. ' +
        'Edit a copy of the module, or leave the cluster in it and use `slipway discover`',
    );
  if (source.format === 'configuration')
    reportUnpinned(
      parts
        .map(({ attributes }) => attributes)
        .filter((part) => textOf(part.release_version ?? addonPinDropped(part, resource)))
        .map((part) => part.node_group_name ?? part.addon_name),
      findings,
    );
}

function addonPinDropped(addon: Attributes, cluster: Resource): unknown {
  return addonAsWritten(addon, cluster.attributes.version).addon_version ? undefined : addon.addon_version;
}
