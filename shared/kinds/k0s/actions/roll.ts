/** Restarting hosts that are in the cluster: one controller, or one batch of workers. */
import { done } from '../../../sdk/core.ts';
import { install } from '../host/service.ts';
import { controllersOf } from '../spec/host.ts';
import type { Machine } from '../survey.ts';
import { compareVersions, tagOf } from '../versions.ts';
import { takeOut, uncordonNodes } from './guards.ts';
import { afterHooks, assertHaveOwnBinary, hostsGoal, sendFiles, setUp } from './install.ts';
import { action, finishWith, inOrder } from './step-run.ts';

export function runsVersion({ facts }: Machine, version: string): boolean {
  return facts.installed === version && facts.running?.version === version;
}

/** Forward or back: the goal is the spec's version, with its files, config, flags and environment. */
export const changeVersion = action(hostsGoal, 120, async (run, goal) => {
  const { context } = run;
  const version = tagOf(context.spec.version);
  const stored = tagOf(context.previous?.version ?? version);
  const upgradeFrom = compareVersions(stored, version) > 0 ? undefined : stored;
  const machines = (await run.probeMembers(goal.hosts)).filter(({ facts }) => facts.hasJoined);
  // After a power cut, a host may come up on the new binary without the rest.
  const isBehind = (machine: Machine): boolean =>
    !runsVersion(machine, version) || run.setup(machine).differences.length > 0;
  const todo = machines.filter((machine) => run.job(machine, 'swap') ?? isBehind(machine));
  const waiting = run.awaiting(todo, 'swap');
  assertHaveOwnBinary(waiting, version);
  const outcome = await inOrder(
    () => sendFiles(run, waiting),
    () => takeOut(run, waiting),
    async () => {
      const known = context.state.datastoreVersion;
      if (controllersOf(todo).length > 0 && (known === undefined || compareVersions(version, known) > 0))
        await context.saveState({ datastoreVersion: version });
      const entry = { changesVersion: true, upgradeFrom };
      return run.launch(todo, 'swap', (machine) => install(machine, version, run.setup(machine), entry));
    },
    () => run.ready(machines),
    () => afterHooks(run, todo, 'upgrade'),
  );
  return finishWith(outcome, () => uncordonNodes(run, machines));
});

export const reconfigure = action(hostsGoal, 120, async (run, goal) => {
  const machines = await run.probeMembers(goal.hosts);
  const { cluster } = await run.view();
  const differs = (machine: Machine): boolean =>
    !machine.facts.running || run.setup(machine, cluster).differences.length > 0;
  const todo = machines.filter((machine) => differs(machine) || run.job(machine, 'install'));
  const waiting = run.awaiting(todo, 'install');
  // Several stopped controllers have no quorum until enough of them are started.
  const members = controllersOf(run.survey.machines).filter(({ facts }) => facts.hasJoined);
  const up = members.filter(({ facts }) => facts.running);
  const lacksQuorum = machines.every((machine) => up.includes(machine)) && up.length * 2 <= members.length;
  const outcome = await inOrder(
    () => sendFiles(run, waiting),
    () => takeOut(run, waiting),
    () => setUp(run, todo),
    () => (todo.length > 0 && lacksQuorum ? done : run.ready(machines)),
    () => afterHooks(run, todo),
  );
  return finishWith(outcome, () => uncordonNodes(run, machines));
});
