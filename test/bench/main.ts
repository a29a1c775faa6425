/** `npm run bench [-- NAME…]` prints each figure beside its target, and exits 1 if one is missed. */
import { availableParallelism, cpus } from 'node:os';
import { setup as buildIfStale } from '../support/build.ts';
import type { Figure } from './figures.ts';

const STANDALONE = [
  'polling',
  'cost',
  'calls',
  'load',
  'scale',
  'reads',
  'folder',
  'audit',
  'startup',
  'refusal',
  'k0s',
  'helm',
  'readiness',
];
const BENCHMARKS = [...STANDALONE, 'baseline', 'k0sctl'];
const byDefault = process.env.SLIPWAY_BASELINE ? [...STANDALONE, 'baseline'] : STANDALONE;

await buildIfStale();
console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0].model}\n`);
for (const name of process.argv.length > 2 ? process.argv.slice(2) : byDefault) {
  if (!BENCHMARKS.includes(name)) throw new Error(`The benchmarks are ${BENCHMARKS.join(', ')}.`);
  const figures: Figure[] = await (await import(`./${name}.ts`))[name]();
  for (const { measure, value, unit, target } of figures) {
    const isMissed = target !== undefined && value > target;
    const verdict = target === undefined ? '' : `  ${isMissed ? 'MISSES' : 'meets'} ≤ ${target}`;
    console.log(`${measure.padEnd(66)} ${`${Number(value.toPrecision(3))} ${unit}`.padEnd(10)}${verdict}`);
    if (isMissed) process.exitCode = 1;
  }
}
