/** Finds secrets in text, and puts masks in their place. */
import { SECRET_REFERENCE } from '../model/secret-references.ts';

const SHORTEST_LINE = 12;

export type Replacement = [value: string, mask: string];

/** For messages, which may quote a secret in some encoding. */
export function redactor(replacements: Replacement[]): (text: string) => string {
  return replacer(
    replacements.flatMap(([value, mask]) =>
      spellingsOf(value).map((spelling): Replacement => [spelling, mask]),
    ),
  );
}

function spellingsOf(value: string): string[] {
  const lines = value.split(/\r?\n/).map((line) => line.trim());
  return [
    value,
    JSON.stringify(value).slice(1, -1),
    encodeURIComponent(value.toWellFormed()),
    Buffer.from(value).toString('base64'),
    value.replace(/\s+/g, ' '),
    ...lines.filter((line) => line.length >= SHORTEST_LINE),
  ];
}

/** One pass, longest value first, that leaves references alone. */
export function replacer(replacements: Replacement[]): (text: string) => string {
  const masks = new Map(replacements);
  if (masks.size === 0) return (text) => text;
  const values = [...masks.keys()].sort((left, right) => right.length - left.length);
  return (text) => {
    const present = values.filter((value) => text.includes(value));
    if (present.length === 0) return text;
    let masked = '';
    for (let at = 0; at < text.length;) {
      const value = present.find((candidate) => text.startsWith(candidate, at));
      const kept = (text[at] === '$' && referenceAt(text, at)) || text.charAt(at);
      masked += value === undefined ? kept : masks.get(value);
      at += (value ?? kept).length;
    }
    return masked;
  };
}

function referenceAt(text: string, at: number): string | undefined {
  const pattern = new RegExp(SECRET_REFERENCE.source, 'y');
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0];
}
