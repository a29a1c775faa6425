/** Tells the user what did not carry over. */
import { SlipwayError } from '../../shared/model/errors.ts';
import { count, paint, printable } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import type { Conversion } from './conversion.ts';

const MOST_PROBLEMS_SHOWN = 200;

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
  const lines = problems.slice(0, MOST_PROBLEMS_SHOWN);
  if (problems.length > lines.length) lines.push(`and ${problems.length - lines.length} more`);
  if (source.format === 'configuration')
    lines.push(
      'State holds every value, so it is the better source: `terraform show -json | slipway convert -`.',
    );
  const heading = `${count(problems.length, 'setting')} could not be converted, so ${consequence}:`;
  throw new SlipwayError('invalid', [heading, ...lines].join('\n'));
}
