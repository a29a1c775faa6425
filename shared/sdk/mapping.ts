/** Where each field of a manifest lives in a vendor's JSON. One declaration serves both directions. */
import { valueAt, withFallback, withValueAt, type Path } from '../model/json.ts';

/** For a value that is spelled differently on the wire. Neither side is given null or undefined. */
export interface Codec<Value> {
  write(value: Value): unknown;
  /** Returns undefined for a value that should be read as absent. */
  read(wire: unknown): Value | undefined;
}

export interface Field<Value, Flags> {
  /**
   * Its place inside its parent, with dots between levels. `''` puts a block's members straight into the
   * parent, and `false` keeps the field off the wire.
   * @default the field's name in camelCase
   */
  readonly wire?: string | false;
  /** Converts the whole value. If it is set, `fields` only supplies the members' flags. */
  readonly codec?: Codec<Value>;
  /** The members of a block, or of each item of a list. Without it the value is copied as it is. */
  readonly fields?: Mapping<Value extends readonly (infer Item)[] ? Item : Value, Flags>;
  /** What is written in its place when the manifest omits it. */
  readonly fallback?: Partial<Value>;
  /**
   * Whether a block that has been read counts as present.
   * @default it has any member
   */
  isPresent?(this: void, block: Partial<Value>): unknown;
  /** The field's `Traits`, and whatever else the kind wants to know. Members inherit their block's, and may override them. */
  readonly flags?: Partial<Flags>;
}

/** The type requires every field, so none can be forgotten. `{}` declares a field with no options. */
export type Mapping<Block, Flags = object> = {
  readonly [Name in keyof Block]-?: Field<NonNullable<Block[Name]>, Flags>;
};

/** A mapping as the SDK walks it, with the manifest's types erased. */
export type ErasedMapping<Flags = object> = Readonly<
  Record<string, Omit<Field<unknown, Flags>, 'fields'> & { readonly fields?: ErasedMapping<Flags> }>
>;

/** Absent fields with no fallback are left out, and so are the levels that only they would have needed. */
export function toWire<Block, Flags>(mapping: Mapping<Block, Flags>, block: Block): Record<string, unknown> {
  let wire = {};
  for (const [name, field] of Object.entries(mapping as ErasedMapping)) {
    const place = placeOf(name, field);
    const written = place && writeValue(field, valueAt(block, [name]) ?? field.fallback);
    // Several fields may share a level, so each is merged into what is there.
    if (place && written !== undefined) wire = withFallback(wire, withValueAt({}, place, written));
  }
  return wire;
}

/**
 * Null reads as absent, and so does a block with nothing in it. Undeclared members are dropped. Values are
 * not checked: parse the result.
 */
export function fromWire<Block, Flags>(
  mapping: Mapping<Block, Flags>,
  wire: unknown,
): Record<string, unknown> {
  const members = Object.entries(mapping as ErasedMapping).map(([name, field]) => {
    const place = placeOf(name, field);
    return [name, place && readValue(field, valueAt(wire, place))] as const;
  });
  return Object.fromEntries(members.filter(([, value]) => value !== undefined));
}

/** The flags in force at a path of the manifest, such as `diff` gives. List positions are skipped. */
export function flagsAt<Block, Flags>(mapping: Mapping<Block, Flags>, path: Path): Partial<Flags> {
  let fields = mapping as ErasedMapping<Flags> | undefined;
  let flags: Partial<Flags> = {};
  for (const name of path.filter((key) => typeof key === 'string')) {
    const field = fields && Object.hasOwn(fields, name) ? fields[name] : undefined;
    flags = { ...flags, ...field?.flags };
    fields = field?.fields;
  }
  return flags;
}

/** Nests these fields under `prefix` on the wire, for a flat manifest over a nested API. */
export function under<const Group extends Record<string, object>>(prefix: string, group: Group): Group {
  const moved = Object.entries(group).map(([name, field]) => {
    const place = placeOf(name, field);
    return [name, place ? { ...field, wire: [prefix, ...place].join('.') } : field];
  });
  return Object.fromEntries(moved) as Group;
}

function placeOf(name: string, { wire }: { readonly wire?: string | false }): string[] | undefined {
  if (wire === undefined) return [name.replace(/_(.)/g, (_match, letter: string) => letter.toUpperCase())];
  return wire === false ? undefined : wire.split('.').filter((level) => level !== '');
}

function writeValue({ codec, fields }: ErasedMapping[string], value: unknown): unknown {
  if (value === undefined || value === null) return undefined;
  if (codec) return codec.write(value);
  if (!fields) return value;
  const write = (block: unknown): unknown => toWire<unknown, object>(fields, block);
  return Array.isArray(value) ? value.map(write) : write(value);
}

function readValue({ codec, fields, isPresent }: ErasedMapping[string], wire: unknown): unknown {
  if (wire === undefined || wire === null) return undefined;
  if (codec) return codec.read(wire);
  if (!fields) return wire;
  if (Array.isArray(wire)) return wire.map((item) => fromWire<unknown, object>(fields, item));
  const block = fromWire<unknown, object>(fields, wire);
  return (isPresent ? isPresent(block) : Object.keys(block).length > 0) ? block : undefined;
}
