/** What node configurations, node templates and scaling policies have in common: named entries of a cluster. */
import * as z from 'zod';
import type { Traits } from '../../../sdk/compare.ts';
import type { Codec, Mapping } from '../../../sdk/mapping.ts';
import type { Spec } from '../spec/spec.ts';

export const COLLECTION_FIELDS = [
  'node_configurations',
  'node_templates',
  'workload_scaling_policies',
] as const;
export type CollectionField = (typeof COLLECTION_FIELDS)[number];

export interface Entry {
  /** What its route takes. */
  readonly id: string;
  readonly name: string;
  readonly isDefault: boolean;
  /** CAST AI will not delete it. */
  readonly isPermanent: boolean;
  readonly wire: Body;
}

export interface Collection<Item extends { name?: string } = { name?: string }> {
  readonly noun: string;
  readonly schema: z.ZodType<Item>;
  readonly mapping: Mapping<Item, Traits>;
  readonly entry: z.ZodType<Entry>;
  readonly listQuery?: Record<string, string>;
  readonly updateMethod: 'POST' | 'PUT';
  /** Whether an update repeats the name. */
  readonly updateHasName?: boolean;
  route(clusterId: string): string[];
  /** Works out what the spec says only indirectly. `live` is the entry of the same name, if there is one. */
  resolve?(item: Item, live: Entry | undefined, configurationId: (keyOrId: string) => string): Item;
  /** The dotted paths of what CAST AI adds to an entry itself, and no request may hold. */
  readonly readOnly: readonly string[];
  /** Last changes to a request's body. `wanted` is the part of it that comes from the spec. */
  finish?(body: Body, wanted: Body): Body;
}

export type Body = Record<string, unknown>;

interface NamedItem {
  readonly key: string;
  readonly name: string;
  readonly item: { name?: string };
}

export function itemsOf(spec: Spec | undefined, field: CollectionField): NamedItem[] {
  const items = Object.entries<{ name?: string }>(spec?.[field] ?? {});
  return items.map(([key, item]) => ({ key, name: item.name ?? key, item }));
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

type AnyField = { prefix?: string; codec?: object; fields?: Record<string, AnyField> };
type ItemOf<Value> = Value extends readonly (infer Item)[] ? Item : Value;

/** A `Mapping` that names only the fields with something to declare. */
type Exceptions<Block> = {
  readonly [Name in keyof Block]?: Omit<Mapping<Block, Traits>[Name], 'fields'> & {
    /** For an enum that CAST AI spells in constant case after this prefix, as in `PLACEMENT_CACHE_DISK`. */
    readonly prefix?: string;
    readonly fields?: Exceptions<ItemOf<NonNullable<Block[Name]>>>;
  };
};

/** Maps every field of a schema, in order. CAST AI has each under its name in camelCase, unless it is an exception. */
export function mappingOf<Block>(
  schema: z.ZodType<Block>,
  exceptions: Exceptions<NoInfer<Block>>,
): Mapping<Block, Traits> {
  return fieldOf(schema, { fields: exceptions } as AnyField).fields as Mapping<Block, Traits>;
}

function fieldOf(schema: z.ZodType & { unwrap?(): z.ZodType }, declared: AnyField = {}): AnyField {
  if (declared.codec) return declared;
  if (schema instanceof z.ZodEnum && declared.prefix) {
    const spell = (value: string): string => value.replace(/-|(?<=[a-z])(?=[A-Z\d])/g, '_').toUpperCase();
    const spellings = schema.options.map((value) => [value, declared.prefix + spell(String(value))] as const);
    return { ...declared, ...spelled(Object.fromEntries(spellings)) };
  }
  if (!(schema instanceof z.ZodObject)) return schema.unwrap ? fieldOf(schema.unwrap(), declared) : declared;
  const members = Object.entries<z.ZodType>(schema.shape);
  const fields = members.map(([name, member]) => [name, fieldOf(member, declared.fields?.[name])] as const);
  return { ...declared, fields: Object.fromEntries(fields) };
}
