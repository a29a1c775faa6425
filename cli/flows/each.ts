import { SlipwayError } from '../../shared/model/errors.ts';
import { concurrently } from '../api/client.ts';
import { isBadInput } from '../exit.ts';
import { indent } from '../render/text.ts';

export interface Failure {
  readonly name: string;
  readonly error: SlipwayError;
}

/** Does `work` for several clusters side by side. One that fails does not stop the others. */
export async function forEachCluster<Item, Result>(
  items: readonly Item[],
  nameOf: (item: Item) => string,
  work: (item: Item) => Promise<Result>,
): Promise<{ results: Result[]; failures: Failure[] }> {
  const outcomes = await concurrently(items, async (item) => {
    try {
      return { results: [await work(item)], failures: [] };
    } catch (error) {
      if (!(error instanceof SlipwayError)) throw error;
      return { results: [], failures: [{ name: nameOf(item), error }] };
    }
  });
  return {
    results: outcomes.flatMap(({ results }) => results),
    failures: outcomes.flatMap(({ failures }) => failures),
  };
}

/** One error for several failures. Clusters that failed for the same reason share a paragraph. */
export function combine(failures: readonly Failure[], verdict: string): SlipwayError {
  const namesByReason = new Map<string, string[]>();
  for (const { name, error } of failures) {
    const names = namesByReason.get(error.message) ?? [];
    names.push(name);
    namesByReason.set(error.message, names);
  }
  const paragraphs = [...namesByReason].map(
    ([reason, names]) => `${names.join(', ')} ${verdict}:\n${indent(reason)}`,
  );
  const code = failures.every(({ error }) => isBadInput(error.code)) ? 'invalid' : 'refused';
  return new SlipwayError(code, paragraphs.join('\n'));
}
