import * as z from 'zod';
import { done, pending, type Progress } from '../../../sdk/core.ts';
import { receive } from '../host/binary.ts';
import { BACKUPS, dataDirFlag, UPLOADS } from '../host/layout.ts';
import { hooks, wipe } from '../host/service.ts';
import { lines, sh } from '../host/shell.ts';
import { isOccupied, type Machine } from '../survey.ts';
import { setUp } from './install.ts';
import { action, inOrder, type StepRun } from './step-run.ts';

/** Taken on a controller, copied to Slipway's store, and removed from the controller. */
export const backup = action(z.object({ beforeUpgrade: z.boolean() }), 60, async (run, goal) => {
  const { context, fleet, stepKey } = run;
  await run.probe([]);
  const source = run.survey.machines.find((machine) => run.job(machine, 'backup')) ?? run.leader();
  const { host, facts } = source;
  const stored = (await context.files.backups()).find(({ id }) => id.endsWith(stepKey));
  const id = stored?.id ?? backupId(facts.installed ?? context.spec.version, context.state.id, stepKey);
  const folder = `${BACKUPS}/${stepKey}`;
  const script = lines(
    hooks(host, 'before', 'backup'),
    sh`rm -rf ${BACKUPS}; mkdir -p ${folder}; chmod 700 ${BACKUPS}
      "$k0s" backup ${dataDirFlag(host)} --save-path ${folder}`,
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

const restoreGoal = z.object({ backup: z.string(), onto: z.string(), wipe: z.array(z.string()) });

/** Leaves one controller running on the backup's data, and the hosts of `wipe` empty and ready to join it. */
export const restore = action(restoreGoal, 120, async (run, goal) => {
  const { context } = run;
  const machines = await run.probeMembers([goal.onto, ...goal.wipe]);
  const target = machines.filter(({ label }) => label === goal.onto);
  const others = machines.filter(
    (machine) => !target.includes(machine) && (isOccupied(machine) || run.job(machine, 'wipe')),
  );
  // The name begins with a hex digit, so the installation clears it away with the other uploads.
  const archive = `${run.stepKey}.tar.gz`;
  // Files in the data directory go with it, so all are put in place again.
  const withoutFiles = target.map((machine) => ({ ...machine, facts: { ...machine.facts, files: [] } }));
  return inOrder(
    // Nothing is destroyed until the backup is on the host, and whole.
    ...target.map((machine) => () => deliver(run, machine, goal.backup, archive)),
    () => run.launch(others, 'wipe', wipe),
    () =>
      setUp(run, withoutFiles, async () => {
        await context.saveState({ id: undefined });
        return { archive: `${UPLOADS}/${archive}` };
      }),
    () => run.ready(target),
    async () => {
      await context.saveState({ id: target[0]?.facts.clusterId, datastoreVersion: undefined });
      return done;
    },
  );
});

async function deliver(run: StepRun, machine: Machine, id: string, name: string): Promise<Progress> {
  if (run.job(machine, 'install') || machine.facts.uploads.includes(name)) return done;
  const content = await run.context.files.readBackup(id);
  const script = receive(name, (draft) => sh`gunzip -t < ${draft}`);
  await run.context.send(() => run.fleet.upload(machine.host, script, content));
  return pending(`Uploading the backup to ${machine.label}.`);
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
