/** The operation flags that a kind adds to Slipway's own, and how all flags are encoded in a query string. */
import * as z from 'zod';
import type { Kinds } from './kind.ts';
import type { QueryOf } from './routes.ts';
import type { Flags } from './services.ts';

/**
 * An option of `plan`, `apply`, `delete`, `retry`, `rollback` and `restore` that takes a list of values. One
 * declared as `drainPools` is stored as `flags.drainPools`, and sent to the API as `drain_pools=a,b`.
 */
export interface KindFlag {
  /** The CLI's option, without its dashes. It is given once for each value. */
  readonly option: string;
  /** What the help calls a value. */
  readonly value: string;
  /** What a value is, for the help: "a pool to drain first". */
  readonly summary: string;
  /** Follows "Do you want to delete edge," in a confirmation: "draining a and b first". */
  describe(values: readonly string[]): string;
}

export function flagValues(flags: Flags, name: string): string[] {
  return kindFlagsIn(flags).find(([given]) => given === name)?.[1] ?? [];
}

/** The kinds' flags that were given. Beside `waive`, they are the only ones that hold lists. */
export function kindFlagsIn({ waive: _waive, ...flags }: Flags): [name: string, values: string[]][] {
  return Object.entries(flags).filter((entry): entry is [string, string[]] => Array.isArray(entry[1]));
}

/** The flags that these kinds declare, by name. Kinds may share one. */
export function flagsOf(kinds: Kinds): Map<string, KindFlag> {
  return new Map(kinds.flatMap((kind) => Object.entries(kind.flags ?? {})));
}

export function flagParameters(kinds: Kinds): Record<string, z.ZodOptional<z.ZodString>> {
  const list = z.string().min(1).max(4000).optional();
  return Object.fromEntries(
    [...flagsOf(kinds)].map(([name, { summary }]) => [
      parameterOf(name),
      list.describe(`Values separated by commas, each ${summary}.`),
    ]),
  );
}

/** The same parameters as an action has them: in JSON, each is a list. */
export function flagListParameters(kinds: Kinds): Record<string, z.ZodType> {
  const list = z.array(z.string().trim().min(1).max(200)).min(1).max(500).optional();
  return Object.fromEntries([...flagsOf(kinds).keys()].map((name) => [parameterOf(name), list]));
}

type FlagsQuery = Readonly<
  Pick<QueryOf<'retry'> & QueryOf<'rollback'>, 'now' | 'supersede' | 'restore_backup' | 'waive'>
>;

export function flagsToQuery(flags: Flags): FlagsQuery {
  const lists = kindFlagsIn(flags).map(([name, values]) => [parameterOf(name), values.join(',')] as const);
  return {
    now: flags.now,
    supersede: flags.supersede,
    ...Object.fromEntries(lists),
    restore_backup: flags.restoreBackup,
    waive: flags.waive,
  };
}

/** Returns undefined if the query, or the action, sets no flag. */
export function flagsFromQuery(kinds: Kinds, query: FlagsQuery & object): Flags | undefined {
  const parameters = new Map<string, unknown>(Object.entries(query));
  const lists = [...flagsOf(kinds).keys()].flatMap((name) => {
    const given = parameters.get(parameterOf(name));
    const values = typeof given === 'string' ? given.split(',').map((value) => value.trim()) : given;
    return values === undefined ? [] : [[name, values] as const];
  });
  const { restore_backup: restoreBackup, now, supersede, waive } = query;
  if (lists.length === 0 && !restoreBackup && !now && !supersede && !waive) return undefined;
  return { ...Object.fromEntries(lists), restoreBackup, now, supersede, waive };
}

function parameterOf(flag: string): string {
  return flag.replaceAll(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
}
