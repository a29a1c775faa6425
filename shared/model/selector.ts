/**
 * Label selectors, as Kubernetes writes them: `env=prod,tier!=db,region in (eu,us),team,!legacy`. A label's value can
 * be any text here, so a value may also be quoted.
 */

export type Selector = (labels: Readonly<Record<string, string>>) => boolean;

const KEY = String.raw`([A-Za-z0-9][\w./-]*)`;
const QUOTED = String.raw`"(?:[^"\\]|\\[^])*"|'(?:[^'\\]|\\[^])*'`;
const WORD = String.raw`(?!["'])[^\s,()=!]+`;
const VALUE = `(?:${QUOTED}|${WORD})`;
const END = String.raw`\s*(?=,|$)`;
const PRESENCE = new RegExp(String.raw`^(!?)\s*${KEY}${END}`);
const EQUALITY = new RegExp(String.raw`^${KEY}\s*(==?|!=)\s*(${VALUE})${END}`);
const MEMBERSHIP = new RegExp(
  String.raw`^${KEY}\s+(in|notin)\s*\(\s*(${VALUE}(?:\s*,\s*${VALUE})*)\s*\)${END}`,
);
/**
 * What a shell leaves of `team="data platform"`. Only after `=`, where a forgotten comma then selects nothing:
 * `env!=prod legacy` would select everything.
 */
const PHRASE = new RegExp(String.raw`^${KEY}\s*==?\s*(${WORD}(?: +${WORD})+)${END}`);

export const SELECTOR_FORM =
  'terms such as env=prod, tier!=db, region in (eu,us), team!="data platform", team or !legacy, joined by commas';

/** A label that is there, with one of `values` if those are given. `isWanted` is false for the opposite. */
export interface SelectorTerm {
  readonly key: string;
  readonly values?: readonly string[];
  readonly isWanted: boolean;
}

/**
 * Returns undefined for an invalid selector. An empty one is invalid, as it would match the whole fleet by accident.
 */
export function parseSelector(text: string): Selector | undefined {
  const terms = parseSelectorTerms(text);
  return terms && ((labels) => terms.every((term) => holds(term, labels)));
}

/** The terms that must all hold, or undefined for an invalid selector. */
export function parseSelectorTerms(text: string): SelectorTerm[] | undefined {
  const terms: SelectorTerm[] = [];
  for (let rest = text.trim(); ;) {
    const [term, written] = firstTerm(rest) ?? [];
    if (term === undefined || written === undefined) return undefined;
    terms.push(term);
    if (written === rest) return terms;
    rest = rest.slice(written.length + ','.length).trimStart();
  }
}

function firstTerm(text: string): [term: SelectorTerm, written: string] | undefined {
  const presence = PRESENCE.exec(text);
  if (presence) return [{ key: presence[2] ?? '', isWanted: presence[1] === '' }, presence[0]];
  const phrase = PHRASE.exec(text);
  if (phrase) return [{ key: phrase[1] ?? '', values: phrase.slice(2), isWanted: true }, phrase[0]];
  const comparison = EQUALITY.exec(text) ?? MEMBERSHIP.exec(text);
  if (!comparison) return undefined;
  const [written, key = '', operator, list = ''] = comparison;
  const values = [...list.matchAll(new RegExp(VALUE, 'g'))].map(([value]) => unquoted(value));
  return [{ key, values, isWanted: operator !== '!=' && operator !== 'notin' }, written];
}

function unquoted(value: string): string {
  return /^["']/.test(value) ? value.slice(1, -1).replaceAll(/\\([^])/g, '$1') : value;
}

function holds({ key, values, isWanted }: SelectorTerm, labels: Readonly<Record<string, string>>): boolean {
  return (values ? values.some((value) => labels[key] === value) : Object.hasOwn(labels, key)) === isWanted;
}
