/** Label selectors, as Kubernetes writes them: `env=prod,tier!=db,region in (eu,us),team,!legacy`. */

export type Selector = (labels: Readonly<Record<string, string>>) => boolean;

const KEY = String.raw`([A-Za-z0-9][\w./-]*)`;
const VALUE = String.raw`[^\s,()=!]+`;
const PRESENCE = new RegExp(String.raw`^(!?)\s*${KEY}$`);
const EQUALITY = new RegExp(String.raw`^${KEY}\s*(==?|!=)\s*(${VALUE})$`);
const MEMBERSHIP = new RegExp(String.raw`^${KEY}\s+(in|notin)\s*\(\s*(${VALUE}(?:\s*,\s*${VALUE})*)\s*\)$`);

export const SELECTOR_FORM =
  'terms such as env=prod, tier!=db, region in (eu,us), team or !legacy, joined by commas';

/**
 * Returns undefined for an invalid selector. An empty one is invalid, as it would match the whole fleet by accident.
 */
export function parseSelector(text: string): Selector | undefined {
  const terms = text.split(/,(?![^(]*\))/).map((term) => parseTerm(term.trim()));
  if (!terms.every((term) => term !== undefined)) return undefined;
  return (labels) => terms.every((term) => term(labels));
}

function parseTerm(term: string): Selector | undefined {
  const [, not, present] = PRESENCE.exec(term) ?? [];
  if (present !== undefined) return (labels) => Object.hasOwn(labels, present) === (not === '');
  const [, key, operator, list] = EQUALITY.exec(term) ?? MEMBERSHIP.exec(term) ?? [];
  if (key === undefined || list === undefined) return undefined;
  const values = list.split(',').map((value) => value.trim());
  const isWanted = operator !== '!=' && operator !== 'notin';
  return (labels) => values.some((value) => labels[key] === value) === isWanted;
}
