/** Spot merges objects, replaces lists, keeps what is left out and clears what is null. */
import { isRecord, sameJson, valueAt } from '../../../sdk/core.ts';

export type Body = Record<string, unknown>;

/** Blocks whose members are independent, so that some can stay when the manifest's go. */
const SHARED_BLOCKS = ['headroom', 'down', 'resourceLimits', 'scheduling', 'logging'];

/** The member by which an item of each list is recognised. */
const ITEM_KEYS: Partial<Record<string, string>> = {
  blockDeviceMappings: 'deviceName',
  tasks: 'cronExpression',
};

/** `from` is what the plan compared. `held` is all that Spot has there, and the rest of it has to survive. */
export function patchBetween(from: Body, to: Body, held: unknown): Body {
  const changed = Object.keys({ ...from, ...to }).filter((key) => !sameJson(from[key], to[key]));
  return Object.fromEntries(
    changed.map((key) => [key, patchMember(key, from[key], to[key], valueAt(held, [key]))]),
  );
}

function patchMember(key: string, from: unknown, to: unknown, held: unknown): unknown {
  if (isRecord(from) && isRecord(to)) return patchBetween(from, to, held);
  if (isRecord(from) && SHARED_BLOCKS.includes(key) && holdsMore(held, from))
    return patchBetween(from, {}, held);
  const itemKey = ITEM_KEYS[key];
  if (itemKey === undefined || !Array.isArray(to)) return to ?? null;
  return to.map((item: Body) => {
    const [before, heldItem] = [from, held].map((list) => findItem(list, itemKey, item[itemKey]));
    return before && heldItem
      ? applied(withoutOldTuning(heldItem, item, before), patchBetween(before, item, heldItem))
      : item;
  });
}

function holdsMore(held: unknown, known: Body): boolean {
  return isRecord(held) && Object.entries(held).some(([key, value]) => value !== null && !(key in known));
}

function findItem(list: unknown, key: string, value: unknown): Body | undefined {
  return Array.isArray(list) ? list.filter(isRecord).find((item) => item[key] === value) : undefined;
}

/** What Spot filled in for one type of volume may be invalid for another. */
function withoutOldTuning(held: Body, to: Body, from: Body): unknown {
  if (valueAt(from, ['ebs', 'volumeType']) === valueAt(to, ['ebs', 'volumeType'])) return held;
  const [iops, throughput] = ['iops', 'throughput'].map((name) => valueAt(from, ['ebs', name]) ?? null);
  return applied(held, { ebs: { iops, throughput } });
}

function applied(base: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const members = Object.entries({ ...(isRecord(base) ? base : {}), ...patch });
  return Object.fromEntries(
    members
      .filter(([, value]) => value !== null)
      .map(([key, value]) => [key, applied(valueAt(base, [key]), value)]),
  );
}
