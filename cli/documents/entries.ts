/** What reading a manifest gives, valid or not. */
import type { SlipwayError } from '../../shared/model/errors.ts';
import type { Manifest } from '../../shared/model/manifest.ts';
import { displayName } from './files.ts';
import type { HashedFile } from './local-files.ts';
import { errorListing } from './read.ts';

export interface ValidEntry {
  readonly file: string;
  readonly name: string;
  readonly kind: string;
  readonly labels: Manifest['labels'];
  /** With its defaults, and the hashes of its local files. */
  readonly manifest: Manifest;
  /** Merged with its bases, with no defaults. */
  readonly written: unknown;
  readonly uploads: readonly HashedFile[];
}

/** A manifest with problems, or text that may have been one. The other fields are there if they could be read. */
export interface InvalidEntry {
  readonly file: string;
  readonly name?: string;
  readonly kind?: string;
  readonly labels?: Manifest['labels'];
  /** `text` is `file:line:column path: message`, and `file` may be that of a base. */
  readonly problems: readonly { readonly file: string; readonly text: string }[];
}

export type Entry = ValidEntry | InvalidEntry;

export function isValid(entry: Entry): entry is ValidEntry {
  return 'manifest' in entry;
}

/** Returns the entries if all are valid, and otherwise throws one error that lists every problem. */
export function allValid(entries: readonly Entry[]): readonly ValidEntry[] {
  if (entries.every(isValid)) return entries;
  throw problemsOf(entries);
}

/** A problem in a base is listed once, with the manifests that inherit it. */
export function problemsOf(entries: readonly Entry[]): SlipwayError {
  const heirsOf = new Map<string, Set<string>>();
  for (const entry of entries) {
    if (isValid(entry)) continue;
    for (const { file, text } of entry.problems) {
      const heirs = heirsOf.get(text) ?? new Set();
      if (file !== entry.file) heirs.add(displayName(entry.file));
      heirsOf.set(text, heirs);
    }
  }
  return errorListing(
    [...heirsOf].map(([text, [first, ...others]]) => {
      if (first === undefined) return text;
      return `${text} (inherited by ${first}${others.length > 0 ? ` and ${others.length} more` : ''})`;
    }),
  );
}
