/** Kubernetes's label selectors, as a list's `labelSelector` spells them. */

type Test = (labels: Record<string, string>) => boolean;

const PRESENCE = /^(!?)\s*([\w./-]+)$/;
const EQUALITY = /^([\w./-]+)\s*(==?|!=)\s*([\w.-]*)$/;
const MEMBERSHIP = /^([\w./-]+)\s+(in|notin)\s*\(([\w.,\s-]*)\)$/;

/** Returns undefined if the selector is malformed. An empty one selects everything. */
export function parseSelector(selector: string): Test | undefined {
  const terms = selector.trim() === '' ? [] : selector.split(/,(?![^(]*\))/);
  const tests = terms.flatMap((term) => parseTerm(term.trim()) ?? []);
  return tests.length === terms.length ? (labels) => tests.every((test) => test(labels)) : undefined;
}

function parseTerm(term: string): Test | undefined {
  const [, negation, name] = PRESENCE.exec(term) ?? [];
  if (name !== undefined) return (labels) => Object.hasOwn(labels, name) === (negation === '');
  const [, key, operator = '', list = ''] = EQUALITY.exec(term) ?? MEMBERSHIP.exec(term) ?? [];
  if (key === undefined) return undefined;
  const values = list.split(',').map((value) => value.trim());
  return (labels) => values.some((value) => value === labels[key]) !== ['!=', 'notin'].includes(operator);
}
