/** Restoring a backup. No data is deleted until the restored member works; if it does not, the old data goes back. */
import * as z from 'zod';
import { done, failed, pending, secondsOf, type Progress } from '../../../sdk/core.ts';
import { start } from '../host/init.ts';
import { UPLOADS } from '../host/layout.ts';
import { wipe } from '../host/service.ts';
import { discardSetAside, keepRestored, putBack, setAside } from '../host/set-aside.ts';
import { lines, sh, type Script } from '../host/shell.ts';
import { listLabels } from '../messages.ts';
import { controllersOf } from '../spec/host.ts';
import { isOccupied, type Machine } from '../survey.ts';
import { tagOf } from '../versions.ts';
import { hostsGoal, sendFiles, setUp } from './install.ts';
import { action, inOrder, type StepRun } from './step-run.ts';
import { transfer, type Transfer } from './transfer.ts';

const restoreGoal = z.object({ backup: z.string(), onto: z.string(), wipe: z.array(z.string()) });

/** Leaves one controller running on the backup's data, and the hosts of `wipe` empty and ready to join it. */
export const restore = action(restoreGoal, 120, async (run, goal) => {
  const { context, stepKey } = run;
  const machines = await run.probeMembers([goal.onto, ...goal.wipe]);
  const target = machines.filter(({ label }) => label === goal.onto);

  if (context.state.restored?.step !== stepKey) {
    const outcome = await startRestored(run, machines, target, goal.backup);
    if (outcome.status === 'pending') return outcome;
    await context.saveState(
      outcome.status === 'failed'
        ? { restored: { step: stepKey, failure: outcome.reason } }
        : { restored: { step: stepKey }, id: target[0]?.facts.clusterId, datastoreVersion: undefined },
    );
  }

  const failure = context.state.restored?.failure;
  if (failure !== undefined) {
    const back = await putDataBack(run, machines);
    if (back.status === 'pending') return back;
    const what =
      back.status === 'done'
        ? 'Every controller has its earlier data back.'
        : `Putting the earlier data back failed too: ${back.reason}`;
    return failed(`The backup could not be restored, and nothing was deleted. ${what} ${failure}`);
  }
  const others = machines.filter(
    (machine) => !target.includes(machine) && (isOccupied(machine) || run.job(machine, 'wipe')),
  );
  return inOrder(
    () => run.launch(others, 'wipe', wipe),
    () => run.launch(target, 'discard', discardSetAside),
  );
});

function startRestored(
  run: StepRun,
  machines: Machine[],
  target: Machine[],
  backup: string,
): Promise<Progress> {
  const { context, stepKey } = run;
  const name = `${stepKey}.tar.gz`;
  const waiting = run.awaiting(target, 'install');
  async function open(): ReturnType<Transfer['open']> {
    const content = await context.files.readBackup(backup);
    return { content, verify: (file) => sh`gunzip -t < ${file} || { rm -f ${file}; exit 1; }` };
  }
  // All stop at once: those that ran on would lose their quorum, and then be slow to stop.
  const stopping = waiting.length > 0 ? controllersOf(machines).filter(isOccupied) : [];
  // The backup may hold other versions of the host's files, so all are put in place again.
  const withoutFiles = target.map((machine) => ({ ...machine, facts: { ...machine.facts, files: [] } }));
  return inOrder(
    () =>
      transfer(
        run,
        waiting.map((machine) => ({ machine, name, open })),
      ),
    () => sendFiles(run, run.awaiting(withoutFiles, 'install')),
    () =>
      run.launch(stopping, 'set-aside', (machine) => setAside(machine, stepKey, tagOf(context.spec.version))),
    () =>
      setUp(run, withoutFiles, async () => {
        await context.saveState({ id: undefined });
        return { archive: `${UPLOADS}/${name}` };
      }),
    () => run.ready(target),
  );
}

function putDataBack(
  run: StepRun,
  machines: readonly Machine[],
  script: (machine: Machine) => Script = putBack,
): Promise<Progress> {
  const todo = machines.filter((machine) => machine.facts.setAside ?? run.job(machine, 'put-back'));
  return run.launch(todo, 'put-back', script);
}

/** After a restore that was cancelled, or cut short, before the restored member was seen working. */
export const putBackData = action(hostsGoal, 60, async (run, goal) => {
  const machines = await run.probeMembers(goal.hosts);
  const hasBegun = machines.some((machine) => !machine.facts.setAside || run.job(machine, 'put-back'));
  const restored = hasBegun ? [] : machines.filter(({ facts }) => facts.hasJoined && facts.service);
  const working = restored.find(({ facts }) => facts.isApiReady);
  if (working) {
    await run.context.saveState({ id: working.facts.clusterId });
    return failed(
      `${working.label} works on the restored backup, so nothing was put back. Apply the manifest again to join the other controllers to it.`,
    );
  }
  return inOrder(
    // It may only have been stopped, or be slow.
    () => run.launch(restored, 'start', start),
    async () =>
      restored.length > 0 && (await run.waited('restored')) < secondsOf(run.context.spec.wait_timeout)
        ? pending(`Waiting to see whether ${listLabels(restored)} comes up on the restored backup.`)
        : done,
    () => putDataBack(run, machines, (machine) => lines(keepRestored(machine), putBack(machine))),
    () => run.ready(machines),
  );
});
