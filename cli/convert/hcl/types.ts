/** Converts a value at every level, as Terraform does: to a declared type, or to the one that it shares with others. */
import { isRecord } from '../../../shared/model/json.ts';
import { isMapping, Unknown, type Attributes } from '../../../shared/model/source.ts';
import { parseValue } from './files.ts';
import {
  asBoolean,
  asList,
  asMapping,
  asNumber,
  asText,
  isSet,
  setOf,
  unescaped,
  Unresolved,
} from './values.ts';

/** `map(bool)` is `{name: 'map', of: {name: 'bool'}}`. */
export interface Type {
  readonly name: string;
  /** Of a list, a set or a map: the type of every member. */
  readonly of?: Type;
  /** Of an object or a tuple: the type of each member. */
  readonly members?: Readonly<Record<string, Type>>;
  /** What an `optional()` member is when it is left out. */
  readonly fallback?: unknown;
}

/** `written` is the parser's JSON for a type. The parser also splits the arguments, as the items of a list. */
export async function parseType(written: unknown): Promise<Type> {
  const failure = new Unresolved('depends on a variable whose type is not valid');
  if (typeof written !== 'string') throw failure;
  const [, name, inside] =
    /^\s*(\w+)\s*(?:\((.*)\))?\s*$/s.exec(written.replace(/^\$\{(.*)\}$/s, '$1')) ?? [];
  if (name === undefined) throw failure;
  if (inside === undefined) return { name };

  const [first, fallback = null] = asList(await parseValue(`[${inside}\n]`, failure));
  if (name === 'optional') return { ...(await parseType(first)), fallback: unescaped(fallback) };
  if (!isRecord(first) && !Array.isArray(first)) return { name, of: await parseType(first) };
  const members = Object.entries(first).map(async ([key, type]) => [key, await parseType(type)] as const);
  return { name, members: Object.fromEntries(await Promise.all(members)) };
}

/** The values that are a list, a set or a map. In JSON they look like a tuple or an object. */
const COLLECTIONS = new WeakSet<object>();

export function isCollection(value: unknown): boolean {
  return typeof value === 'object' && value !== null && COLLECTIONS.has(value);
}

export function holdsCollection(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return COLLECTIONS.has(value) || Object.values(value).some(holdsCollection);
}

/** A member that does not fit its type becomes `Unknown`, and the others can still be used. */
export function typed(value: unknown, type: Type): unknown {
  if (value === null || value instanceof Unknown) return value;
  try {
    const result = converted(value, type);
    if (['list', 'set', 'map'].includes(type.name)) COLLECTIONS.add(result as object);
    return result;
  } catch (error) {
    if (!(error instanceof Unresolved)) throw error;
    return new Unknown(error.message);
  }
}

function converted(value: unknown, { name, of, members = {} }: Type): unknown {
  switch (name) {
    case 'number':
      return asNumber(value);
    case 'bool':
      return asBoolean(value);
    case 'string':
      // A fraction is left for the schema to refuse: as text, 1.30 would silently become "1.3".
      return typeof value === 'number' && !Number.isInteger(value) ? value : asText(value);
    case 'list':
      return allOfType(asList(value), of);
    case 'set':
      return setOf(allOfType(asList(value), of));
    case 'map': {
      const values = allOfType(Object.values(asMapping(value)), of);
      return Object.fromEntries(Object.keys(asMapping(value)).map((key, index) => [key, values[index]]));
    }
    case 'tuple':
      return Object.values(withMembers(Object.fromEntries(asList(value).entries()), members));
    case 'object':
      return withMembers(asMapping(value), members);
    default:
      return value;
  }
}

function allOfType(values: readonly unknown[], declared: Type = { name: 'any' }): unknown[] {
  const type = declared.name === 'any' ? commonType(values) : declared;
  return values.map((value) => typed(value, type));
}

/** The members of a collection of `any` still share one type: beside text, a number or a boolean becomes text. */
export function commonType(values: readonly unknown[]): Type {
  const given = values.filter((value) => value !== null && !(value instanceof Unknown));
  if (given.length === 0) return { name: 'any' };
  if (given.every((value) => typeof value === 'number')) return { name: 'number' };
  if (given.every((value) => typeof value === 'boolean')) return { name: 'bool' };
  if (given.every((value) => typeof value !== 'object'))
    return { name: given.some((value) => typeof value === 'string') ? 'string' : 'any' };
  if (given.every(Array.isArray)) return commonListType(given);
  if (!given.every(isMapping)) return { name: 'any' };

  const keys = [...new Set(given.flatMap(Object.keys))];
  if (given.some((value) => isCollection(value) || Object.keys(value).length < keys.length))
    return { name: 'map', of: commonType(given.flatMap(Object.values)) };
  const members = keys.map((key) => [key, commonType(given.map((value) => value[key]))] as const);
  return { name: 'object', members: Object.fromEntries(members) };
}

function commonListType(lists: readonly unknown[][]): Type {
  const [first = []] = lists;
  const collections = lists.filter(isCollection);
  if (collections.length === 0 && lists.every(({ length }) => length === first.length)) {
    const members = first.map((_, index) => [index, commonType(lists.map((list) => list[index]))] as const);
    return { name: 'tuple', members: Object.fromEntries(members) };
  }
  const areSets = collections.length > 0 && collections.every(isSet);
  return { name: areSets ? 'set' : 'list', of: commonType(lists.flat()) };
}

/** Members that the type does not declare are dropped. */
function withMembers(value: Attributes, members: NonNullable<Type['members']>): Attributes {
  const entries = Object.entries(members).map(([key, type]) => {
    const given = Object.hasOwn(value, key) ? value[key] : undefined;
    if (given === undefined && type.fallback === undefined)
      throw new Unresolved(`depends on a variable that lacks ${key}, which its type requires`);
    return [key, typed(given ?? type.fallback ?? null, type)] as const;
  });
  return Object.fromEntries(entries);
}

/** The value with every number and boolean in it as text. */
export function allAsText(value: unknown): unknown {
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  if (Array.isArray(value)) return value.map(allAsText);
  if (!isMapping(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, allAsText(member)]));
}
