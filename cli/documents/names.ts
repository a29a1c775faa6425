import { isValid, type Entry } from './entries.ts';
import { describeProblem, placeOf, problemAt, type Layer } from './places.ts';

/** Manifests that share a name all become invalid, as nothing says which of them is meant. */
export function withNamesChecked(checked: readonly { entry: Entry; layer?: Layer }[]): Entry[] {
  const firstWith = new Map<string, { entry: Entry; place: string }>();
  const clashes = new Map<Entry, string>();
  for (const { entry, layer } of checked) {
    const { name } = entry;
    if (name === undefined || !layer) continue;
    const first = firstWith.get(name);
    if (!first) {
      firstWith.set(name, { entry, place: placeOf(layer, ['name']) });
      continue;
    }
    const message = `"${name}" is already the name of the manifest at ${first.place}`;
    const text = describeProblem(problemAt(layer, ['name'], message));
    clashes.set(first.entry, clashes.get(first.entry) ?? text).set(entry, text);
  }

  return checked.map(({ entry }) => {
    const text = clashes.get(entry);
    if (text === undefined) return entry;
    const { file, name, kind, labels } = entry;
    return {
      file,
      name,
      kind,
      labels,
      problems: [...(isValid(entry) ? [] : entry.problems), { file, text }],
    };
  });
}
