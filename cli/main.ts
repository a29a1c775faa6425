import { buildProgram } from './program.ts';
import { run } from './shell.ts';

await run(buildProgram());
