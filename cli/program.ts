import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import * as z from 'zod';
import { PATHS } from '../infra/paths.ts';
import { audit } from './commands/audit.ts';
import { CLUSTER_VERBS } from './commands/cluster-verbs.ts';
import { connection } from './commands/connection.ts';
import { doctor, drift, get, history, kubeconfig, logs, wait } from './commands/inspection.ts';
import { init, render, schema, validate } from './commands/manifests.ts';
import { convert, discover, exportCluster, importClusters } from './commands/migration.ts';
import { approve, cancel, reject, retry } from './commands/operations.ts';
import { attributionOptions } from './commands/options.ts';
import { apply, plan } from './commands/plans.ts';
import { queryCommands } from './commands/queries.ts';
import { readiness } from './commands/readiness.ts';
import { rollout } from './commands/rollout.ts';
import { sandbox } from './commands/sandbox.ts';
import { demo, serve, ui } from './commands/servers.ts';
import { state } from './commands/state.ts';
import { Context, OUTPUT_FORMATS, type Commands } from './context.ts';
import { printable } from './render/text.ts';

export function buildProgram(): Command {
  const program = new Command('slipway')
    .description('Create, change, upgrade and delete clusters as durable workflows.')
    .version(packageVersion(), '-V, --version', 'print the version')
    .addOption(
      new Option('-o, --output <format>', 'how to print results; markdown is for `plan`, and csv for `audit`')
        .choices(OUTPUT_FORMATS)
        .default('text'),
    )
    .option('-y, --yes', 'go ahead without asking')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text, write) => write(printable(text)) })
    .showHelpAfterError('Add --help to see how it is used.')
    .exitOverride();

  const queries = queryCommands();
  // A kind's query that had one of these names before Slipway did keeps it.
  const newer = (commands: Commands): Commands =>
    Object.fromEntries(Object.entries(commands).filter(([name]) => !(name in queries)));

  addCommands(program.commandsGroup('Get started:'), { demo, serve, connection, init, doctor });
  addCommands(program.commandsGroup('Work with manifests:'), {
    validate,
    ...newer({ render }),
    plan,
    apply,
    rollout,
    schema,
  });
  addCommands(program.commandsGroup('Move in and out:'), {
    ...newer({ discover }),
    convert,
    import: importClusters,
    export: exportCluster,
    state,
  });
  addCommands(program.commandsGroup('Inspect clusters:'), {
    get,
    history,
    ...newer({ audit }),
    wait,
    ...newer({ logs, readiness }),
    drift,
    kubeconfig,
    ui,
  });
  addCommands(program.commandsGroup('Act on a cluster:'), {
    approve,
    reject,
    cancel,
    retry,
    ...CLUSTER_VERBS,
  });
  // Added separately, so that a query with the name of another command is refused and does not replace it.
  addCommands(program, queries);
  addCommands(program.commandsGroup('Other:'), { sandbox });
  return program.helpCommand('help [command]', 'Show how a command is used');
}

function addCommands(parent: Command, commands: Commands): void {
  for (const [name, definition] of Object.entries(commands)) {
    const { description, takes, isRecorded, subcommands = {}, configure, run } = definition;
    const command = parent.command(name).description(description);
    for (const parameter of [takes?.() ?? [], isRecorded ? attributionOptions() : []].flat(2)) {
      if (parameter instanceof Option) command.addOption(parameter);
      else command.addArgument(parameter);
    }
    addCommands(command, subcommands);
    configure?.(command);
    if (!run) continue;
    command.action(async (...args: unknown[]) => {
      const code = await run(new Context(command, definition), ...(args as never[]));
      if (typeof code === 'number') process.exitCode = code;
    });
  }
}

function packageVersion(): string {
  const text = readFileSync(join(PATHS.root, 'package.json'), 'utf8');
  return z.object({ version: z.string() }).parse(JSON.parse(text)).version;
}
