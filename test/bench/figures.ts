export interface Figure {
  measure: string;
  value: number;
  unit: string;
  /** The most that it may be. A figure without one is a baseline. */
  target?: number;
}

export function percentile(samples: number[], share: number) {
  return samples.toSorted((left, right) => left - right)[Math.ceil(samples.length * share) - 1];
}

export function mean(samples: number[]) {
  return samples.reduce((sum, sample) => sum + sample, 0) / samples.length;
}

export async function millisecondsOf(work: () => unknown) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}
