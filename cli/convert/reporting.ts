/** Tells the user what did not carry over. */
import { listing } from '../documents/read.ts';
import { count, paint, printable } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import type { Conversion } from './conversion.ts';

const PREFER_STATE =
  'State holds every value, so it is the better source: `terraform show -json | slipway convert -`.';

export function printWarning(message: string): void {
  printProgress(`${paint('yellow', 'warning:')} ${printable(message)}`);
}

export function printWarnings({ source, clusters }: Conversion): void {
  for (const warning of [...source.warnings, ...clusters.flatMap(({ warnings }) => warnings)])
    printWarning(warning);
}

/** `consequence` says what the problems have led to. */
export function assertComplete({ source, clusters }: Conversion, consequence: string): void {
  const problems = clusters.flatMap((cluster) => cluster.problems);
  if (problems.length === 0) return;
  const heading = `${count(problems.length, 'setting')} could not be converted, so ${consequence}:`;
  throw listing(heading, problems, ...(source.format === 'configuration' ? [PREFER_STATE] : []));
}
