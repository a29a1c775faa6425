/**
 * `npm run simulation:without-fixes -- [FIX...] [--tries N]`: shows that the simulation notices when a fix is taken out.
 * A change to the engine gives a seed another run, so the search goes on from the named one.
 */
import { parseArgs } from 'node:util';
import * as z from 'zod';
import { setup as buildIfStale } from '../../support/build.ts';
import { FIXES } from '../fixes.ts';
import { replayCommand, verdictOf } from '../report.ts';
import { simulate } from '../simulate.ts';
import { loadWithout } from '../without.ts';

const { values, positionals } = parseArgs({ options: { tries: { type: 'string' } }, allowPositionals: true });
const tries = z.coerce.number().int().min(1).default(200).parse(values.tries);
const named = z.array(z.enum(Object.keys(FIXES))).parse(positionals);
await buildIfStale();
for (const name of named.length > 0 ? named : Object.keys(FIXES)) {
  const { isNoticed, text } = await takeOut(name);
  console.log(`Without ${name} (${FIXES[name].fix})\n  ${text}\n`);
  if (!isNoticed) process.exitCode = 1;
}

async function takeOut(name: string) {
  const { rule, seed: first } = FIXES[name];
  const simulateWithout = await loadWithout(name);
  for (let seed = first; seed < first + tries; seed += 1) {
    const run = await simulateWithout(seed);
    const violations = run.violations.filter((violation) => violation.rule === rule);
    if (violations.length === 0) continue;
    const withFix = verdictOf(await simulate(seed));
    if (withFix.length > 0) return { isNoticed: false, text: `It is red with the fix too. ${withFix[0]}` };
    const [verdict] = verdictOf({ ...run, violations });
    const update = seed === first ? '' : `\n  Set its seed to ${seed} in test/simulation/fixes.ts.`;
    return {
      isNoticed: true,
      text: `${verdict}\n  It passes with the fix. ${replayCommand(seed)} --without ${name}${update}`,
    };
  }
  return { isNoticed: false, text: `None of ${tries} seeds from ${first} breaks "${rule}".` };
}
