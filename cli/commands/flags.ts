/** The options that override a window or a refusal, and how they are sent. */
import { Option } from 'commander';
import * as z from 'zod';
import { flagsOf, flagsToQuery, type KindFlag } from '../../shared/model/flags.ts';
import type { QueryOf } from '../../shared/model/routes.ts';
import { waiversSchema, type Flags } from '../../shared/model/services.ts';
import type { ApplyFlags } from '../flows/planning.ts';
import { KINDS } from '../kinds.ts';
import { meeting, repeatable } from './options.ts';

export const NOW = new Option('--now', 'do not wait for the maintenance window; this is recorded');
export const SUPERSEDE = new Option(
  '--supersede',
  'withdraw a different change that is waiting, and take its place',
);
export const RESTORE_BACKUP = new Option(
  '--restore-backup',
  'allow restoring the backup from before the upgrade, losing later writes',
);

export function waiveOption(): Option {
  const description =
    'a check or a readiness finding that may not stop the upgrade; this is recorded; repeatable';
  return repeatable('--waive <name>', description, meeting(waiversSchema.element));
}

/** The overrides as commander gives them. */
export interface Overrides extends ApplyFlags {
  readonly restoreBackup?: boolean;
  readonly [kindOption: string]: unknown;
}

/** An option for each flag that a kind declares. */
export function kindOptions(): Option[] {
  return [...flagsOf(KINDS).values()].map(optionFor);
}

function optionFor({ option, value, summary }: KindFlag): Option {
  return repeatable(`--${option} <${value}>`, `${summary}; repeatable`, meeting(z.string().trim().min(1)));
}

/** The options that are stored on an operation as its flags. */
export function flagsGiven(options: Overrides): Flags {
  const lists = [...flagsOf(KINDS)].map(
    ([name, flag]) => [name, options[optionFor(flag).attributeName()]] as const,
  );
  return {
    now: options.now,
    supersede: options.supersede,
    restoreBackup: options.restoreBackup,
    waive: options.waive,
    ...Object.fromEntries(lists),
  };
}

/** All the options, as query parameters. A command offers only the options that its route has. */
export function queryOf(options: Overrides): ApplyFlags & QueryOf<'rollback'> {
  return { replace: options.replace, retry: options.retry, ...flagsToQuery(flagsGiven(options)) };
}
