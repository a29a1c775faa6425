/** Specs to request bodies, and responses to specs. */
import { withDifferences, type Difference, type Traits } from '../../../sdk/compare.ts';
import { isRecord, sameJson, valueAt, withValueAt } from '../../../sdk/core.ts';
import { fromWire, toWire, type ErasedMapping } from '../../../sdk/mapping.ts';
import type { Place, WireCluster, WirePool } from '../api/schemas.ts';
import type { Pool } from '../spec/pool.ts';
import { isVendorsKey, MARKER_LABEL, type Spec } from '../spec/spec.ts';
import { CLUSTER_FIELDS, POOL_FIELDS } from './mappings.ts';

type Edit = Pick<Difference, 'path' | 'to'>;

/** It lacks the pools, and the fields that are not on the wire. */
export function readCluster(cluster: WireCluster): Spec {
  return withoutBlanks(CLUSTER_FIELDS, fromWire(CLUSTER_FIELDS, cluster)) as Spec;
}

export function readPool(pool: WirePool): Pool {
  return withoutIdleSpotSettings(withoutBlanks(POOL_FIELDS, fromWire(POOL_FIELDS, pool)) as Pool);
}

export function newCluster(spec: Spec, name: string, marker: string): object {
  const body = toWire(CLUSTER_FIELDS, { ...spec, name });
  return withValueAt(body, ['meta', 'labels', MARKER_LABEL], marker);
}

export function newPool(pool: Pool, cluster: Place): object {
  const body = toWire(POOL_FIELDS, withCountInBounds(withoutIdleSpotSettings(pool)));
  return { ...body, fullName: { ...cluster, aksClusterName: cluster.name, name: pool.name } };
}

export function editedCluster(fresh: WireCluster, edits: readonly Edit[]): object {
  const current = readCluster(fresh);
  const wanted = withDifferences(current, edits);
  return edited(fresh, toWire(CLUSTER_FIELDS, current), toWire(CLUSTER_FIELDS, wanted));
}

export function editedPool(fresh: WirePool, edits: readonly Edit[]): object {
  const current = readPool(fresh);
  const wanted = withCountInBounds(withDifferences(current, edits));
  const body = edited(fresh, toWire(POOL_FIELDS, current), toWire(POOL_FIELDS, wanted));
  if (!edits.some(({ path }) => path[0] === 'taints')) return body;

  // A list is replaced whole. Azure's own taints have to stay in it, and so do unknown members of the others.
  const path = ['spec', 'nodeTaints'];
  const taintsOf = (pool: object): Record<string, unknown>[] => [valueAt(pool, path)].flat().filter(isRecord);
  const held = taintsOf(fresh);
  const users = taintsOf(body).map((taint) => ({
    ...held.find(({ key, effect }) => key === taint.key && effect === taint.effect),
    ...taint,
    value: taint.value,
  }));
  const azures = held.filter(({ key }) => isVendorsKey(String(key)));
  return withValueAt(body, path, [...users, ...azures]);
}

/** A blank field gets the value that its absence means, if it has one. A block that is left empty is dropped. */
function withoutBlanks(mapping: object, block: unknown): object | undefined {
  const members = Object.entries(mapping as ErasedMapping<Traits>)
    .map(([name, { fields, flags }]): [string, unknown] => {
      const value = valueAt(block, [name]);
      if (fields) return [name, value && withoutBlanks(fields, value)];
      return [name, isBlank(value) ? flags?.unset : value];
    })
    .filter(([, value]) => value !== undefined);
  return members.length > 0 ? Object.fromEntries(members) : undefined;
}

/** Protobuf has several ways of saying nothing: no member, an empty one, a zero, or `*_UNSPECIFIED`. */
function isBlank(value: unknown): boolean {
  if (typeof value === 'string') return /^([A-Z_]+_UNSPECIFIED)?$/.test(value);
  return value === undefined || value === 0 || sameJson(value, []);
}

/**
 * A PUT takes the whole object. It is made from a fresh read, so that whatever is not being changed goes back as it
 * came: the resource version, the vendor's labels, a version that Azure has moved, and members unknown to Slipway.
 */
function edited(fresh: WireCluster | WirePool, from: object, to: object): object {
  // The sibling API for EKS refuses a creation time that has been through JSON.
  const base = { ...fresh, meta: { ...fresh.meta, creationTime: undefined }, status: undefined };
  return merged(base, from, to) as object;
}

function merged(base: unknown, from: unknown, to: unknown): unknown {
  if (sameJson(from, to)) return base;
  const blocks = [base, from, to].filter(isRecord);
  if (blocks.length === 0) return to;
  const members = [...new Set(blocks.flatMap(Object.keys))]
    .map((key) => [key, merged(valueAt(base, [key]), valueAt(from, [key]), valueAt(to, [key]))] as const)
    .filter(([, value]) => value !== undefined);
  return members.length > 0 ? Object.fromEntries(members) : undefined;
}

function withCountInBounds(pool: Pool): Pool {
  const { enable, min_count = 0, max_count = Infinity } = pool.auto_scaling_config ?? {};
  return enable ? { ...pool, count: Math.min(Math.max(pool.count, min_count), max_count) } : pool;
}

function withoutIdleSpotSettings(pool: Pool): Pool {
  if (pool.scale_set_priority === 'SPOT') return pool;
  return { ...pool, scale_set_eviction_policy: undefined, spot_max_price: undefined };
}
