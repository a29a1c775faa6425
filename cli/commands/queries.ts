/** A command for each query that a kind declares, with arguments and options made from its input's schema. */
import { Option, type Command } from 'commander';
import type * as z from 'zod';
import { queriesOf, queryRoute, type QueryInterface } from '../../shared/model/kind-routes.ts';
import { action, type Context } from '../context.ts';
import { KINDS } from '../kinds.ts';
import { markOf } from '../render/status.ts';
import { facts, indent, paint, printable, printableJson, scrub } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import { meeting, nameArgument } from './options.ts';

type Parameters = Record<string, string | undefined>;

export function addQueries(program: Command): void {
  for (const [name, query] of queriesOf(KINDS)) {
    const command = program
      .command(name)
      .description(query.command?.description ?? query.summary)
      .addArgument(nameArgument());
    const readers = Object.entries<z.ZodType>(query.input.shape).map(
      ([parameter, schema]) => [parameter, addParameter(command, parameter, schema)] as const,
    );
    const given = (): Parameters => Object.fromEntries(readers.map(([key, read]) => [key, read()]));
    command.action(action((context, cluster: string) => run(context, name, query, cluster, given())));
  }
}

/** Returns a function that reads the parameter's text once the command line has been parsed. */
function addParameter(command: Command, parameter: string, schema: z.ZodType): () => string | undefined {
  const name = parameter.replaceAll('_', '-');
  const checked = (text: string): string => {
    meeting(schema)(text);
    return text;
  };
  if (schema.safeParse(undefined).success) {
    const option = new Option(`--${name} <${name}>`, schema.description).argParser(checked);
    command.addOption(option);
    return () => command.getOptionValue(option.attributeName()) as string | undefined;
  }
  const position = command.registeredArguments.length;
  command.argument(`<${name}>`, schema.description ?? '', checked);
  return () => command.processedArgs[position] as string;
}

async function run(
  context: Context,
  name: string,
  query: QueryInterface,
  cluster: string,
  given: Parameters,
): Promise<void> {
  const send = (parameters: Parameters): Promise<unknown> =>
    context.api.call(queryRoute(name, query), { name: cluster, query: parameters });
  if (!query.command) return context.print(await send(given), printableJson);

  const { output, message } = await query.command.run(
    {
      cluster,
      query: send,
      show: (heading, values) =>
        printProgress(`${paint('bold', printable(heading))}\n${indent(facts(scrub(values)))}\n`),
      isInteractive: context.asks,
      confirm: (proposal) => context.confirm(printable(proposal)),
    },
    query.input.parse(given),
  );
  context.print(output, () => `${markOf('done')} ${printable(message)}`);
}
