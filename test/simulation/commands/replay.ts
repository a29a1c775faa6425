/** `npm run simulation:replay -- SEED [--calls] [--without FIX]` */
import { parseArgs } from 'node:util';
import * as z from 'zod';
import { setup as buildIfStale } from '../../support/build.ts';
import { FIXES } from '../fixes.ts';
import { verdictOf } from '../report.ts';
import { simulate } from '../simulate.ts';
import { loadWithout } from '../without.ts';
import { DETAIL } from '../world/trace.ts';

const { values, positionals } = parseArgs({
  options: { calls: { type: 'boolean' }, without: { type: 'string' } },
  allowPositionals: true,
});
const seed = z.coerce.number('Name the seed to replay.').int().min(0).parse(positionals[0]);
const without = z.enum(Object.keys(FIXES)).optional().parse(values.without);

await buildIfStale();
const run = await (without ? await loadWithout(without) : simulate)(seed);
console.log(run.lines.filter((line) => values.calls || !line.includes(DETAIL)).join('\n'));
console.log(`\n${verdictOf(run).join('\n') || `Seed ${seed} (${run.kind}) breaks no rule.`}`);
process.exitCode = run.violations.length > 0 ? 1 : 0;
