/** Compares a draft with the live cluster's spec, and completes it from there. */
import { ignoringEmpty, inAnyOrder } from '../../../sdk/compare.ts';
import { formatPath, sameJson, valueAt, type Path } from '../../../sdk/core.ts';
import { isMapping, itemsOf, unknownsIn } from '../../../sdk/importer/contract.ts';

/** The fields that tell the items of a list apart. */
const KEYS = ['node_group_name', 'addon_name', 'principal_arn', 'policy_arn', 'namespace', 'service_account'];

function nameOf(item: unknown): string | undefined {
  const names = KEYS.map((key) => valueAt(item, [key])).filter((name) => typeof name === 'string');
  return names.length > 0 ? names.join('/') : undefined;
}

export function counterpartOf(item: unknown, live: unknown): unknown {
  const name = nameOf(item);
  return name === undefined ? undefined : itemsOf(live).find((each) => nameOf(each) === name);
}

/** Takes each value that only Terraform knows from the cluster. One that the cluster lacks stays unknown. */
export function withUnknownsFilled(written: unknown, live: unknown): unknown {
  if (live === undefined || unknownsIn(written).length === 0) return written;
  if (isMapping(written))
    return Object.fromEntries(
      Object.entries(written).map(([key, value]) => [key, withUnknownsFilled(value, valueAt(live, [key]))]),
    );
  if (!Array.isArray(written)) return live;
  // Terraform keeps a block in a list.
  if (isMapping(live)) return written.map((block) => withUnknownsFilled(block, live));
  const areParts = itemsOf(live).some((item) => nameOf(item) !== undefined);
  return areParts ? written.map((item) => withUnknownsFilled(item, counterpartOf(item, live))) : live;
}

/** The paths at which the cluster does not have what is written. What it has besides does not count. */
export function differingPaths(written: unknown, live: unknown, path: Path = []): string[] {
  if (written === undefined || written === null) return [];
  if (Array.isArray(written) && written.some((item) => nameOf(item) !== undefined))
    return written.flatMap((item) =>
      differingPaths(item, counterpartOf(item, live), [...path, nameOf(item) ?? '']),
    );
  if (isMapping(written) && live !== undefined)
    return Object.entries(written).flatMap(([key, value]) =>
      differingPaths(value, valueAt(live, [key]), [...path, key]),
    );
  // A file may spell a number or a switch as text.
  const plain = (value: unknown): unknown =>
    typeof value === 'object'
      ? inAnyOrder(ignoringEmpty(value))
      : ignoringEmpty(value === false ? '' : `${(value ?? '') as string}`);
  return sameJson(plain(written), plain(live)) ? [] : [formatPath(path)];
}
