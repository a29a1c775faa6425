/** The commands that take a cluster's name, send one request and follow its operation. */
import { Option, type Command } from 'commander';
import { ROUTES } from '../../shared/model/routes.ts';
import { action, type Context } from '../context.ts';
import { PROPOSALS } from '../effects.ts';
import { exitCodeOfOperation, type ExitCode } from '../exit.ts';
import { conclude } from '../flows/conclude.ts';
import { withOverrides } from '../render/operation.ts';
import { printable } from '../render/text.ts';
import {
  addOptions,
  flagsGiven,
  kindOptions,
  meeting,
  nameArgument,
  noWaitOption,
  nowOption,
  queryOf,
  restoreBackupOption,
  type Overrides,
} from './options.ts';

interface VerbOptions extends Overrides {
  readonly wait: boolean;
  readonly backup?: string;
  readonly only?: string;
}

interface Verb {
  /** The name of both the command and its route. */
  readonly name: 'stop' | 'start' | 'rollback' | 'restore' | 'rotate' | 'delete' | 'forget';
  readonly description: string;
  readonly options?: () => Option[];
  /** What the user has to agree to first, if anything. */
  readonly proposal?: (cluster: string, options: VerbOptions) => string;
}

const VERBS: readonly Verb[] = [
  {
    name: 'stop',
    description: 'Stop a cluster, keeping its data',
    options: () => [nowOption()],
    proposal: (cluster) => `stop ${cluster}`,
  },
  { name: 'start', description: 'Start a stopped cluster' },
  {
    name: 'rollback',
    description: 'Roll back the last upgrade, where the vendor allows it',
    options: () => [restoreBackupOption(), ...kindOptions(), nowOption()],
    proposal: PROPOSALS.rollback,
  },
  {
    name: 'restore',
    description: 'Restore a backup, losing what was written since',
    options: () => [backupOption(), ...kindOptions(), nowOption()],
    proposal: (cluster, { backup }) => PROPOSALS.restore(cluster, backup),
  },
  {
    name: 'rotate',
    description: 'Replace the credentials that Slipway made for a cluster',
    options: () => [onlyOption(), nowOption()],
    proposal: (cluster, { only }) => `replace the ${only ?? 'credentials'} of ${cluster}`,
  },
  {
    name: 'delete',
    description: 'Delete a cluster at its vendor',
    options: () => [...kindOptions(), nowOption()],
    proposal: PROPOSALS.delete,
  },
  {
    name: 'forget',
    description: 'Stop managing a cluster, without touching it',
    proposal: PROPOSALS.forget,
  },
];

export function addClusterVerbs(program: Command): void {
  for (const verb of VERBS) {
    const command = program.command(verb.name).description(verb.description).addArgument(nameArgument());
    addOptions(command, [...(verb.options?.() ?? []), noWaitOption()]).action(
      action((context, name: string, options: VerbOptions) => run(verb, context, name, options)),
    );
  }
}

async function run(verb: Verb, context: Context, name: string, options: VerbOptions): Promise<ExitCode> {
  const { backup, only, restoreBackup } = options;
  const warning = verb.name === 'rollback' && !restoreBackup ? await restoreWarning(context, name) : '';
  const proposal = verb.proposal && verb.proposal(name, options) + warning;
  if (proposal) await context.confirm(printable(withOverrides(proposal, flagsGiven(options))));
  const query = { ...queryOf(options), backup, only };
  const started = await context.api.call(ROUTES[verb.name], { name, query });
  return exitCodeOfOperation(await conclude(context, started, options));
}

/** The stored lifecycle can allow a restore without `--restore-backup`, and the prompt must then warn of it too. */
async function restoreWarning({ api }: Context, name: string): Promise<string> {
  const { lifecycle } = await api.call(ROUTES.getCluster, { name });
  const mayRestore = lifecycle.upgrade.restore_backup === true && !lifecycle.deletion_protection;
  return mayRestore ? ', restoring its backup if nothing else can, which loses later writes' : '';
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
