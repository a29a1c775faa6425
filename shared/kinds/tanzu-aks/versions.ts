/** A version in a spec may leave out its patch, and then stands for any. */

export const VERSION = /^\d{1,3}\.\d{1,3}(\.\d{1,4})?$/;

export function satisfies(running: string, wanted: string): boolean {
  return compareVersions(running, wanted) === 0;
}

/** Negative when `running` is behind `wanted`, and positive when it is ahead. */
export function compareVersions(running: string, wanted: string): number {
  const parts = partsOf(running);
  const gaps = partsOf(wanted).map((part, index) => (parts[index] ?? 0) - part);
  return gaps.find((gap) => gap !== 0) ?? 0;
}

export function nextMinor(version: string): string {
  const [major = 0, minor = 0] = partsOf(version);
  return `${major}.${minor + 1}`;
}

function partsOf(version: string): number[] {
  return (version.match(/\d+/g) ?? []).slice(0, 3).map(Number);
}
