/** Durations as Go reads them, and so as Terraform's providers and k0s do: `1m30s`, `1.5h`, `500ms`. */

const UNITS: Record<string, number> = { h: 3600, m: 60, s: 1, ms: 1e-3, us: 1e-6, µs: 1e-6, ns: 1e-9 };

/** Returns undefined for text that is not a duration. */
export function goSeconds(text: string): number | undefined {
  const terms = [...text.matchAll(/(\d*\.?\d+)(h|ms|m|s|us|µs|ns)/gy)];
  if (text === '' || terms.map(([term]) => term).join('') !== text) return undefined;
  return terms.reduce((sum, [, count, unit = '']) => sum + Number(count) * (UNITS[unit] ?? 0), 0);
}

/** As a manifest takes it, rounded up to a whole second. Returns undefined unless it is a duration above zero. */
export function durationFromGo(text: string): string | undefined {
  const seconds = goSeconds(text);
  if (!seconds) return undefined;
  // In floating point, 1.1 hours are a little over 3960 seconds.
  return /^(\d+[hms])+$/.test(text) ? text : `${Math.ceil(Number(seconds.toPrecision(12)))}s`;
}
