/** The commands that take a cluster's name, send one request and follow its operation. */
import { Option } from 'commander';
import { SlipwayError } from '../../shared/model/errors.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import type { Backup } from '../../shared/model/services.ts';
import type { CommandDefinition, Commands, Context } from '../context.ts';
import { PROPOSALS } from '../effects.ts';
import type { ExitCode } from '../exit.ts';
import { concludeEach } from '../flows/applying.ts';
import { forEachCluster } from '../flows/each.ts';
import { conclude } from '../flows/follow.ts';
import { assertMatched, assertNotBoth, selectClusters } from '../flows/selecting.ts';
import { withOverrides } from '../render/operation.ts';
import { markOf } from '../render/status.ts';
import { ago, dueIn, printable, size, table } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import { flagsGiven, kindOptions, NOW, queryOf, RESTORE_BACKUP, SUPERSEDE, type Overrides } from './flags.ts';
import { checkedOption, CLUSTER, nameArgument, noWaitOption, selectorOption } from './options.ts';

interface VerbOptions extends Overrides {
  readonly backup?: string;
  readonly only?: string;
}

interface BackupOptions {
  readonly selector?: string;
  readonly list?: boolean;
  readonly download?: string;
  readonly out?: string;
}

const BACKUP_ID = ROUTES.restore.query.shape.backup;
const BACKUP = checkedOption(
  '--backup <id>',
  'the backup, from `slipway backup NAME --list`',
  BACKUP_ID,
).makeOptionMandatory();
const ONLY = checkedOption('--only <credential>', 'just this credential', ROUTES.rotate.query.shape.only);

export const CLUSTER_VERBS: Commands = {
  backup: {
    description: 'Take a backup of a cluster, or list or download its backups',
    isRecorded: true,
    takes: () => [
      nameArgument("the cluster's name", '[name]'),
      selectorOption('back up each cluster with these labels instead').conflicts(['list', 'download', 'out']),
      new Option('--list', 'list the backups, newest first').conflicts(['download', 'out']),
      checkedOption('--download <id>', 'download this backup', BACKUP_ID),
      new Option('--out <file>', 'where to download it to; the file is readable by you alone'),
      noWaitOption().conflicts(['list', 'download']),
    ],
    async run(context, name: string | undefined, options: BackupOptions) {
      const { selector, list, download: id, out } = options;
      assertNotBoth(name, selector);
      if (selector !== undefined) return backUpEach(context, selector);
      if (name === undefined) throw new SlipwayError('invalid', "Give a cluster's name or --selector.");
      if (list)
        return context.print(await context.api.list(ROUTES.listBackups, { name }), (all) =>
          renderBackups(name, all),
        );
      if (id !== undefined && out !== undefined) return saveBackup(context, name, id, out);
      if (id !== undefined || out !== undefined)
        throw new SlipwayError('invalid', 'To download a backup, give both --download ID and --out FILE.');

      return conclude(context, await context.api.call(ROUTES.backup, { name }));
    },
  },
  stop: {
    description: 'Stop a cluster, keeping its data',
    isRecorded: true,
    takes: () => [CLUSTER, NOW, SUPERSEDE, noWaitOption()],
    run: requesting('stop', (cluster) => `stop ${cluster}`),
  },
  start: {
    description: 'Start a stopped cluster',
    isRecorded: true,
    takes: () => [CLUSTER, noWaitOption()],
    run: requesting('start'),
  },
  rollback: {
    description: 'Roll back the last upgrade, where the vendor allows it',
    isRecorded: true,
    takes: () => [CLUSTER, RESTORE_BACKUP, ...kindOptions(), NOW, SUPERSEDE, noWaitOption()],
    run: requesting('rollback', rollbackProposal),
  },
  restore: {
    description: 'Restore a backup, losing what was written since',
    isRecorded: true,
    takes: () => [CLUSTER, BACKUP, ...kindOptions(), NOW, SUPERSEDE, noWaitOption()],
    run: requesting('restore', (cluster, { backup }) => PROPOSALS.restore(cluster, backup)),
  },
  rotate: {
    description: 'Replace the credentials that Slipway made for a cluster',
    isRecorded: true,
    takes: () => [CLUSTER, ONLY, NOW, SUPERSEDE, noWaitOption()],
    run: requesting('rotate', (cluster, { only }) => `replace the ${only ?? 'credentials'} of ${cluster}`),
  },
  delete: {
    description: 'Delete a cluster at its vendor',
    isRecorded: true,
    takes: () => [CLUSTER, ...kindOptions(), NOW, SUPERSEDE, noWaitOption()],
    run: requesting('delete', PROPOSALS.delete),
  },
  forget: {
    description: 'Stop managing a cluster, without touching it',
    isRecorded: true,
    takes: () => [CLUSTER, noWaitOption()],
    run: requesting('forget', async (name, _options, { api }) => {
      const { describeLosses } = await import('../flows/forgetting.ts');
      printProgress(printable(await describeLosses(api, name)));
      return PROPOSALS.forget(name);
    }),
  },
};

/** `propose` returns what the user has to agree to first. */
function requesting(
  route: 'stop' | 'start' | 'rollback' | 'restore' | 'rotate' | 'delete' | 'forget',
  propose?: (cluster: string, options: VerbOptions, context: Context) => string | Promise<string>,
): CommandDefinition['run'] {
  return async (context, name: string, options: VerbOptions) => {
    const proposal = await propose?.(name, options, context);
    if (proposal) await context.confirm(printable(withOverrides(proposal, flagsGiven(options))));
    const query = { ...queryOf(options), backup: options.backup, only: options.only };
    return conclude(context, await context.api.call(ROUTES[route], { name, query }));
  };
}

/** The stored lifecycle can allow a restore without `--restore-backup`, and the prompt must then warn of it too. */
async function rollbackProposal(name: string, options: VerbOptions, { api }: Context): Promise<string> {
  const proposal = PROPOSALS.rollback(name);
  if (options.restoreBackup) return proposal;
  const { lifecycle } = await api.call(ROUTES.getCluster, { name });
  if (lifecycle.upgrade.restore_backup !== true || lifecycle.deletion_protection) return proposal;
  return `${proposal}, restoring its backup if nothing else can, which loses later writes`;
}

/** A cluster that cannot be backed up, such as one of a kind that has no backups, fails the command but not the others. */
async function backUpEach(context: Context, selector: string): Promise<ExitCode> {
  const clusters = await selectClusters(context.api, selector);
  assertMatched(clusters, 'cluster', selector);
  const started = await forEachCluster(
    clusters,
    ({ name }) => name,
    ({ name }) => context.api.call(ROUTES.backup, { name }),
  );
  return concludeEach(context, started, 'could not be backed up');
}

async function saveBackup(context: Context, name: string, id: string, out: string): Promise<void> {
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
    backups.map(({ id, bytes, createdAt, expiresAt, isKept, isScheduled }) => [
      id,
      size(bytes),
      `${ago(createdAt)}${isScheduled ? ', on schedule' : ''}`,
      isKept ? 'not until replaced' : dueIn(expiresAt),
    ]),
  );
}
