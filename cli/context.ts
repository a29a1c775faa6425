import type { Argument, Command, Option } from 'commander';
import * as z from 'zod';
import type { Attribution } from '../shared/model/attribution.ts';
import { SlipwayError } from '../shared/model/errors.ts';
import { Api } from './api/client.ts';
import { endpointFromEnvironment } from './api/endpoint.ts';
import { Interrupted, type ExitCode } from './exit.ts';
import { printable, printableJson, scrub } from './render/text.ts';
import { hasTerminal, printProgress, printResult } from './terminal.ts';

export const OUTPUT_FORMATS = ['text', 'json', 'markdown', 'csv'] as const;

const globalOptionsSchema = z.object({
  output: z.enum(OUTPUT_FORMATS),
  yes: z.boolean().default(false),
});

export type OutputFormat = (typeof OUTPUT_FORMATS)[number];

export interface CommandDefinition {
  readonly description: string;
  /** Its arguments and options. A function, because the user's kinds add flags after this module has loaded. */
  readonly takes?: () => (Argument | Option | Option[])[];
  /** The output formats that it has beside text and JSON. */
  readonly formats?: readonly OutputFormat[];
  /** It is recorded in the history or the audit, so it takes `--message` and `--on-behalf-of`. */
  readonly isRecorded?: boolean;
  readonly subcommands?: Commands;
  /** For anything else that commander offers. It runs after the subcommands have been added. */
  readonly configure?: (command: Command) => void;
  /** Gets the command's arguments, then its options. */
  readonly run?: (context: Context, ...args: never[]) => Promise<ExitCode | void>;
}

/** Commands by name, in the order of the help. */
export type Commands = Record<string, CommandDefinition>;

function sayOnce(): (reason: string) => void {
  const said = new Set<string>();
  return (reason) => {
    if (!said.has(reason)) printProgress(`Waiting for the service: ${printable(reason)}`);
    said.add(reason);
  };
}

/** What every command is given: the API, and the options that all commands share. */
export class Context {
  readonly api: Api;
  readonly command: Command;
  readonly output: OutputFormat;
  readonly wantsJson: boolean;
  /** False under `--no-wait`. */
  readonly waits: boolean;
  readonly #assumesYes: boolean;

  constructor(command: Command, { formats = [] }: Pick<CommandDefinition, 'formats'> = {}) {
    const { output, yes } = globalOptionsSchema.parse(command.optsWithGlobals());
    if (!['text', 'json', ...formats].includes(output))
      throw new SlipwayError(
        'invalid',
        `\`${command.name()}\` cannot print ${output}. Use -o text or -o json.`,
      );
    const { message, onBehalfOf } = command.optsWithGlobals<Attribution>();
    this.api = new Api(endpointFromEnvironment(), sayOnce(), { message, onBehalfOf });
    this.command = command;
    this.output = output;
    this.wantsJson = output === 'json';
    this.waits = command.optsWithGlobals().wait !== false;
    this.#assumesYes = yes;
  }

  /** Prints the command's result on stdout. `render` gets a copy that is safe to show on a terminal. */
  print<Result>(result: Result, render: (result: Result) => string): void {
    const text = this.wantsJson ? printableJson(result) : render(scrub(result));
    if (text !== '') printResult(text);
  }

  /** Whether `confirm` would prompt the user. */
  get asks(): boolean {
    return !this.#assumesYes && hasTerminal();
  }

  /** Returns only if the user agrees to `proposal`, such as "delete features-prod". */
  async confirm(proposal: string): Promise<void> {
    if (this.#assumesYes) return;
    if (!hasTerminal()) {
      throw new SlipwayError(
        'invalid',
        `There is no terminal to ask on, so nothing was changed. Pass --yes to ${proposal}.`,
      );
    }
    const prompts = await import('@clack/prompts');
    const answer = await prompts.confirm({
      message: `Do you want to ${proposal}?`,
      initialValue: false,
      output: process.stderr,
    });
    if (prompts.isCancel(answer)) throw new Interrupted('Nothing was changed.');
    if (!answer) throw new SlipwayError('refused', 'You said no, so nothing was changed.');
  }
}
