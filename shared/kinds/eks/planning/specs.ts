/** The specs along an upgrade's way: as it runs, at a hop, and once it is committed. */
import type { Traits } from '../../../sdk/compare.ts';
import type { Mapping } from '../../../sdk/mapping.ts';
import { sameJson, valueAt, withValueAt, type ExistingInput, type Wanted } from '../../../sdk/core.ts';
import { ACCESS_ENTRY, ADDON, CLUSTER, compareWith, NODE_GROUP, POD_IDENTITY } from '../mappings.ts';
import { addonIn, groupIn, partOf, versionOfGroup } from '../parts.ts';
import type { NodeGroupSpec } from '../spec/node-group.ts';
import { identityName, type AddonSpec } from '../spec/parts.ts';
import type { Spec } from '../spec/spec.ts';
import type { Eks, Facts, PartVersion, State } from '../types.ts';
import { compareVersions, minorOf } from '../versions.ts';
import { podIdentityNamed } from './access.ts';
import { movesConfiguration } from './addons.ts';

/** The record of an upgrade that this one carries on with. A rollback then leads to before both. */
export function unfinishedUpgrade({
  hasUnfinishedUpgrade,
  state,
  spec,
  observed,
}: ExistingInput<Eks>): State['upgrade'] {
  const { upgrade } = state;
  const isSameMove = upgrade?.to === spec.version || upgrade?.from === observed.facts.cluster.version;
  return hasUnfinishedUpgrade && isSameMove ? upgrade : undefined;
}

export function runningSpec(input: ExistingInput<Eks> & { readonly previous: Spec }): Spec {
  const { from, was } = unfinishedUpgrade(input) ?? {};
  const { facts } = input.observed;
  return { ...withRunningPins(input.previous, facts, was), version: from ?? facts.cluster.version };
}

/** What exists, as far as the manifest speaks of it. An import may store this, and must claim no more than that. */
export function observedSpec({ spec: wanted }: Wanted<Eks>, facts: Facts): Spec {
  const spec = { ...withRunningPins(wanted, facts), version: facts.cluster.version };
  if (spec.manage === 'versions') return spec;
  const current = <Block>(mapping: Mapping<Block, Traits>, wire: unknown, block: Block): Block[] =>
    wire === undefined ? [] : [compareWith(mapping, wire, block, undefined).current];
  const { cluster, nodeGroups, addons, accessEntries } = facts;
  return {
    ...spec,
    ...current(CLUSTER, cluster, spec)[0],
    node_groups: spec.node_groups?.flatMap((group) =>
      current(
        NODE_GROUP,
        nodeGroups.find(({ nodegroupName }) => nodegroupName === group.node_group_name),
        group,
      ),
    ),
    addons: spec.addons?.flatMap((addon) =>
      current(
        ADDON,
        addons.find(({ addonName }) => addonName === addon.addon_name),
        addon,
      ),
    ),
    access_entries: spec.access_entries?.flatMap((entry) =>
      current(
        ACCESS_ENTRY,
        accessEntries.find(({ principalArn }) => principalArn === entry.principal_arn),
        entry,
      ),
    ),
    pod_identity_associations: spec.pod_identity_associations?.flatMap((identity) =>
      current(POD_IDENTITY, podIdentityNamed(facts, identityName(identity)), identity),
    ),
  };
}

/** Gives each pin of the spec the value that runs, or that `was` has. It adds none. */
function withRunningPins(spec: Spec, facts: Facts, was: Record<string, PartVersion> = {}): Spec {
  const node_groups = spec.node_groups?.map((group): NodeGroupSpec => {
    const live = facts.nodeGroups.find(({ nodegroupName }) => nodegroupName === group.node_group_name);
    if (!live) return group;
    const { version, release, template } = {
      ...versionOfGroup(live),
      ...was[partOf('node-group', live.nodegroupName)],
    };
    const { launch_template: pinned } = group;
    return {
      ...group,
      version: group.version && version,
      release_version: group.release_version && release,
      launch_template: pinned && { ...pinned, version: pinned.version && template },
    };
  });
  const addons = spec.addons?.map((addon): AddonSpec => {
    const live = facts.addons.find(({ addonName }) => addonName === addon.addon_name);
    const version =
      was[partOf('addon', addon.addon_name)]?.version ?? live?.addonVersion ?? addon.addon_version;
    return { ...addon, addon_version: addon.addon_version && version };
  });
  return { ...spec, node_groups, addons };
}

/** A pin that changes belongs to the last hop. On the way, its part moves with the cluster. */
export function specAt(previous: Spec, desired: Spec, version: string): Spec {
  const node_groups = desired.node_groups?.map((group): NodeGroupSpec => {
    const before = groupIn(previous, group.node_group_name);
    const pin = group.version && (minorOf(group.version) < minorOf(version) ? group.version : version);
    const { launch_template: template } = group;
    const keepsTemplate = template?.version === before?.launch_template?.version;
    const staysPut = (pin ?? version) === (before?.version ?? previous.version);
    return {
      ...group,
      version: pin,
      release_version: staysPut ? before?.release_version : undefined,
      launch_template: template && { ...template, version: keepsTemplate ? template.version : undefined },
    };
  });
  const addons = desired.addons?.map((addon): AddonSpec => {
    const before = addonIn(previous, addon.addon_name);
    const isSame = addon.addon_version === before?.addon_version;
    return {
      ...addon,
      addon_version: isSame ? addon.addon_version : undefined,
      configuration_values: (before ?? addon).configuration_values,
    };
  });
  return { ...desired, version, node_groups, addons };
}

/** The fields of a part that go with an upgrade. Its launch template and its configuration do so only if unedited. */
const GROUP_PINS = [['version'], ['release_version']];
const ADDON_PINS = [['addon_version']];

export function specAfter(previous: Spec, desired: Spec, from: Spec = previous): Spec {
  // With `manage: all`, a part that only `desired` lists is created after the upgrade, and stored then.
  const addsParts = previous.manage === 'versions';
  const isBack = minorOf(desired.version) < minorOf(from.version);
  const groups = namesIn(previous, addsParts && desired, (spec) =>
    spec.node_groups?.map((group) => group.node_group_name),
  );
  const addons = namesIn(previous, addsParts && desired, (spec) =>
    spec.addons?.map((addon) => addon.addon_name),
  );
  return {
    ...previous,
    version: desired.version,
    node_groups: groups?.map((name) => {
      const [to, other] = [groupIn(desired, name), groupIn(from, name)];
      const group = groupIn(previous, name) ?? { node_group_name: name };
      const kept = withoutLaterPins(group, ['version', 'release_version'], isBack && !to ? undefined : other);
      const isUnedited = sameJson(other?.launch_template, group.launch_template);
      const fields = isUnedited ? [...GROUP_PINS, ['launch_template', 'version']] : GROUP_PINS;
      return to || addsParts ? withMoved(kept, fields, to, other) : kept;
    }),
    addons: addons?.map((name) => {
      const [to, other] = [addonIn(desired, name), addonIn(from, name)];
      const addon = addonIn(previous, name) ?? { addon_name: name };
      const order =
        compareVersions(desired.version, from.version) ||
        compareVersions(to?.addon_version ?? '', other?.addon_version ?? '');
      const [older, newer] = order < 0 ? [desired, from] : [from, desired];
      const isUnedited = addon.configuration_values === other?.configuration_values;
      const isConfigured = order !== 0 && isUnedited && movesConfiguration(older, newer, name);
      const fields = isConfigured ? [...ADDON_PINS, ['configuration_values']] : ADDON_PINS;
      const kept = withoutLaterPins(addon, ['addon_version'], isBack && !to ? undefined : other);
      return to || addsParts ? withMoved(kept, fields, to, other) : kept;
    }),
  };
}

function namesIn(
  spec: Spec,
  also: Spec | false,
  namesOf: (spec: Spec) => string[] | undefined,
): string[] | undefined {
  const added = (also && namesOf(also)) || [];
  return added.length > 0 ? [...new Set([...(namesOf(spec) ?? []), ...added])] : namesOf(spec);
}

/** `block`, with each of these fields as `to` has it, if it differs between the upgrade's two ends. */
function withMoved<Block>(block: Block, paths: string[][], to: unknown, from: unknown): Block {
  return paths
    .filter((path) => !sameJson(valueAt(to, path), valueAt(from, path)))
    .reduce((moved, path) => withValueAt(moved, path, valueAt(to, path)), block);
}

/** A pin that came after an upgrade, or with a part that did, names what it led to. So a rollback takes it away. */
function withoutLaterPins<Block>(
  block: Block,
  pins: (keyof Block & string)[],
  upgraded: Block | undefined,
): Block {
  const later = pins.filter((pin) => block[pin] !== undefined && upgraded?.[pin] === undefined);
  return later.reduce((kept, pin) => withValueAt(kept, [pin], undefined), block);
}
