/** Arguments and options that several commands share. */
import { Argument, InvalidArgumentError, Option } from 'commander';
import * as z from 'zod';
import { nameSchema } from '../../shared/model/fields.ts';
import type { Manifest } from '../../shared/model/manifest.ts';
import { check } from '../../shared/model/validation.ts';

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

/** What `manifestsOption` names. The reader brings YAML and every kind's schema, so it loads on demand. */
export async function manifestsAt(paths: readonly string[]): Promise<Manifest[]> {
  const { readManifests } = await import('../documents/manifests.ts');
  return readManifests(paths);
}

export function replaceOption(): Option {
  return new Option('--replace', 'allow changes that destroy and recreate');
}

export function retryOption(): Option {
  return new Option('--retry', 'allow an upgrade that was rolled back before');
}

export function noWaitOption(): Option {
  return new Option('--no-wait', 'return as soon as the operation has started');
}
