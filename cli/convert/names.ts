/** Manifests' names, made from names that follow a vendor's rules. */

export const NAME_LENGTH = 63;

/** A valid name, or empty text if nothing of `text` can be used. */
export function slug(text: string): string {
  const unaccented = text.normalize('NFD').replace(/\p{M}/gu, '');
  const spelled = unaccented.replace(/-*[^\w.-]+-*/g, '-').replace(/^[\W_]+/, '');
  return (spelled === text ? text : spelled.replace(/-+$/, '')).slice(0, NAME_LENGTH);
}

/** `stem`, with a number if it is taken. The result is added to `taken`. */
export function claimName(stem: string, taken: Set<string>): string {
  let name = stem;
  for (let copy = 2; taken.has(name); copy += 1) name = `${stem.slice(0, NAME_LENGTH - 6)}-${copy}`;
  taken.add(name);
  return name;
}

export function repeatedIn(names: readonly string[]): Set<string> {
  return new Set(names.toSorted().filter((name, index, sorted) => name === sorted[index + 1]));
}
