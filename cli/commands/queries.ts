/** A command for each query that a kind declares, with arguments and options made from its input's schema. */
import { Argument, Option, type Command } from 'commander';
import type * as z from 'zod';
import { queriesOf, queryRoute, type QueryInterface } from '../../shared/model/kind-routes.ts';
import type { CommandDefinition, Commands } from '../context.ts';
import { KINDS } from '../kinds.ts';
import { markOf } from '../render/status.ts';
import { facts, indent, paint, printable, printableJson, scrub } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import { CLUSTER, meeting } from './options.ts';

export function queryCommands(): Commands {
  return Object.fromEntries([...queriesOf(KINDS)].map(([name, query]) => [name, commandFor(name, query)]));
}

function commandFor(name: string, query: QueryInterface): CommandDefinition {
  const parameters = Object.entries<z.ZodType>(query.input.shape).map(
    ([key, schema]) => [key, parameterFor(key, schema)] as const,
  );
  return {
    description: query.command?.description ?? query.summary,
    takes: () => [CLUSTER, ...parameters.map(([, parameter]) => parameter)],
    async run(context, cluster: string) {
      const given = Object.fromEntries(parameters.map(([key, each]) => [key, textOf(context.command, each)]));
      const send = (texts: typeof given): Promise<unknown> =>
        context.api.call(queryRoute(name, query), { name: cluster, query: texts });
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
    },
  };
}

function parameterFor(key: string, schema: z.ZodType): Argument | Option {
  const name = key.replaceAll('_', '-');
  const checked = (text: string): string => {
    meeting(schema)(text);
    return text;
  };
  return schema.safeParse(undefined).success
    ? new Option(`--${name} <${name}>`, schema.description).argParser(checked)
    : new Argument(`<${name}>`, schema.description).argParser(checked);
}

function textOf(command: Command, parameter: Argument | Option): string | undefined {
  return parameter instanceof Option
    ? (command.getOptionValue(parameter.attributeName()) as string | undefined)
    : (command.processedArgs[command.registeredArguments.indexOf(parameter)] as string);
}
