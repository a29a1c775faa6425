import { Argument, Option } from 'commander';
import type { ConnectionSummary } from '../../shared/model/connection.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import type { CommandDefinition } from '../context.ts';
import { readText } from '../documents/files.ts';
import { Interrupted } from '../exit.ts';
import { markOf } from '../render/status.ts';
import { ago, paint, printable, table } from '../render/text.ts';
import { hasTerminal, printProgress } from '../terminal.ts';
import { meeting, nameArgument } from './options.ts';

const CONNECTION = nameArgument("the connection's name");

const set: CommandDefinition = {
  description: 'Store a connection, or rotate its credentials',
  isRecorded: true,
  takes: () => [
    CONNECTION,
    new Option('-f, --file <path>', 'a YAML or JSON file, or - for standard input').makeOptionMandatory(),
    new Option('--force', 'store it even if it cannot see the clusters that use it'),
  ],
  async run(context, name: string, { file, force }: { file: string; force?: boolean }) {
    const { readConnection } = await import('../documents/connection.ts');
    const body = await readConnection(file);
    const stored = await context.api.call(ROUTES.setConnection, { name, query: { force }, body });
    context.print(stored, ({ kind }) => `${markOf('done')} Stored the ${kind} connection ${name}.`);
    if (stored.warning) printProgress(`${paint('yellow', 'warning:')} ${printable(stored.warning)}`);
  },
};

const addSecret: CommandDefinition = {
  description: 'Add or rotate one secret, leaving the rest of the connection alone',
  isRecorded: true,
  takes: () => [
    CONNECTION,
    new Argument('<secret>', 'the NAME of ${secret:NAME}').argParser(
      meeting(ROUTES.addSecret.body.shape.name),
    ),
    new Option('-f, --file <path>', 'a file that holds the value, or - for standard input').default('-'),
  ],
  async run(context, name: string, secret: string, { file }: { file: string }) {
    const value = file === '-' && hasTerminal() ? await askForSecret(secret) : await readSecret(file);
    const stored = await context.api.call(ROUTES.addSecret, { name, body: { name: secret, value } });
    context.print(stored, () => `${markOf('done')} Stored the secret ${secret} in the connection ${name}.`);
  },
};

const list: CommandDefinition = {
  description: 'List the connections, without their contents',
  run: async (context) =>
    context.print(await context.api.list(ROUTES.listConnections, {}), renderConnections),
};

const remove: CommandDefinition = {
  description: 'Delete a connection that no cluster uses',
  isRecorded: true,
  takes: () => [CONNECTION],
  async run(context, name: string) {
    const deleted = await context.api.call(ROUTES.deleteConnection, { name });
    context.print(deleted, ({ kind }) => `${markOf('done')} Deleted the ${kind} connection ${name}.`);
  },
};

export const connection: CommandDefinition = {
  description: "Manage vendors' endpoints and credentials",
  subcommands: { set, secret: addSecret, list, delete: remove },
};

/** `echo` and editors add line breaks at the end. A value of several lines, such as a key, is kept whole. */
async function readSecret(file: string): Promise<string> {
  return (await readText(file)).replace(/^(.*)\n\s*$/, '$1');
}

async function askForSecret(secret: string): Promise<string> {
  const prompts = await import('@clack/prompts');
  const value = await prompts.password({ message: `The value of ${secret}`, output: process.stderr });
  if (prompts.isCancel(value)) throw new Interrupted('Nothing was changed.');
  return value;
}

function renderConnections(connections: readonly ConnectionSummary[]): string {
  if (connections.length === 0) {
    return 'There are no connections yet. Store one with `slipway connection set NAME -f FILE`.';
  }
  return table(
    ['NAME', 'KIND', 'UPDATED', 'SECRETS'],
    connections.map(({ name, kind, updatedAt, secrets }) => [name, kind, ago(updatedAt), secrets.join(',')]),
  );
}
