import type { Flags } from './services.ts';

/** What a retry keeps. Overriding the window or a check is a decision about one moment, and is not inherited. */
export function inheritedFlags(flags: Flags | undefined): Flags {
  return { ...flags, now: undefined, supersede: undefined, waive: undefined };
}
