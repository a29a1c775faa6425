/** Label selectors, as Kubernetes objects hold them. */
import * as z from 'zod';
import { maybeList } from '../../sdk/response-fields.ts';
import { addTo } from './rule.ts';

export type Labels = Readonly<Record<string, string>>;

export const labelsSchema = z
  .record(z.string(), z.string())
  .nullish()
  .transform((labels): Labels => labels ?? {});

const requirementSchema = z.object({
  key: z.string(),
  operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
  values: maybeList(z.string()),
});
export type Requirement = z.infer<typeof requirementSchema>;

/** The requirements that must all hold. With none, it selects everything. */
export type LabelSelector = readonly Requirement[];

export const selectorSchema = z
  .object({ matchLabels: labelsSchema, matchExpressions: maybeList(requirementSchema) })
  .transform(({ matchLabels, matchExpressions }): LabelSelector => [
    ...Object.entries(matchLabels).map(([key, value]): Requirement => ({
      key,
      operator: 'In',
      values: [value],
    })),
    ...matchExpressions,
  ]);

export function selects(selector: LabelSelector, labels: Labels): boolean {
  return selector.every(({ key, operator, values }) => {
    const isPresent = Object.hasOwn(labels, key);
    if (operator === 'Exists' || operator === 'DoesNotExist') return isPresent === (operator === 'Exists');
    return (isPresent && values.includes(labels[key] ?? '')) === (operator === 'In');
  });
}

/** Finds a selector's objects among those that have its rarest label, and not among them all. */
export class LabelIndex<T extends { readonly labels: Labels }> {
  readonly #all: readonly T[];
  /** For each label that a selector has asked for, the objects by its value. */
  readonly #byLabel = new Map<string, Map<string, [T, ...T[]]>>();

  /** Only the labels that `selectors` name are indexed, and only they may be passed to `select`. */
  constructor(objects: readonly T[], selectors: readonly LabelSelector[]) {
    this.#all = objects;
    for (const { key } of selectors.flat()) this.#byLabel.set(key, new Map());
    for (const object of objects) {
      for (const [key, value] of Object.entries(object.labels)) {
        const byValue = this.#byLabel.get(key);
        if (byValue) addTo(byValue, value, object);
      }
    }
  }

  select(selector: LabelSelector): T[] {
    let candidates: (readonly T[])[] = [this.#all];
    // `Exists` comes last, as it costs a step for each value, and is not worth that after an `In`.
    const listed = selector.filter(({ operator }) => operator === 'In');
    const narrowing = listed.length > 0 ? listed : selector.filter(({ operator }) => operator === 'Exists');
    for (const requirement of narrowing) {
      const groups = this.#groupsOf(requirement);
      if (sizeOf(groups) < sizeOf(candidates)) candidates = groups;
    }
    return candidates.flatMap((group) => group.filter(({ labels }) => selects(selector, labels)));
  }

  #groupsOf({ key, operator, values }: Requirement): T[][] {
    const byValue = this.#byLabel.get(key);
    if (operator === 'Exists') return [...(byValue?.values() ?? [])];
    return [...new Set(values)].map((value) => byValue?.get(value) ?? []);
  }
}

function sizeOf(groups: readonly (readonly unknown[])[]): number {
  return groups.reduce((sum, group) => sum + group.length, 0);
}
