import { CommanderError } from 'commander';
import { isErrorNamed } from '../shared/model/errors.ts';
import { EXIT, exitCodeOfError } from './exit.ts';
import { buildProgram } from './program.ts';
import { printError } from './terminal.ts';

const STREAMS = [process.stdout, process.stderr];

function fail(error: unknown): void {
  if (error instanceof CommanderError) {
    // Commander has already printed the help, the version or the mistake.
    process.exitCode = error.exitCode === 0 ? EXIT.success : EXIT.badInput;
    return;
  }
  printError(error);
  process.exitCode = exitCodeOfError(error);
}

/** Leaves once the output is written, without waiting for requests that nobody wants any more. */
async function leave(): Promise<never> {
  await Promise.all(STREAMS.map((stream) => new Promise((resolve) => stream.write('', resolve))));
  process.exit();
}

for (const stream of STREAMS) {
  stream.on('error', (error) => {
    // A reader such as `head` has seen enough. That is no reason to leave an apply half started.
    if (!isErrorNamed(error, 'EPIPE')) throw error;
  });
}

process.on('uncaughtException', (error) => {
  fail(error);
  process.exit();
});

await buildProgram().parseAsync().catch(fail);
await leave();
