/** Terraform's type conversions. A value that they reject is reported as unresolved, and never approximated. */
import { mapStrings } from '../../../shared/model/json.ts';
import { refersToSecret } from '../../../shared/model/secret-references.ts';
import { isMapping, Unknown, unknownsIn, type Attributes } from '../../../shared/model/source.ts';
import { NOT_TEXT, UNDECODED } from '../../documents/files.ts';

/** Ends the evaluation of one expression. The message completes "the attribute …". */
export class Unresolved extends Error {
  readonly #reference: Unknown['reference'];

  constructor(message: string, reference?: Unknown['reference']) {
    super(message);
    this.#reference = reference;
  }

  /** The value that the attribute at `place` gets. */
  at(place: string): Unknown {
    return new Unknown(this.message, place, this.#reference);
  }
}

export function known(value: unknown): unknown {
  if (value instanceof Unknown) throw new Unresolved(value.reason, value.reference);
  return value;
}

/** Checks an operand: nothing can be computed from an unknown value, or from a reference to a secret. */
export function plain(value: unknown): unknown {
  known(unknownsIn(value)[0]?.unknown);
  const json = JSON.stringify(value) ?? '';
  if (json.includes(UNDECODED)) throw new Unresolved(NOT_TEXT);
  if (refersToSecret(json)) throw new Unresolved('is computed from a sensitive variable');
  return value;
}

export function asText(value: unknown): string {
  known(value);
  if (typeof value === 'string') return value;
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  throw new Unresolved('uses something else where text belongs');
}

export function asNumber(value: unknown): number {
  const text = asText(plain(value));
  if (!/^-?\d+(\.\d+)?(e[-+]?\d+)?$/i.test(text)) throw new Unresolved('uses text where a number belongs');
  return Number(text);
}

export function asBoolean(value: unknown): boolean {
  const text = asText(plain(value));
  if (text !== 'true' && text !== 'false') throw new Unresolved('has a condition that is not true or false');
  return text === 'true';
}

export function asList(value: unknown): unknown[] {
  if (!Array.isArray(known(value))) throw new Unresolved('uses something else where a list belongs');
  return value as unknown[];
}

export function asMapping(value: unknown): Attributes {
  known(value);
  if (!isMapping(value)) throw new Unresolved('uses something else where a map belongs');
  return value;
}

/** A set is a sorted list that is marked as one, because its keys are its values. */
const SETS = new WeakSet<unknown[]>();

export function isSet(value: unknown): boolean {
  return Array.isArray(value) && SETS.has(value);
}

export function setOf(value: unknown): unknown[] {
  const items = asList(value);
  const set = [...new Set(items)];
  if (set.every((item) => typeof item === 'string')) set.sort();
  if (set.every((item) => typeof item === 'number')) set.sort((left, right) => left - right);
  SETS.add(set);
  return set;
}

/** Keys and values, in the order in which Terraform goes through them. */
export function entriesOf(value: unknown): [key: unknown, value: unknown][] {
  if (Array.isArray(value)) return value.map((item, index) => [SETS.has(value) ? item : index, item]);
  return Object.entries(asMapping(value)).sort(([a], [b]) => (a < b ? -1 : 1));
}

export function memberOf(value: unknown, key: unknown): unknown {
  const name = asText(plain(key));
  const holder = known(value);
  const isMember = typeof holder === 'object' && holder !== null && Object.hasOwn(holder, name);
  if (isMember && !(name === 'length' && Array.isArray(holder))) return (holder as Attributes)[name];
  throw new Unresolved('asks for a key or an index that is not there');
}

/** The parser's JSON for a value that may hold no expression, with its escapes undone. */
export function unescaped(value: unknown): unknown {
  return mapStrings(value, (text) => {
    if (/(?<!\$)\$\{/.test(text)) throw new Unresolved('depends on a variable whose value is not a literal');
    return text.replace(/\$(\$\{)|%(%\{)/g, '$1$2');
  });
}
