/** Says which versions a manifest pins, and which of a file's pins it does not. */
import { blockOf, itemsOf, textOf, type Attributes, type Findings } from '../../../sdk/importer/contract.ts';

const PINS = { node_groups: 'version', addons: 'addon_version' };

export function reportPins(spec: Attributes, findings: Findings): void {
  for (const [list, field] of Object.entries(PINS))
    for (const [index, part] of itemsOf(spec[list]).entries())
      if (textOf(blockOf(part)[field]) !== undefined)
        findings.warn(
          [list, index, field],
          "is behind the cluster's, so it is pinned; remove it to let it catch up",
        );
}

/** `names` are those of the node groups and add-ons whose version a person wrote down. */
export function reportUnpinned(names: readonly unknown[], findings: Findings): void {
  if (names.length === 0) return;
  findings.warn(
    [],
    `the versions of ${names.map((name) => textOf(name) ?? 'a part').join(', ')} are left out, so that they move with the cluster; ` +
      'pin one with addon_version or release_version',
  );
}
