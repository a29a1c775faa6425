import { CommanderError } from 'commander';
import { isErrorNamed } from '../shared/model/errors.ts';
import { EXIT, exitCodeOfError } from './exit.ts';
import { addUserKinds } from './kinds.ts';
import { buildProgram } from './program.ts';
import { printError } from './terminal.ts';

const STREAMS = [process.stdout, process.stderr];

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

// The kinds come first, because they add flags and commands.
await addUserKinds()
  .then(() => buildProgram().parseAsync())
  .catch(fail);

// Exit once the output is flushed, without waiting for requests that are still in flight.
await Promise.all(STREAMS.map((stream) => new Promise((resolve) => stream.write('', resolve))));
process.exit();

function fail(error: unknown): void {
  if (error instanceof CommanderError) {
    // Commander has already printed the help, the version or the mistake.
    process.exitCode = error.exitCode === 0 ? EXIT.success : EXIT.badInput;
    return;
  }
  printError(error);
  process.exitCode = exitCodeOfError(error);
}
