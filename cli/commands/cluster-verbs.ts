/** The commands that take a cluster's name, send one request and follow its operation. */
import type { Command } from 'commander';
import type { Operation } from '../../shared/model/operation.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { action, type Context } from '../context.ts';
import { EXIT, exitCodeOfOperation, type ExitCode } from '../exit.ts';
import { conclude } from '../flows/conclude.ts';
import { nameArgument, noWaitOption } from './options.ts';

interface Verb {
  /** The name of both the command and its route. */
  readonly name: 'stop' | 'start' | 'cancel' | 'retry' | 'rollback' | 'delete' | 'forget';
  readonly description: string;
  /** What the user has to agree to first, if anything. */
  readonly proposal?: (cluster: string) => string;
  readonly exitCodeOf?: (operation: Operation) => ExitCode;
}

const VERBS: readonly Verb[] = [
  { name: 'stop', description: 'Stop a cluster, keeping its data', proposal: (cluster) => `stop ${cluster}` },
  { name: 'start', description: 'Start a stopped cluster' },
  {
    name: 'cancel',
    description: 'Cancel the open operation; an upgrade is rolled back',
    exitCodeOf: exitCodeOfCancellation,
  },
  { name: 'retry', description: "Continue a cluster's newest operation, which did not succeed" },
  {
    name: 'rollback',
    description: 'Take the last upgrade back',
    proposal: (cluster) => `roll back the last upgrade of ${cluster}`,
  },
  {
    name: 'delete',
    description: 'Delete a cluster at its vendor',
    proposal: (cluster) => `delete ${cluster} at its vendor, for good`,
  },
  {
    name: 'forget',
    description: 'Let go of a cluster without touching it',
    proposal: (cluster) => `forget ${cluster}, leaving it as it is at its vendor`,
  },
];

export function addClusterVerbs(program: Command): void {
  for (const verb of VERBS) {
    program
      .command(verb.name)
      .description(verb.description)
      .addArgument(nameArgument())
      .addOption(noWaitOption())
      .action(
        action((context, name: string, options: { wait: boolean }) => run(verb, context, name, options)),
      );
  }
}

async function run(
  verb: Verb,
  context: Context,
  name: string,
  options: { wait: boolean },
): Promise<ExitCode> {
  const { proposal, exitCodeOf = exitCodeOfOperation } = verb;
  if (proposal) await context.confirm(proposal(name));
  const started = await context.api.call(ROUTES[verb.name], { name });
  return exitCodeOf(await conclude(context, started, options));
}

/** An operation that succeeded before it saw the request was not cancelled, and the exit code says so. */
function exitCodeOfCancellation({ status }: Operation): ExitCode {
  const isTooLate = status === 'succeeded' || status === 'failed' || status === 'needs-attention';
  return isTooLate ? EXIT.failure : EXIT.success;
}
