import type { Command } from 'commander';
import * as z from 'zod';
import { SlipwayError } from '../shared/model/errors.ts';
import { Api } from './api/client.ts';
import { endpointFromEnvironment } from './api/endpoint.ts';
import { Interrupted, type ExitCode } from './exit.ts';
import { printableJson, scrub } from './render/text.ts';
import { hasTerminal, printResult } from './terminal.ts';

const globalOptionsSchema = z.object({ output: z.enum(['text', 'json']), yes: z.boolean().default(false) });

/** What every command is given: the API, and the options that all commands share. */
export class Context {
  readonly api: Api = new Api(endpointFromEnvironment());
  readonly wantsJson: boolean;
  readonly #assumesYes: boolean;

  constructor({ output, yes }: z.infer<typeof globalOptionsSchema>) {
    this.wantsJson = output === 'json';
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

/** Makes a commander action of a function that takes a context and may return an exit code. */
export function action<Args extends unknown[]>(
  run: (context: Context, ...args: Args) => Promise<ExitCode | void>,
): (this: Command, ...args: Args) => Promise<void> {
  return async function (...args) {
    const context = new Context(globalOptionsSchema.parse(this.optsWithGlobals()));
    const code = await run(context, ...args);
    if (typeof code === 'number') process.exitCode = code;
  };
}
