/** The functions and operators whose result depends on nothing but their arguments. */
import { sameJson } from '../../../shared/model/json.ts';
import { holdsCollection } from './types.ts';
import {
  asBoolean,
  asList,
  asMapping,
  asNumber,
  asText,
  entriesOf,
  memberOf,
  plain,
  setOf,
  Unresolved,
} from './values.ts';

type Operation = (...args: unknown[]) => unknown;

const text = (value: unknown): string => asText(plain(value));

export const FUNCTIONS: Readonly<Record<string, Operation>> = {
  base64encode: (value) => Buffer.from(text(value)).toString('base64'),
  concat: (...lists) => lists.flatMap(asList),
  contains: (list, item) => asList(plain(list)).some((each) => sameJson(each, plain(item))),
  join: (separator, list) => asList(list).map(asText).join(asText(separator)),
  keys: (map) => entriesOf(asMapping(map)).map(([key]) => key),
  length: (collection) => entriesOf(collection).length,
  lookup: (map, key, ...fallback) =>
    fallback.length === 0 || Object.hasOwn(asMapping(map), text(key)) ? memberOf(map, key) : fallback[0],
  lower: (value) => text(value).toLowerCase(),
  merge: (...maps) => Object.fromEntries(maps.flatMap((map) => Object.entries(asMapping(map ?? {})))),
  tolist: (list) => [...asList(list)],
  tomap: asMapping,
  tonumber: asNumber,
  toset: setOf,
  tostring: asText,
  trimspace: (value) => text(value).trim(),
  upper: (value) => text(value).toUpperCase(),
  values: (map) => entriesOf(asMapping(map)).map(([, value]) => value),
};

function numeric(compute: (left: number, right: number) => unknown): Operation {
  return (left, right) => compute(asNumber(left), asNumber(right));
}

/** To Terraform, values of different types are never equal: an empty `list(string)` is not `[]`. */
function isEqual(left: unknown, right: unknown): boolean {
  const looksEqual = sameJson(plain(left), plain(right));
  if (looksEqual && [left, right].some(holdsCollection))
    throw new Unresolved('compares a list, a set or a map, whose type decides the result');
  return looksEqual;
}

/** By the parser's names for them. */
export const OPERATORS: Readonly<Record<string, Operation>> = {
  equal: isEqual,
  notEqual: (left, right) => !isEqual(left, right),
  logicalAnd: (left, right) => asBoolean(left) && asBoolean(right),
  logicalOr: (left, right) => asBoolean(left) || asBoolean(right),
  logicalNot: (value) => !asBoolean(value),
  negate: (value) => -asNumber(value),
  add: numeric((left, right) => left + right),
  subtract: numeric((left, right) => left - right),
  multiply: numeric((left, right) => left * right),
  greaterThan: numeric((left, right) => left > right),
  greaterThanOrEqual: numeric((left, right) => left >= right),
  lessThan: numeric((left, right) => left < right),
  lessThanOrEqual: numeric((left, right) => left <= right),
};
