/** `npm run test:simulation -- [--count N] [--first SEED]` */
import { parseArgs } from 'node:util';
import * as z from 'zod';
import { setup as buildIfStale } from '../../support/build.ts';
import { addTally, formatTally, replayCommand, verdictOf } from '../report.ts';
import { simulate } from '../simulate.ts';

const { values } = parseArgs({ options: { count: { type: 'string' }, first: { type: 'string' } } });
const { count, first } = z
  .object({
    count: z.coerce.number().int().min(1).default(200),
    first: z.coerce.number().int().min(0).default(0),
  })
  .parse(values);

await buildIfStale();
const tally = new Map<string, number>();
const failed: number[] = [];
for (let seed = first; seed < first + count; seed += 1) {
  const problems = await simulate(seed).then(
    (run) => {
      addTally(tally, run);
      return verdictOf(run);
    },
    (error: Error) => [`Seed ${seed} could not be run: ${error.stack}`],
  );
  if (problems.length > 0) {
    failed.push(seed);
    console.log(`${problems.join('\n')}\n  ${replayCommand(seed)}`);
  }
  if ((seed - first + 1) % 25 === 0) console.log(`${seed - first + 1} of ${count} seeds run`);
}

console.log(`\n${formatTally(tally)}\n`);
console.log(`${count - failed.length} of ${count} seeds passed (${first} to ${first + count - 1}).`);
if (failed.length > 0) console.log(`Failed: ${failed.join(', ')}`);
process.exitCode = failed.length > 0 ? 1 : 0;
