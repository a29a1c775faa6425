import { SECRET_REFERENCE } from '../../model/secret-references.ts';
import { SecretFinder, type Found } from './finder.ts';

export type Replacement = [value: string, mask: string];

/** For messages, which may quote a secret escaped, encoded or truncated. `${secret:NAME}` references are left alone. */
export function redactor(replacements: Replacement[]): (text: string) => string {
  const masks = new Map(replacements.filter(([value]) => value !== ''));
  if (masks.size === 0) return (text) => text;
  const finder = new SecretFinder(masks);
  return (text) => {
    let [masked, at] = ['', 0];
    for (const { start, end, mask } of merged(outsideReferences(text, finder.find(text)))) {
      masked += text.slice(at, start) + mask;
      at = end;
    }
    return masked + text.slice(at);
  };
}

/** Trims each match so that neither end is inside a reference. A reference wholly inside a match stays part of it. */
function outsideReferences(text: string, finds: Found[]): Found[] {
  if (finds.length === 0) return finds;
  const [starts, ends] = [new Int32Array(text.length + 1), new Int32Array(text.length + 1)];
  for (const { index, 0: reference } of text.matchAll(SECRET_REFERENCE)) {
    starts.fill(index, index + 1, index + reference.length);
    ends.fill(index + reference.length, index + 1, index + reference.length);
  }
  return finds
    .map(({ start, end, mask }) => ({
      start: ends[start] || start,
      end: ends[end] ? (starts[end] ?? 0) : end,
      mask,
    }))
    .filter(({ start, end }) => start < end);
}

/** Merges overlapping matches into one, with the mask of the longest. */
function merged(finds: Found[]): Found[] {
  const result: Found[] = [];
  let longest = 0;
  for (const found of finds.sort((left, right) => left.start - right.start)) {
    const [last, length] = [result.at(-1), found.end - found.start];
    if (last && found.start < last.end) {
      last.end = Math.max(last.end, found.end);
      if (length > longest) [last.mask, longest] = [found.mask, length];
    } else {
      result.push(found);
      longest = length;
    }
  }
  return result;
}

/** Replaces exact values in one pass, longest first. References are left alone. */
export function replacer(replacements: Replacement[]): (text: string) => string {
  const masks = new Map(replacements);
  if (masks.size === 0) return (text) => text;
  const values = [...masks.keys()].sort((left, right) => right.length - left.length);
  return (text) => {
    const present = values.filter((value) => text.includes(value));
    if (present.length === 0) return text;
    const references = new Map([...text.matchAll(SECRET_REFERENCE)].map((match) => [match.index, match[0]]));
    let masked = '';
    for (let at = 0; at < text.length;) {
      const value = present.find((candidate) => text.startsWith(candidate, at));
      const kept = references.get(at) ?? text.charAt(at);
      masked += value === undefined ? kept : masks.get(value);
      at += (value ?? kept).length;
    }
    return masked;
  };
}
