/** Arguments and options that several commands share. One that a command modifies is made by a function. */
import { Argument, InvalidArgumentError, Option } from 'commander';
import * as z from 'zod';
import { attributionShape } from '../../shared/model/attribution.ts';
import { nameSchema } from '../../shared/model/fields.ts';
import { rolloutRequestSchema } from '../../shared/model/rollout.ts';
import { check } from '../../shared/model/validation.ts';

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

/** An option whose value, after `read`, must meet a schema. Its default is the schema's. */
export function checkedOption(
  flags: string,
  description: string,
  schema: z.ZodType,
  read: (text: string) => unknown = String,
): Option {
  const fallback = schema.safeParse(undefined).data;
  return new Option(flags, description).argParser((text) => meeting(schema)(read(text))).default(fallback);
}

export function numberOption(flags: string, description: string, schema: z.ZodType<number>): Option {
  const digits = z.string().regex(/^-?\d*\.?\d+$/, 'must be a number');
  return checkedOption(flags, description, schema, (text) => Number(meeting(digits)(text)));
}

/** An option that collects its values in a list. */
export function repeatable(
  flags: string,
  description: string,
  read: (text: string) => string = String,
): Option {
  const collect = (text: string, earlier: string[] = []): string[] => [...earlier, read(text)];
  return new Option(flags, description).argParser(collect);
}

export function nameArgument(description: string, syntax: string = '<name>'): Argument {
  return new Argument(syntax, description).argParser(meeting(nameSchema));
}

/** Repeats are joined into one selector, so that all of them must hold. */
export function selectorOption(description: string): Option {
  const checked = meeting(rolloutRequestSchema.shape.selector.unwrap());
  return new Option(
    '--selector <selector>',
    `${description}, such as env=prod,tier!=db; repeats must all hold`,
  ).argParser((text, earlier: string | undefined) =>
    checked(earlier === undefined ? text : `${earlier},${text}`),
  );
}

export function attributionOptions(): Option[] {
  return [
    checkedOption('--message <text>', 'why; it is kept in the history', attributionShape.message),
    onBehalfOfOption(),
  ];
}

export function onBehalfOfOption(): Option {
  const description = 'the person behind this request, who then cannot approve it';
  return checkedOption('--on-behalf-of <person>', description, attributionShape.on_behalf_of);
}

export function noWaitOption(): Option {
  return new Option('--no-wait', 'return as soon as the operation has started');
}
