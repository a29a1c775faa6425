/** The functions and operators whose result depends on nothing but their arguments. */
import { sameJson } from '../../../shared/model/json.ts';
import { allAsText, commonType, holdsCollection, isCollection, typed } from './types.ts';
import {
  asBoolean,
  asList,
  asMapping,
  asNumber,
  asText,
  entriesOf,
  memberOf,
  plain,
  Unresolved,
} from './values.ts';

type Operation = (...args: unknown[]) => unknown;

const text = (value: unknown): string => asText(plain(value));

/** Made of lists or maps, it is a list, whose items share a type. Made of any tuple or object, it is a tuple. */
function madeOf(sources: readonly unknown[], items: unknown[]): unknown {
  return sources.every(isCollection) ? typed(items, { name: 'list' }) : items;
}

function lookup(map: unknown, key: unknown, ...fallback: unknown[]): unknown {
  if (fallback.length === 0 || Object.hasOwn(asMapping(map), text(key))) return memberOf(map, key);
  return isCollection(map) ? typed(fallback[0], commonType(Object.values(asMapping(map)))) : fallback[0];
}

export const FUNCTIONS: Readonly<Record<string, Operation>> = {
  base64encode: (value) => Buffer.from(text(value)).toString('base64'),
  concat: (...lists) => madeOf(lists, lists.flatMap(asList)),
  contains: (list, item) =>
    asList(plain(list)).some((each) => sameJson(each, plain(item))) ||
    asList(list).some((each) => isEqual(each, item)),
  join: (separator, list) => asList(list).map(asText).join(asText(separator)),
  keys: (map) =>
    madeOf(
      [map],
      entriesOf(asMapping(map)).map(([key]) => key),
    ),
  length: (collection) => entriesOf(collection).length,
  lookup,
  lower: (value) => text(value).toLowerCase(),
  merge: (...maps) => Object.fromEntries(maps.flatMap((map) => Object.entries(asMapping(map ?? {})))),
  tolist: (list) => typed(list, { name: 'list' }),
  tomap: (map) => typed(map, { name: 'map' }),
  tonumber: asNumber,
  toset: (list) => typed(list, { name: 'set' }),
  tostring: asText,
  trimspace: (value) => text(value).trim(),
  upper: (value) => text(value).toUpperCase(),
  values: (map) =>
    madeOf(
      [map],
      entriesOf(asMapping(map)).map(([, value]) => value),
    ),
};

function numeric(compute: (left: number, right: number) => unknown): Operation {
  return (left, right) => compute(asNumber(left), asNumber(right));
}

/** To Terraform, values of different types are never equal: an empty `list(string)` is not `[]`. */
function isEqual(left: unknown, right: unknown): boolean {
  const looksEqual = sameJson(plain(left), plain(right));
  if (looksEqual && [left, right].some(holdsCollection))
    throw new Unresolved('compares a list, a set or a map, whose type decides the result');
  // A null or an empty collection has a type in Terraform and none here, so a conversion to text can be missed.
  if (!looksEqual && sameJson(allAsText(left), allAsText(right)))
    throw new Unresolved('compares text with a number or a boolean, whose type decides the result');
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
