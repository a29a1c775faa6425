/** What every rule is given, and what it returns. */
import type { Problem } from '../../model/readiness.ts';
import type { Inventory } from './inventory.ts';
import type { Sources } from './sources.ts';

/** Versions are minor versions: 34 for Kubernetes 1.34. */
export interface Scan {
  readonly sources: Sources;
  readonly inventory: Inventory;
  /** Undefined if the server did not say. */
  readonly from: number | undefined;
  /** Undefined, as `next` is, if Kubernetes stays on its version. */
  readonly to: number | undefined;
  readonly next: number | undefined;
  readonly drains: boolean;
  readonly now: number;
}

export type { Problem };

/** A rule never blocks for want of a source: with less to read, it may only warn of more. */
export type Rule = (scan: Scan) => Promise<Problem[]>;

/** How long a restart, a new node or a rollout may take before it counts as a fault. */
const GRACE_MINUTES = 10;

export function isRecent(instant: number, { now }: Scan): boolean {
  return now - instant < GRACE_MINUTES * 60_000;
}

/** A fault is a warning with `advice` once it has lasted. Until then it is a note, which gives the `excuse`. */
export function withGrace(
  since: number,
  scan: Scan,
  { excuse, advice }: { excuse: string; advice: string },
): Pick<Problem, 'severity' | 'advice'> {
  if (!isRecent(since, scan)) return { severity: 'warn', advice };
  return {
    severity: 'note',
    advice: `This began under ${GRACE_MINUTES} minutes ago, so ${excuse}. Scan again later.`,
  };
}

/** `shop/web`, or `web` for an object in no namespace. */
export function qualified({ namespace, name }: { namespace: string; name: string }): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** `a, b, c and 4 more`. */
export function someOf(names: readonly string[], shown: number = 3): string {
  const listed = names.slice(0, shown).join(', ');
  return names.length > shown ? `${listed} and ${names.length - shown} more` : listed;
}

/** By code unit, so that the order is the same on every machine. */
export function compareText(left: string, right: string): number {
  return left < right ? -1 : Number(left > right);
}

export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): Map<string, [T, ...T[]]> {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) addTo(groups, keyOf(item), item);
  return groups;
}

export function addTo<T>(groups: Map<string, [T, ...T[]]>, key: string, item: T): void {
  const group = groups.get(key);
  if (group) group.push(item);
  else groups.set(key, [item]);
}
