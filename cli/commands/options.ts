/** Arguments and options that several commands share. */
import { Argument, InvalidArgumentError, Option, type Command } from 'commander';
import * as z from 'zod';
import { SlipwayError } from '../../shared/model/errors.ts';
import { nameSchema } from '../../shared/model/fields.ts';
import { flagsOf, flagsToQuery, type KindFlag } from '../../shared/model/flags.ts';
import { withSchemas, type LoadedKind } from '../../shared/model/kind.ts';
import type { Manifest } from '../../shared/model/manifest.ts';
import type { QueryOf } from '../../shared/model/routes.ts';
import type { Flags } from '../../shared/model/services.ts';
import { check, suggest } from '../../shared/model/validation.ts';
import { Api } from '../api/client.ts';
import { endpointFromEnvironment } from '../api/endpoint.ts';
import type { ApplyFlags } from '../flows/planning.ts';
import { KINDS } from '../kinds.ts';

/** A commander parser that checks a value against a schema. */
export function meeting<Value>(schema: z.ZodType<Value>): (input: unknown) => Value {
  return (input) => {
    const checked = check(schema, input);
    if (checked.valid) return checked.value;
    throw new InvalidArgumentError(`It ${checked.violations.map(({ message }) => message).join(', and ')}.`);
  };
}

export function numberMeeting(schema: z.ZodType<number>): (text: string) => number {
  const digits = z.string().regex(/^-?\d*\.?\d+$/, 'must be a number');
  return (text) => meeting(schema)(Number(meeting(digits)(text)));
}

export function nameArgument(
  description: string = "the cluster's name",
  syntax: string = '<name>',
): Argument {
  return new Argument(syntax, description).argParser(meeting(nameSchema));
}

export function manifestsOption(): Option {
  return new Option(
    '-f, --file <path>',
    'a YAML or JSON file, a folder of them, or - for standard input; repeatable',
  ).argParser((path: string, earlier: string[] | undefined) => [...(earlier ?? []), path]);
}

/**
 * Reads the manifests that `manifestsOption` names, and uploads the local files that they refer to. The reader
 * imports YAML and every kind's schema, so it loads on demand.
 */
export async function manifestsAt(paths: readonly string[]): Promise<Manifest[]> {
  const { loadManifests } = await import('../flows/uploading.ts');
  return loadManifests(new Api(endpointFromEnvironment()), paths);
}

/** The kind of this name, with its schemas loaded. */
export async function kindCalled(name: string): Promise<LoadedKind> {
  const kind = KINDS.find((each) => each.name === name);
  if (kind) return withSchemas(kind);
  const names = KINDS.map((each) => each.name);
  throw new SlipwayError('invalid', `There is no kind named "${name}"; ${suggest(name, names)}`);
}

export function replaceOption(): Option {
  return new Option('--replace', 'allow changes that destroy and recreate');
}

export function retryOption(): Option {
  return new Option('--retry', 'allow an upgrade that was rolled back, or left needing attention');
}

export function nowOption(): Option {
  return new Option('--now', 'do not wait for the maintenance window; this is recorded');
}

/** An option for each flag that a kind declares. */
export function kindOptions(): Option[] {
  return [...flagsOf(KINDS).values()].map(optionFor);
}

function optionFor({ option, value, summary }: KindFlag): Option {
  return new Option(`--${option} <${value}>`, `${summary}; repeatable`).argParser(
    (text: string, earlier: string[] | undefined) => [
      ...(earlier ?? []),
      meeting(z.string().trim().min(1))(text),
    ],
  );
}

export function addOptions(command: Command, options: readonly Option[]): Command {
  for (const option of options) command.addOption(option);
  return command;
}

export function restoreBackupOption(): Option {
  return new Option(
    '--restore-backup',
    'allow restoring the backup from before the upgrade, losing later writes',
  );
}

/** The options above, as commander gives them. */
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

export function noWaitOption(): Option {
  return new Option('--no-wait', 'return as soon as the operation has started');
}
