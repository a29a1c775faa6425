import * as z from 'zod';
import { BACKUPS, dataDirFlag } from '../host/layout.ts';
import { hooks } from '../host/service.ts';
import { lines, sh, type Script } from '../host/shell.ts';
import { destinationOf } from '../spec/files.ts';
import { dataDirOf, type Host } from '../spec/host.ts';
import { action } from './step-run.ts';

/** Taken on a controller, copied to Slipway's store, and removed from the controller. */
export const backup = action(z.object({ beforeUpgrade: z.boolean() }), 60, async (run, goal) => {
  const { context, fleet, stepKey } = run;
  await run.probe([]);
  const source = run.survey.machines.find((machine) => run.job(machine, 'backup')) ?? run.leader();
  const { host, facts } = source;
  const stored = (await context.files.backups()).find(({ id }) => id.endsWith(stepKey));
  const id =
    stored?.id ?? backupId(facts.running?.version ?? context.spec.version, context.state.id, stepKey);
  const folder = `${BACKUPS}/${stepKey}`;
  const script = lines(
    hooks(host, 'before', 'backup'),
    sh`rm -rf ${BACKUPS}; mkdir -p ${folder}; chmod 700 ${BACKUPS}
      "$k0s" backup ${dataDirFlag(host)} --save-path ${folder}`,
    leaveOutBundles(host, folder),
    hooks(host, 'after', 'backup'),
  );
  if (!stored) {
    const taken = await run.launch([source], 'backup', () => script);
    if (taken.status !== 'done') return taken;
    await context.files.saveBackup(id, await fleet.download(host, sh`${folder}/k0s_backup_*.tar.gz`));
  }
  if (goal.beforeUpgrade && context.state.upgradeBackup !== id)
    await context.saveState({ upgradeBackup: id });
  return run.launch(facts.hasBackups ? [source] : [], 'remove-backup', () => sh`rm -rf ${BACKUPS}`);
});

/** k0s puts image bundles in a backup. The manifest's may run to gigabytes, and a restore delivers them anyway. */
function leaveOutBundles(host: Host, folder: string): Script | false {
  const images = `${dataDirOf(host)}/images/`;
  const paths = (host.files ?? [])
    .map((file) => destinationOf(file))
    .filter((path) => path.startsWith(images));
  const inArchive = paths.map((path) => `images/${path.slice(images.length)}`);
  return (
    paths.length > 0 &&
    sh`(cd ${folder}; mkdir unpacked; tar -xzf k0s_backup_*.tar.gz -C unpacked; rm k0s_backup_*.tar.gz
      cd unpacked; rm -f ${inArchive}; tar -czf ../k0s_backup_slim.tar.gz *)`
  );
}

/** A backup's id says what it can be restored to: `v1-34-2-k0s-0-<cluster>-<step>`. */
function backupId(version: string, clusterId: string | undefined, step: string): string {
  return [version.replace(/\W/g, '-'), clusterTag(clusterId), step].join('-');
}

export function versionOfBackup(id: string): string {
  return id.split('-', 3).join('.');
}

/** A backup of another cluster brings another certificate authority, which no present worker trusts. */
export function isBackupOf(id: string, clusterId: string | undefined): boolean {
  return clusterId !== undefined && id.split('-').at(-2) === clusterTag(clusterId);
}

function clusterTag(clusterId: string = 'unknown'): string {
  return clusterId.replace(/[^a-z\d]/gi, '').slice(0, 8);
}
