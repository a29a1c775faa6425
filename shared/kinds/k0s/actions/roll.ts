/** Restarting hosts that are in the cluster: one controller, or one batch of workers. */
import { done } from '../../../sdk/core.ts';
import { swapBinary } from '../host/service.ts';
import { setupOf } from '../host/setup.ts';
import { controllersOf } from '../spec/host.ts';
import type { Machine } from '../survey.ts';
import { compareVersions, tagOf } from '../versions.ts';
import { takeOut, uncordonNodes } from './guards.ts';
import { afterHooks, hostsGoal, setUp } from './install.ts';
import { action, finishWith, inOrder } from './step-run.ts';

export function runsVersion({ facts }: Machine, version: string): boolean {
  return facts.installed === version && facts.running?.version === version;
}

/** Forward or back: the goal is the spec's version. */
export const changeVersion = action(hostsGoal, 120, async (run, goal) => {
  const version = tagOf(run.context.spec.version);
  const machines = (await run.probeMembers(goal.hosts)).filter(({ facts }) => facts.hasJoined);
  const todo = machines.filter((machine) => !runsVersion(machine, version) || run.job(machine, 'swap'));
  const outcome = await inOrder(
    () => takeOut(run, run.awaiting(todo, 'swap')),
    async () => {
      const known = run.context.state.datastoreVersion;
      if (controllersOf(todo).length > 0 && (known === undefined || compareVersions(version, known) > 0))
        await run.context.saveState({ datastoreVersion: version });
      return run.launch(todo, 'swap', (machine) => swapBinary(machine, version));
    },
    () => run.ready(machines),
    () => afterHooks(run, todo, 'upgrade'),
  );
  return finishWith(outcome, () => uncordonNodes(run, machines));
});

export const reconfigure = action(hostsGoal, 120, async (run, goal) => {
  const machines = await run.probeMembers(goal.hosts);
  const differs = (machine: Machine): boolean =>
    !machine.facts.running || setupOf(run.context.spec, machine, run.survey.machines).differences.length > 0;
  const todo = machines.filter((machine) => differs(machine) || run.job(machine, 'install'));
  // Several stopped controllers have no quorum until enough of them are started.
  const members = controllersOf(run.survey.machines).filter(({ facts }) => facts.hasJoined);
  const up = members.filter(({ facts }) => facts.running);
  const lacksQuorum = machines.every((machine) => up.includes(machine)) && up.length * 2 <= members.length;
  const outcome = await inOrder(
    () => takeOut(run, run.awaiting(todo, 'install')),
    () => setUp(run, todo),
    () => (todo.length > 0 && lacksQuorum ? done : run.ready(machines)),
    () => afterHooks(run, todo),
  );
  return finishWith(outcome, () => uncordonNodes(run, machines));
});
