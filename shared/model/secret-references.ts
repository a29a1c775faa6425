import type { Violation } from './errors.ts';
import { stringsIn } from './json.ts';

/** Matches `${secret:NAME}`, capturing the name. */
export const SECRET_REFERENCE = /\$\{secret:([A-Za-z_][\w.-]*)\}/g;

export function referenceTo(secretName: string): string {
  return `\${secret:${secretName}}`;
}

export function refersToSecret(value: unknown): value is string {
  return typeof value === 'string' && value.search(SECRET_REFERENCE) >= 0;
}

/** Finds malformed secret references, which would otherwise reach the vendor as literal text. */
export function brokenReferences(document: unknown): Violation[] {
  return stringsIn(document)
    .filter(({ text }) => /\$\{\s*secrets?\s*:(?![-=?+])/.test(text.replace(SECRET_REFERENCE, '')))
    .map(({ path }) => ({ path: [...path], message: 'has a broken secret reference; write ${secret:NAME}' }));
}
