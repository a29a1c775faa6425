/**
 * A thousand creates here and in the built checkout that SLIPWAY_BASELINE names. The target is set against e7365cb.
 * Runs alternate, so that a change in the machine's speed affects both, and the median of each counts.
 */
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createAtOnce } from './creates.ts';
import { percentile, type Figure } from './figures.ts';
import { commandIn } from './service.ts';

const RUNS = 3;

async function secondsOf(command?: string) {
  const { seconds, lost } = await createAtOnce(1000, command);
  if (lost > 0) throw new Error(`${lost} creates did not succeed, so the times cannot be compared.`);
  return seconds;
}

export async function baseline(): Promise<Figure[]> {
  const checkout = process.env.SLIPWAY_BASELINE;
  if (!checkout || !existsSync(join(checkout, 'dist')))
    throw new Error('Set SLIPWAY_BASELINE to another checkout, in which `npm ci` has been run.');
  const [theirRuns, ourRuns]: number[][] = [[], []];
  for (let run = 0; run < RUNS; run += 1) {
    theirRuns.push(await secondsOf(commandIn(resolve(checkout))));
    ourRuns.push(await secondsOf());
  }
  const [theirs, ours] = [percentile(theirRuns, 0.5), percentile(ourRuns, 0.5)];
  return [
    { measure: '1,000 creates at once: the baseline', value: theirs, unit: 's' },
    { measure: '1,000 creates at once: this checkout', value: ours, unit: 's' },
    { measure: '1,000 creates at once: against the baseline', value: ours / theirs, unit: '×', target: 0.7 },
  ];
}
