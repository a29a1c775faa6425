import type { Run } from './simulate.ts';

export function replayCommand(seed: number) {
  return `npm run simulation:replay -- ${seed}`;
}

/** A line for each violation. */
export function verdictOf({ seed, kind, violations }: Run) {
  return violations.map(({ rule, message }) => `Seed ${seed} (${kind}) breaks "${rule}": ${message}`);
}

export function addTally(total: Map<string, number>, { tally }: Run) {
  for (const [what, count] of tally) total.set(what, (total.get(what) ?? 0) + count);
  return total;
}

export function formatTally(tally: Map<string, number>) {
  return [...tally.keys()]
    .sort()
    .map((what) => `${String(tally.get(what)).padStart(9)}  ${what}`)
    .join('\n');
}
