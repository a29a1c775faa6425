/** Ten times the creates may take little more than ten times as long. */
import { createAtOnce } from './creates.ts';
import type { Figure } from './figures.ts';

export async function scale(): Promise<Figure[]> {
  const thousand = await createAtOnce(1000);
  const { seconds, megabytes, lost, read } = await createAtOnce(10_000);
  return [
    { measure: '10,000 creates at once: time', value: seconds, unit: 's' },
    {
      measure: '10,000 creates at once: against 1,000',
      value: seconds / thousand.seconds,
      unit: '×',
      target: 11,
    },
    { measure: '10,000 creates at once: peak memory', value: megabytes, unit: 'MB', target: 1024 },
    { measure: '10,000 creates at once: lost', value: lost, unit: '', target: 0 },
    { measure: '10,000 creates at once: GET p99 meanwhile', value: read, unit: 'ms' },
  ];
}
