/** Checks one manifest, once it is merged with its bases. */
import type { Violation } from '../../shared/model/errors.ts';
import { nameSchema } from '../../shared/model/fields.ts';
import { valueAt } from '../../shared/model/json.ts';
import { findKind, kindNamed, type Kinds } from '../../shared/model/kind.ts';
import { manifestSchema, manifestSchemaFor } from '../../shared/model/manifest.ts';
import { suggest } from '../../shared/model/validation.ts';
import { attachFiles } from './attach.ts';
import type { Extended } from './bases.ts';
import type { Entry, InvalidEntry } from './entries.ts';
import type { LocalFiles } from './local-files.ts';
import { describeProblem, inOrder, problemAt, type PlacedProblem } from './places.ts';
import { validate } from './read.ts';

const KEYS = Object.keys(manifestSchema.shape);
/** A problem anywhere else, such as an unknown key, may mean that the labels are not the intended ones. */
const BESIDE_LABELS: readonly unknown[] = ['kind', 'connection', 'spec', 'lifecycle'];

export async function checkDocument(extended: Extended, kinds: Kinds, files: LocalFiles): Promise<Entry> {
  const { layer, merged } = extended;
  const { file } = layer;
  const invalid = (value: unknown, problems: PlacedProblem[], hasSureLabels: boolean): InvalidEntry => ({
    file,
    name: nameSchema.safeParse(valueAt(value, ['name'])).data,
    kind: findKind(kinds, valueAt(value, ['kind']))?.name,
    labels: hasSureLabels
      ? manifestSchema.shape.labels.safeParse(valueAt(value, ['labels'])).data
      : undefined,
    problems: described(problems),
  });
  if (!merged) return invalid(layer.document.value, extended.problems, false);

  const { checked, coerced } = validate(
    { value: merged.value, spellingOf: (path) => merged.holderOf(path).document.spellingOf(path) },
    await manifestSchemaFor(merged.value, kinds),
  );
  if (!checked.valid) {
    const found = checked.violations.map((violation) =>
      problemAt(merged.holderOf(violation.path), violation.path, explain(violation, coerced)),
    );
    const hasSureLabels =
      extended.problems.length === 0 && found.every(({ path }) => BESIDE_LABELS.includes(path[0]));
    return invalid(coerced, [...extended.problems, ...found], hasSureLabels);
  }

  const { name, kind, labels } = checked.value;
  const { manifest, hashes, problems } = await attachFiles(
    checked.value,
    merged,
    kindNamed(kinds, kind),
    files,
  );
  if (extended.problems.length + problems.length > 0)
    return invalid(coerced, [...extended.problems, ...problems], extended.problems.length === 0);
  return {
    file,
    name,
    kind,
    labels,
    manifest,
    written: inUsualOrder(coerced),
    uploads: files.withHashes(hashes),
  };
}

/** Adds what the schema cannot know, as it never sees `extends`. */
function explain({ path: [key, ...rest], message }: Violation, document: unknown): string {
  if (typeof key !== 'string' || rest.length > 0) return message;
  if (!KEYS.includes(key)) return `unknown key; ${suggest(key, ['extends', ...KEYS])}`;
  const isNameless = key === 'name' && valueAt(document, [key]) === undefined;
  return isNameless ? `${message}; if this is a base, nothing that was read extends it` : message;
}

/** Merging puts a base's keys first, which would leave the name last. */
function inUsualOrder(document: unknown): Record<string, unknown> {
  const entries = KEYS.map((key) => [key, valueAt(document, [key])] as const);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

export function described(problems: readonly PlacedProblem[]): InvalidEntry['problems'] {
  return inOrder(problems).map((problem) => ({ file: problem.file, text: describeProblem(problem) }));
}
