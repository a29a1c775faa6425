/** Arguments and options that several commands share. Commander's modifiers change an option, so use none on a constant. */
import { Argument, InvalidArgumentError, Option } from 'commander';
import * as z from 'zod';
import { SlipwayError } from '../../shared/model/errors.ts';
import { nameSchema } from '../../shared/model/fields.ts';
import { flagsOf, flagsToQuery, type KindFlag } from '../../shared/model/flags.ts';
import { withSchemas, type LoadedKind } from '../../shared/model/kind.ts';
import type { Manifest } from '../../shared/model/manifest.ts';
import type { QueryOf } from '../../shared/model/routes.ts';
import type { Flags } from '../../shared/model/services.ts';
import { check, suggest } from '../../shared/model/validation.ts';
import type { Context } from '../context.ts';
import type { ApplyFlags } from '../flows/planning.ts';
import { KINDS } from '../kinds.ts';

export const CLUSTER = nameArgument("the cluster's name");
export const KIND = nameArgument('the kind of cluster', '<kind>');
export const NOW = new Option('--now', 'do not wait for the maintenance window; this is recorded');
export const RESTORE_BACKUP = new Option(
  '--restore-backup',
  'allow restoring the backup from before the upgrade, losing later writes',
);

/** A commander parser that checks a value against a schema. */
export function meeting<Value>(schema: z.ZodType<Value>): (input: unknown) => Value {
  return (input) => {
    const checked = check(schema, input);
    if (checked.valid) return checked.value;
    throw new InvalidArgumentError(`It ${checked.violations.map(({ message }) => message).join(', and ')}.`);
  };
}

/** An option whose value is checked against a schema. */
export function checkedOption(flags: string, description: string, schema: z.ZodType): Option {
  return new Option(flags, description).argParser(meeting(schema));
}

/** Its default is the schema's, if the schema has one. */
export function numberOption(flags: string, description: string, schema: z.ZodType<number>): Option {
  const digits = z.string().regex(/^-?\d*\.?\d+$/, 'must be a number');
  return new Option(flags, description)
    .argParser((text) => meeting(schema)(Number(meeting(digits)(text))))
    .default(schema.safeParse(undefined).data);
}

/** An option that collects its values in a list. */
export function repeatable(
  flags: string,
  description: string,
  read: (text: string) => string = String,
): Option {
  return new Option(flags, description).argParser((text, earlier: string[] = []) => [...earlier, read(text)]);
}

export function nameArgument(description: string, syntax: string = '<name>'): Argument {
  return new Argument(syntax, description).argParser(meeting(nameSchema));
}

export function noWaitOption(): Option {
  return new Option('--no-wait', 'return as soon as the operation has started');
}

export function manifestsOption(): Option {
  return repeatable(
    '-f, --file <path>',
    'a YAML or JSON file, a folder of them, or - for standard input; repeatable',
  );
}

/**
 * Reads the manifests that `manifestsOption` names, and uploads the local files that they refer to. The reader
 * imports YAML and every kind's schema, so it loads on demand.
 */
export async function manifestsAt({ api }: Context, paths: readonly string[]): Promise<Manifest[]> {
  const { loadManifests } = await import('../flows/uploading.ts');
  return loadManifests(api, paths);
}

/** The kind of this name, with its schemas loaded. */
export async function kindCalled(name: string): Promise<LoadedKind> {
  const kind = KINDS.find((each) => each.name === name);
  if (kind) return withSchemas(kind);
  const names = KINDS.map((each) => each.name);
  throw new SlipwayError('invalid', `There is no kind named "${name}"; ${suggest(name, names)}`);
}

/** An option for each flag that a kind declares. */
export function kindOptions(): Option[] {
  return [...flagsOf(KINDS).values()].map(optionFor);
}

function optionFor({ option, value, summary }: KindFlag): Option {
  return repeatable(`--${option} <${value}>`, `${summary}; repeatable`, meeting(z.string().trim().min(1)));
}

/** The options that override a default or a refusal, as commander gives them. */
export interface Overrides {
  readonly replace?: boolean;
  readonly retry?: boolean;
  readonly now?: boolean;
  readonly restoreBackup?: boolean;
  readonly [kindOption: string]: unknown;
}

/** The options that are stored on an operation as its flags. */
export function flagsGiven(options: Overrides): Flags {
  const lists = [...flagsOf(KINDS)].map(
    ([name, flag]) => [name, options[optionFor(flag).attributeName()]] as const,
  );
  return { now: options.now, restoreBackup: options.restoreBackup, ...Object.fromEntries(lists) };
}

/** All the options, as query parameters. A command offers only the options that its route has. */
export function queryOf(options: Overrides): ApplyFlags & QueryOf<'rollback'> {
  return { replace: options.replace, retry: options.retry, ...flagsToQuery(flagsGiven(options)) };
}
