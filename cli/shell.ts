/** The options that all commands share, and how a run ends. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command, CommanderError, Option } from 'commander';
import * as z from 'zod';
import { PATHS } from '../infra/paths.ts';
import { isErrorNamed } from '../shared/model/errors.ts';
import { EXIT, exitCodeOfError } from './exit.ts';
import { printable } from './render/text.ts';
import { printError } from './terminal.ts';

const STREAMS = [process.stdout, process.stderr];

export function emptyProgram(): Command {
  return new Command('slipway')
    .description('Create, change, upgrade and delete clusters as durable workflows.')
    .version(packageVersion(), '-V, --version', 'print the version')
    .addOption(
      new Option('-o, --output <format>', 'how to print results').choices(['text', 'json']).default('text'),
    )
    .option('-y, --yes', 'go ahead without asking')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text, write) => write(printable(text)) })
    .showHelpAfterError('Add --help to see how it is used.')
    .exitOverride();
}

/** Runs the process's command line, and ends the process. */
export async function run(prepare: () => Promise<Command>): Promise<never> {
  for (const stream of STREAMS) {
    stream.on('error', (error) => {
      // A reader such as `head` closed the pipe. Carry on, so that an apply is not left half started.
      if (!isErrorNamed(error, 'EPIPE')) throw error;
    });
  }

  process.on('uncaughtException', (error) => {
    fail(error);
    process.exit();
  });

  await prepare()
    .then((program) => program.parseAsync())
    .catch(fail);
  return leave();
}

function fail(error: unknown): void {
  if (error instanceof CommanderError) {
    // Commander has already printed the help, the version or the mistake.
    process.exitCode = error.exitCode === 0 ? EXIT.success : EXIT.badInput;
    return;
  }
  printError(error);
  process.exitCode = exitCodeOfError(error);
}

/** Exits once the output is flushed, without waiting for requests that are still in flight. */
async function leave(): Promise<never> {
  await Promise.all(STREAMS.map((stream) => new Promise((resolve) => stream.write('', resolve))));
  process.exit();
}

function packageVersion(): string {
  const text = readFileSync(join(PATHS.root, 'package.json'), 'utf8');
  return z.object({ version: z.string() }).parse(JSON.parse(text)).version;
}
