/**
 * A second entry point, for the commands that scripts call in a loop. Most of their time is start-up, so they
 * are also built as one small script with V8's compiled code beside it. The launcher chooses it by their names.
 */
import { addGet } from './commands/get.ts';
import { addHistory } from './commands/history.ts';
import { addWait } from './commands/wait.ts';
import { emptyProgram, run } from './shell.ts';

/** False when the build loads this, only to have it compiled. */
declare const isLaunched: boolean;

const program = emptyProgram();
for (const add of [addGet, addHistory, addWait]) add(program);
if (isLaunched) void run(program);
