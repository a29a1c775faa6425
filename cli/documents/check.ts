/** Checks one manifest, once it is merged with its bases. */
import { nameSchema } from '../../shared/model/fields.ts';
import { valueAt } from '../../shared/model/json.ts';
import { findKind, kindNamed, type Kinds } from '../../shared/model/kind.ts';
import { manifestSchema, manifestSchemaFor } from '../../shared/model/manifest.ts';
import { attachFiles } from './attach.ts';
import type { Extended } from './bases.ts';
import type { Entry, InvalidEntry } from './entries.ts';
import type { LocalFiles } from './local-files.ts';
import { describeProblem, inOrder, problemAt, type PlacedProblem } from './places.ts';
import { validate } from './read.ts';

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
    const isNameless = valueAt(coerced, ['name']) === undefined;
    const found = checked.violations.map(({ path, message }) => {
      const hint =
        isNameless && path[0] === 'name' ? '; if this is a base, nothing that was read extends it' : '';
      return problemAt(merged.holderOf(path), path, message + hint);
    });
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
  return { file, name, kind, labels, manifest, written: coerced, uploads: files.withHashes(hashes) };
}

export function described(problems: readonly PlacedProblem[]): InvalidEntry['problems'] {
  return inOrder(problems).map((problem) => ({ file: problem.file, text: describeProblem(problem) }));
}
