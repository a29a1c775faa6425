/** What node configurations, node templates and scaling policies have in common: named entries of a cluster. */
import type * as z from 'zod';
import { isRecord, valueAt } from '../../../model/json.ts';
import type { Codec, Mapping } from '../../support/mapping.ts';
import { withValueAt } from '../releases/layers.ts';
import type { Spec } from '../spec/spec.ts';

export type CollectionField = 'node_configurations' | 'node_templates' | 'workload_scaling_policies';

export interface Entry {
  /** What its route takes. */
  readonly id: string;
  readonly name: string;
  readonly isDefault: boolean;
  /** CAST AI will not delete it. */
  readonly isPermanent: boolean;
  readonly wire: unknown;
}

export interface Surroundings {
  readonly spec: Spec;
  readonly configurations: readonly Entry[];
  /** The entry of the same name, if there is one. */
  readonly live: Entry | undefined;
}

export interface Collection<Item extends { name?: string } = { name?: string }> {
  readonly field: CollectionField;
  readonly noun: string;
  readonly schema: z.ZodType<Item>;
  readonly mapping: Mapping<Item>;
  readonly entry: z.ZodType<Entry>;
  readonly listQuery?: Record<string, string>;
  readonly updateMethod: 'POST' | 'PUT';
  /** Whether an update repeats the name. */
  readonly updateHasName?: boolean;
  route(clusterId: string): string[];
  /** Works out what the spec says only indirectly. */
  resolve?(item: Item, surroundings: Surroundings): Item;
  /** An update replaces the whole entry. This adds to its body what the entry holds and no spec can say. */
  carryOver(body: Body, live: unknown): Body;
}

export type Body = Record<string, unknown>;

/**
 * Carries over the members at these dotted places, unless the block around one is going. They are named, because
 * an answer also has members that no request may.
 */
export function carrying(...places: string[]): Collection['carryOver'] {
  return (body, live) =>
    places
      .map((place) => place.split('.'))
      .filter((path) => isSet(valueAt(live, path)) && isRecord(valueAt(body, path.slice(0, -1))))
      .reduce((result, path) => withValueAt(result, path, valueAt(live, path)), body);
}

/** CAST AI writes "unset" as null, "" or 0, whereas `false` can be meant. */
function isSet(value: unknown): boolean {
  return Boolean(value) || value === false;
}

export interface NamedItem {
  readonly key: string;
  readonly name: string;
  readonly item: { name?: string };
}

export function itemsOf(spec: Spec | undefined, field: CollectionField): NamedItem[] {
  return Object.entries<{ name?: string }>(spec?.[field] ?? {}).map(([key, item]) => ({
    key,
    name: item.name ?? key,
    item,
  }));
}

/** A value that CAST AI spells differently. One that Slipway does not know reads as unset. */
export function spelled<Value extends string>(
  spellings: Record<Value, string | boolean>,
): { codec: Codec<Value> } {
  const values = Object.keys(spellings) as Value[];
  return {
    codec: {
      write: (value) => spellings[value],
      read: (wire) => values.find((value) => spellings[value] === wire),
    },
  };
}
