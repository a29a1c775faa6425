import { addUserKinds } from './kinds.ts';
import { buildProgram } from './program.ts';
import { run } from './shell.ts';

// The kinds come first, because they add flags and commands.
await run(() => addUserKinds().then(buildProgram));
