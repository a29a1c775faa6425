/** Restarting hosts that are in the cluster: one controller, or one batch of workers. */
import { done, type Progress } from '../../../sdk/core.ts';
import { swapBinary } from '../host/service.ts';
import { setupOf } from '../host/setup.ts';
import { isController } from '../spec/host.ts';
import type { Machine } from '../survey.ts';
import { compareVersions, tagOf } from '../versions.ts';
import { drainNodes, keepCapacity, keepQuorum, uncordonAfter } from './guards.ts';
import { afterHooks, hostsGoal, setUp } from './install.ts';
import { action, inOrder, type StepRun } from './step-run.ts';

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
      if (todo.some(({ host }) => isController(host))) await noteDatastoreVersion(run, version);
      return run.launch(todo, 'swap', (machine) => swapBinary(machine, version));
    },
    () => run.ready(machines),
    () => afterHooks(run, todo, 'upgrade'),
  );
  return uncordonAfter(run, machines, outcome);
});

export const reconfigure = action(hostsGoal, 120, async (run, goal) => {
  const machines = await run.probeMembers(goal.hosts);
  const differs = (machine: Machine): boolean =>
    !machine.facts.running || setupOf(run.context.spec, machine, run.survey.machines).differences.length > 0;
  const todo = machines.filter((machine) => differs(machine) || run.job(machine, 'install'));
  const outcome = await inOrder(
    () => takeOut(run, run.awaiting(todo, 'install')),
    () => setUp(run, todo),
    // Several stopped controllers have no quorum until enough of them are started.
    () => (todo.length > 0 && lacksQuorum(run, machines) ? done : run.ready(machines)),
    () => afterHooks(run, todo),
  );
  return uncordonAfter(run, machines, outcome);
});

function lacksQuorum({ survey }: StepRun, machines: readonly Machine[]): boolean {
  const controllers = survey.machines.filter(({ host, facts }) => isController(host) && facts.hasJoined);
  const running = controllers.filter(({ facts }) => facts.running);
  return machines.every((machine) => running.includes(machine)) && running.length * 2 <= controllers.length;
}

/** Controllers are not drained: their pods keep running while k0s restarts. */
function takeOut(run: StepRun, machines: readonly Machine[]): Progress | Promise<Progress> {
  const [first] = machines;
  if (!first) return done;
  if (isController(first.host)) return keepQuorum(run, first, false);
  return inOrder(
    () => keepCapacity(run, machines),
    () => drainNodes(run, machines),
  );
}

async function noteDatastoreVersion({ context }: StepRun, version: string): Promise<void> {
  const known = context.state.datastoreVersion;
  if (known === undefined || compareVersions(version, known) > 0)
    await context.saveState({ datastoreVersion: version });
}
