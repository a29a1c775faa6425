import type { Command } from 'commander';
import type { ConnectionSummary } from '../../shared/model/connection.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { action, type Context } from '../context.ts';
import { readText } from '../documents/files.ts';
import { Interrupted } from '../exit.ts';
import { markOf } from '../render/status.ts';
import { elapsed, paint, printable, table } from '../render/text.ts';
import { hasTerminal, printProgress } from '../terminal.ts';
import { meeting, nameArgument } from './options.ts';

export function addConnection(program: Command): void {
  const connection = program.command('connection').description("Manage vendors' endpoints and credentials");
  connection
    .command('set')
    .description('Store a connection, or rotate its credentials')
    .addArgument(nameArgument("the connection's name"))
    .requiredOption('-f, --file <path>', 'a YAML or JSON file, or - for standard input')
    .option('--force', 'store it even if it cannot see the clusters that use it')
    .action(action(set));
  connection
    .command('secret')
    .description('Add or rotate one secret, leaving the rest of the connection alone')
    .addArgument(nameArgument("the connection's name"))
    .argument('<secret>', 'the NAME of ${secret:NAME}', meeting(ROUTES.addSecret.body.shape.name))
    .option('-f, --file <path>', 'a file that holds the value, or - for standard input', '-')
    .action(action(addSecret));
  connection.command('list').description('List the connections, without their contents').action(action(list));
  connection
    .command('delete')
    .description('Delete a connection that no cluster uses')
    .addArgument(nameArgument("the connection's name"))
    .action(action(remove));
}

async function set(
  context: Context,
  name: string,
  { file, force }: { file: string; force?: boolean },
): Promise<void> {
  const { readConnection } = await import('../documents/connection.ts');
  const stored = await context.api.call(ROUTES.setConnection, {
    name,
    query: { force },
    body: await readConnection(file),
  });
  context.print(stored, ({ kind }) => `${markOf('done')} Stored the ${kind} connection ${name}.`);
  if (stored.warning) printProgress(`${paint('yellow', 'warning:')} ${printable(stored.warning)}`);
}

async function addSecret(
  context: Context,
  name: string,
  secret: string,
  { file }: { file: string },
): Promise<void> {
  const value = file === '-' && hasTerminal() ? await askForSecret(secret) : await readSecret(file);
  const stored = await context.api.call(ROUTES.addSecret, { name, body: { name: secret, value } });
  context.print(stored, () => `${markOf('done')} Stored the secret ${secret} in the connection ${name}.`);
}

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

async function list(context: Context): Promise<void> {
  context.print(await context.api.list(ROUTES.listConnections, {}), renderConnections);
}

async function remove(context: Context, name: string): Promise<void> {
  const deleted = await context.api.call(ROUTES.deleteConnection, { name });
  context.print(deleted, ({ kind }) => `${markOf('done')} Deleted the ${kind} connection ${name}.`);
}

function renderConnections(connections: readonly ConnectionSummary[]): string {
  if (connections.length === 0) {
    return 'There are no connections yet. Store one with `slipway connection set NAME -f FILE`.';
  }
  return table(
    ['NAME', 'KIND', 'UPDATED', 'SECRETS'],
    connections.map(({ name, kind, updatedAt, secrets }) => [
      name,
      kind,
      `${elapsed(updatedAt)} ago`,
      secrets.join(','),
    ]),
  );
}
