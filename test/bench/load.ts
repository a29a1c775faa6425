/** A thousand creates at once. */
import { createAtOnce } from './creates.ts';
import type { Figure } from './figures.ts';

export async function load(): Promise<Figure[]> {
  const hundred = await createAtOnce(100);
  const thousand = await createAtOnce(1000);
  return [
    { measure: '1,000 creates at once: time', value: thousand.seconds, unit: 's', target: 60 },
    { measure: '1,000 creates at once: peak memory', value: thousand.megabytes, unit: 'MB', target: 450 },
    { measure: '1,000 creates at once: lost', value: thousand.lost, unit: '', target: 0 },
    {
      measure: '1,000 creates at once: against 100',
      value: thousand.seconds / hundred.seconds,
      unit: '×',
      target: 7,
    },
    { measure: '1,000 creates at once: GET p99 meanwhile', value: thousand.read, unit: 'ms', target: 200 },
  ];
}
