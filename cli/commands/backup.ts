import { Option, type Command } from 'commander';
import { SlipwayError } from '../../shared/model/errors.ts';
import type { Backup } from '../../shared/model/services.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { action, type Context } from '../context.ts';
import { exitCodeOfOperation, type ExitCode } from '../exit.ts';
import { conclude } from '../flows/conclude.ts';
import { markOf } from '../render/status.ts';
import { dueIn, elapsed, size, table } from '../render/text.ts';
import { meeting, nameArgument, noWaitOption } from './options.ts';

interface BackupOptions {
  readonly list?: boolean;
  readonly download?: string;
  readonly out?: string;
  readonly wait: boolean;
}

export function addBackup(program: Command): void {
  program
    .command('backup')
    .description('Take a backup of a cluster, or list or download its backups')
    .addArgument(nameArgument())
    .addOption(new Option('--list', 'list the backups, newest first').conflicts(['download', 'out']))
    .option('--download <id>', 'download this backup', meeting(ROUTES.restore.query.shape.backup))
    .option('--out <file>', 'where to download it to; the file is readable by you alone')
    .addOption(noWaitOption().conflicts(['list', 'download']))
    .action(action(backup));
}

async function backup(context: Context, name: string, options: BackupOptions): Promise<ExitCode | void> {
  const { list, download: id, out } = options;
  if (list)
    return context.print(await context.api.list(ROUTES.listBackups, { name }), (all) =>
      renderBackups(name, all),
    );
  if (id !== undefined && out !== undefined) return save(context, name, id, out);
  if (id !== undefined || out !== undefined)
    throw new SlipwayError('invalid', 'To download a backup, give both --download ID and --out FILE.');

  const started = await context.api.call(ROUTES.backup, { name });
  return exitCodeOfOperation(await conclude(context, started, options));
}

async function save(context: Context, name: string, id: string, out: string): Promise<void> {
  const [{ download }, { savePrivately }] = await Promise.all([
    import('../api/transfers.ts'),
    import('../private-file.ts'),
  ]);
  const transfer = await context.api.call(ROUTES.downloadBackup, { name, id });
  await savePrivately(out, await download(context.api, transfer));
  context.print(
    { id, file: out },
    (saved) => `${markOf('done')} Wrote the backup ${saved.id} to ${saved.file}. It is not encrypted.`,
  );
}

function renderBackups(name: string, backups: readonly Backup[]): string {
  if (backups.length === 0) return `${name} has no backups.`;
  return table(
    ['BACKUP', 'SIZE', 'TAKEN', 'EXPIRES'],
    backups.map(({ id, bytes, createdAt, expiresAt }) => [
      id,
      size(bytes),
      `${elapsed(createdAt)} ago`,
      dueIn(expiresAt),
    ]),
  );
}
