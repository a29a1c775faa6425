/** The commands that take a cluster's name, send one request and follow its operation. */
import { Option, type Command } from 'commander';
import type { Operation } from '../../shared/model/operation.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { action, type Context } from '../context.ts';
import { EXIT, exitCodeOfOperation, type ExitCode } from '../exit.ts';
import { conclude } from '../flows/conclude.ts';
import { withOverrides } from '../render/operation.ts';
import { printable } from '../render/text.ts';
import {
  meeting,
  nameArgument,
  noWaitOption,
  nowOption,
  queryOf,
  restoreBackupOption,
  skipHostOption,
  type Overrides,
} from './options.ts';

interface VerbOptions extends Overrides {
  readonly wait: boolean;
  readonly backup?: string;
  readonly only?: string;
}

interface Verb {
  /** The name of both the command and its route. */
  readonly name:
    'stop' | 'start' | 'cancel' | 'retry' | 'rollback' | 'restore' | 'rotate' | 'delete' | 'forget';
  readonly description: string;
  readonly options?: readonly (() => Option)[];
  /** What the user has to agree to first, if anything. */
  readonly proposal?: (cluster: string, options: VerbOptions) => string | undefined;
  readonly exitCodeOf?: (operation: Operation) => ExitCode;
}

const VERBS: readonly Verb[] = [
  {
    name: 'stop',
    description: 'Stop a cluster, keeping its data',
    options: [nowOption],
    proposal: (cluster) => `stop ${cluster}`,
  },
  { name: 'start', description: 'Start a stopped cluster' },
  {
    name: 'cancel',
    description: 'Cancel the open operation; an upgrade is rolled back',
    exitCodeOf: exitCodeOfCancellation,
  },
  {
    name: 'retry',
    description: "Continue a cluster's newest operation, which did not succeed",
    options: [restoreBackupOption, skipHostOption, nowOption],
    // The operation was agreed to before. Losing data or a host was not.
    proposal: (cluster, { restoreBackup, skipHost }) =>
      restoreBackup || skipHost ? `retry the last operation on ${cluster}` : undefined,
  },
  {
    name: 'rollback',
    description: 'Take the last upgrade back',
    options: [restoreBackupOption, skipHostOption, nowOption],
    proposal: (cluster) => `roll back the last upgrade of ${cluster}`,
  },
  {
    name: 'restore',
    description: 'Restore a backup, losing what was written since',
    options: [backupOption, skipHostOption, nowOption],
    proposal: (cluster, { backup }) => `restore ${cluster} from ${backup}, losing what was written since`,
  },
  {
    name: 'rotate',
    description: 'Replace the credentials that Slipway made for a cluster',
    options: [onlyOption, nowOption],
    proposal: (cluster, { only }) => `replace the ${only ?? 'credentials'} of ${cluster}`,
  },
  {
    name: 'delete',
    description: 'Delete a cluster at its vendor',
    options: [skipHostOption, nowOption],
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
    const command = program.command(verb.name).description(verb.description).addArgument(nameArgument());
    for (const option of [...(verb.options ?? []), noWaitOption]) command.addOption(option());
    command.action(
      action((context, name: string, options: VerbOptions) => run(verb, context, name, options)),
    );
  }
}

async function run(verb: Verb, context: Context, name: string, options: VerbOptions): Promise<ExitCode> {
  const { exitCodeOf = exitCodeOfOperation } = verb;
  const { backup, only, now, restoreBackup, skipHost: skipHosts } = options;
  const proposal = verb.proposal?.(name, options);
  if (proposal) await context.confirm(printable(withOverrides(proposal, { now, restoreBackup, skipHosts })));
  const query = { ...queryOf(options), backup, only };
  const started = await context.api.call(ROUTES[verb.name], { name, query });
  return exitCodeOf(await conclude(context, started, options));
}

function backupOption(): Option {
  return new Option('--backup <id>', 'the backup, from `slipway backup NAME --list`')
    .argParser(meeting(ROUTES.restore.query.shape.backup))
    .makeOptionMandatory();
}

function onlyOption(): Option {
  return new Option('--only <credential>', 'just this credential').argParser(
    meeting(ROUTES.rotate.query.shape.only),
  );
}

/** An operation that succeeded before it saw the request was not cancelled, and the exit code says so. */
function exitCodeOfCancellation({ status }: Operation): ExitCode {
  const isTooLate = status === 'succeeded' || status === 'failed' || status === 'needs-attention';
  return isTooLate ? EXIT.failure : EXIT.success;
}
