/** Arguments and options that several commands share. */
import { Argument, InvalidArgumentError, Option } from 'commander';
import * as z from 'zod';
import { SlipwayError } from '../../shared/model/errors.ts';
import { nameSchema } from '../../shared/model/fields.ts';
import { withSchemas, type LoadedKind } from '../../shared/model/kind.ts';
import type { Manifest } from '../../shared/model/manifest.ts';
import type { QueryOf } from '../../shared/model/routes.ts';
import { check, suggest } from '../../shared/model/validation.ts';
import { Api } from '../api/client.ts';
import { endpointFromEnvironment } from '../api/endpoint.ts';
import type { ApplyFlags } from '../flows/planning.ts';

/** A commander parser that holds a value to a schema. */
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
 * What `manifestsOption` names, once the service has the local files that it refers to. The reader brings
 * YAML and every kind's schema, so it loads on demand.
 */
export async function manifestsAt(paths: readonly string[]): Promise<Manifest[]> {
  const { loadManifests } = await import('../flows/uploading.ts');
  return loadManifests(new Api(endpointFromEnvironment()), paths);
}

/** The kind of this name. Every kind's schema comes with it, so they load on demand. */
export async function kindCalled(name: string): Promise<LoadedKind> {
  const { KINDS } = await import('../kinds.ts');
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

export function skipHostOption(): Option {
  return new Option('--skip-host <host>', 'a dead host, to remove without reaching it; repeatable').argParser(
    (host: string, earlier: string[] | undefined) => [
      ...(earlier ?? []),
      meeting(z.string().trim().min(1))(host),
    ],
  );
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
  readonly skipHost?: string[];
  readonly restoreBackup?: boolean;
}

/** The same, as the API takes them. A command offers only the options that its route has. */
export function queryOf({
  replace,
  retry,
  now,
  skipHost,
  restoreBackup,
}: Overrides): ApplyFlags & QueryOf<'rollback'> {
  return { replace, retry, now, skip_hosts: skipHost?.join(','), restore_backup: restoreBackup };
}

export function noWaitOption(): Option {
  return new Option('--no-wait', 'return as soon as the operation has started');
}
