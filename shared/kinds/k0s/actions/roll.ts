/** Restarting hosts that are in the cluster: one controller, or one batch of workers. */
import { done, type Progress } from '../../../sdk/core.ts';
import { swapBinary } from '../host/service.ts';
import { setupOf } from '../host/setup.ts';
import { isController } from '../spec/host.ts';
import type { Machine } from '../survey.ts';
import { compareVersions, tagOf } from '../versions.ts';
import { drainNodes, keepCapacity, keepQuorum, releasing } from './guards.ts';
import { afterHooks, hostsGoal, setUp } from './install.ts';
import { action, inOrder, type Turn } from './turn.ts';

export function runsVersion({ facts }: Machine, version: string): boolean {
  return facts.installed === version && facts.running?.version === version;
}

/** Forward or back: the goal is the spec's version. */
export const changeVersion = action(hostsGoal, 120, async (turn, goal) => {
  const version = tagOf(turn.context.spec.version);
  const machines = (await turn.look(goal.hosts)).filter(({ facts }) => facts.hasJoined);
  const todo = machines.filter((machine) => !runsVersion(machine, version) || turn.job(machine, 'swap'));
  const outcome = await inOrder(
    () =>
      takeOut(
        turn,
        todo.filter((machine) => !turn.job(machine, 'swap')),
      ),
    async () => {
      if (todo.some(({ host }) => isController(host))) await noteDatastoreVersion(turn, version);
      return turn.run(todo, 'swap', (machine) => swapBinary(machine, version));
    },
    () => turn.ready(machines),
    () => afterHooks(turn, todo, 'upgrade'),
  );
  return releasing(
    turn,
    machines.map(({ node }) => node),
    outcome,
  );
});

export const reconfigure = action(hostsGoal, 120, async (turn, goal) => {
  const machines = await turn.look(goal.hosts);
  const differs = (machine: Machine): boolean =>
    !machine.facts.running ||
    setupOf(turn.context.spec, machine, turn.survey.machines).differences.length > 0;
  const todo = machines.filter((machine) => differs(machine) || turn.job(machine, 'install'));
  const outcome = await inOrder(
    () =>
      takeOut(
        turn,
        todo.filter((machine) => !turn.job(machine, 'install')),
      ),
    () => setUp(turn, todo),
    // Several stopped controllers have no quorum until enough of them are started.
    () => (todo.length > 0 && lacksQuorum(turn, machines) ? done : turn.ready(machines)),
    () => afterHooks(turn, todo),
  );
  return releasing(
    turn,
    machines.map(({ node }) => node),
    outcome,
  );
});

function lacksQuorum({ survey }: Turn, machines: readonly Machine[]): boolean {
  const controllers = survey.machines.filter(({ host, facts }) => isController(host) && facts.hasJoined);
  const running = controllers.filter(({ facts }) => facts.running);
  return machines.every((machine) => running.includes(machine)) && running.length * 2 <= controllers.length;
}

/** Controllers are not drained: their pods keep running while k0s restarts. */
function takeOut(turn: Turn, machines: readonly Machine[]): Progress | Promise<Progress> {
  const [first] = machines;
  if (!first) return done;
  if (isController(first.host)) return keepQuorum(turn, first, false);
  return inOrder(
    () => keepCapacity(turn, machines),
    () => drainNodes(turn, machines),
  );
}

async function noteDatastoreVersion({ context }: Turn, version: string): Promise<void> {
  const known = context.state.datastoreVersion;
  if (known === undefined || compareVersions(version, known) > 0)
    await context.saveState({ datastoreVersion: version });
}
