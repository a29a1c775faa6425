/** Arguments and options that several commands share. Commander's modifiers change an option, so use none on a constant. */
import { Argument, InvalidArgumentError, Option } from 'commander';
import * as z from 'zod';
import { SlipwayError } from '../../shared/model/errors.ts';
import { nameSchema } from '../../shared/model/fields.ts';
import { withSchemas, type LoadedKind } from '../../shared/model/kind.ts';
import type { Manifest } from '../../shared/model/manifest.ts';
import { check, suggest } from '../../shared/model/validation.ts';
import type { Context } from '../context.ts';
import { KINDS } from '../kinds.ts';

export const CLUSTER = nameArgument("the cluster's name");
export const KIND = nameArgument('the kind of cluster', '<kind>');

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
