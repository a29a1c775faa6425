import * as z from 'zod';
import { done, pending, type Progress } from '../../../sdk/core.ts';
import { backupId } from '../backups.ts';
import { BACKUPS, dataDirFlag, UPLOADS } from '../host/layout.ts';
import { hooks, wipe } from '../host/service.ts';
import { lines, sh } from '../host/shell.ts';
import { isOccupied, type Machine } from '../survey.ts';
import { setUp } from './install.ts';
import { action, inOrder, type Turn } from './turn.ts';

/** Taken on a controller, copied to Slipway's store, and removed from the controller. */
export const backup = action(z.object({ beforeUpgrade: z.boolean() }), 60, async (turn, goal) => {
  const { context, fleet, step } = turn;
  await turn.glance([]);
  const source = turn.survey.machines.find((machine) => turn.job(machine, 'backup')) ?? turn.leader();
  const { host, facts } = source;
  const stored = (await context.files.backups()).find(({ id }) => id.endsWith(step));
  const id = stored?.id ?? backupId(facts.installed ?? context.spec.version, context.state.id, step);
  const folder = `${BACKUPS}/${step}`;
  return inOrder(
    () =>
      turn.run(stored ? [] : [source], 'backup', () =>
        lines(
          hooks(host, 'before', 'backup'),
          sh`rm -rf ${BACKUPS}; mkdir -p ${folder}; chmod 700 ${BACKUPS}
            "$k0s" backup ${dataDirFlag(host)} --save-path ${folder}`,
          hooks(host, 'after', 'backup'),
        ),
      ),
    async () => {
      if (!stored)
        await context.files.saveBackup(id, await fleet.download(host, sh`${folder}/k0s_backup_*.tar.gz`));
      if (goal.beforeUpgrade && context.state.upgradeBackup !== id)
        await context.saveState({ upgradeBackup: id });
      return turn.run(facts.hasBackups ? [source] : [], 'remove-backup', () => sh`rm -rf ${BACKUPS}`);
    },
  );
});

const restoreGoal = z.object({ backup: z.string(), onto: z.string(), wipe: z.array(z.string()) });

/** Leaves one controller running on the backup's data, and the hosts of `wipe` empty and ready to join it. */
export const restore = action(restoreGoal, 120, async (turn, goal) => {
  const { context } = turn;
  const machines = await turn.look([goal.onto, ...goal.wipe]);
  const target = machines.filter(({ label }) => label === goal.onto);
  const others = machines.filter(
    (machine) => !target.includes(machine) && (isOccupied(machine) || turn.job(machine, 'wipe')),
  );
  // The name begins with a hex digit, so the installation clears it away with the other uploads.
  const archive = `${turn.step}.tar.gz`;
  return inOrder(
    // Nothing is destroyed until the backup is on the host, and whole.
    ...target.map((machine) => () => deliver(turn, machine, goal.backup, archive)),
    () => turn.run(others, 'wipe', wipe),
    () =>
      setUp(turn, target.map(withoutFiles), async () => {
        await context.saveState({ id: undefined });
        return { archive: `${UPLOADS}/${archive}` };
      }),
    () => turn.ready(target),
    async () => {
      await context.saveState({ id: target[0]?.facts.clusterId, datastoreVersion: undefined });
      return done;
    },
  );
});

/** Files in the data directory go with it, so all are put in place again. */
function withoutFiles(machine: Machine): Machine {
  return { ...machine, facts: { ...machine.facts, files: [] } };
}

async function deliver(turn: Turn, machine: Machine, id: string, name: string): Promise<Progress> {
  if (turn.job(machine, 'install') || machine.facts.uploads.includes(name)) return done;
  const content = await turn.context.files.readBackup(id);
  await turn.context.send(() => turn.transfer(machine, name, content, (draft) => sh`gunzip -t < ${draft}`));
  return pending(`Uploading the backup to ${machine.label}.`);
}
