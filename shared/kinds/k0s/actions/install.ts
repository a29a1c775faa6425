/** Bringing hosts into the cluster. Nothing here resets a host, however it fails. */
import * as z from 'zod';
import { done, failed, sameJson, type Progress } from '../../../sdk/core.ts';
import { hasBinary, stage as stageBinary } from '../host/binary.ts';
import { invalidateTokens, issueToken, leaveEtcd } from '../host/cluster.ts';
import { claim, hooks, install } from '../host/service.ts';
import { isUpload, setupOf } from '../host/setup.ts';
import { lines, sectionsOf } from '../host/shell.ts';
import { isController, type Host } from '../spec/host.ts';
import { blankError, isOccupied, memberOf, type Machine } from '../survey.ts';
import { tagOf } from '../versions.ts';
import { action, inOrder, type Turn } from './turn.ts';

export const hostsGoal = z.object({ hosts: z.array(z.string()) });

export const stage = action(hostsGoal, 60, async (turn, goal) => {
  const { context } = turn;
  const version = tagOf(context.spec.version);
  await forgetGoneCluster(turn, goal.hosts);
  const machines = await turn.reach(goal.hosts);
  const todo = machines.filter(
    (machine) => !hasBinary(machine, version) || !machine.isOurs || turn.job(machine, 'download'),
  );
  // They are remembered before they are touched, so that no later manifest can lose track of one.
  const members = {
    ...Object.fromEntries(todo.map((machine) => [machine.label, memberOf(machine)])),
    ...context.state.members,
  };
  if (!sameJson(members, context.state.members)) await context.saveState({ members });
  return inOrder(
    () =>
      turn.upload(
        todo.filter((machine) => !turn.job(machine, 'download') && !hasBinary(machine, version)),
        ({ host }) => (host.k0s_binary_path === undefined ? [] : [host.k0s_sha256]),
      ),
    () =>
      turn.run(todo, 'download', (machine) =>
        lines(
          !machine.isOurs && claim(machine.host, context.marker),
          !hasBinary(machine, version) && stageBinary(machine, version, context.connection.release_url),
        ),
      ),
  );
});

/** Every create begins by staging. What is known of an earlier cluster goes only if that was confirmed gone. */
async function forgetGoneCluster(turn: Turn, labels: readonly string[]): Promise<void> {
  const { context } = turn;
  if (context.goneId === undefined || context.goneId !== context.state.id) return;
  const machines = await turn.reach(labels);
  if (machines.some((machine) => machine.isOurs && isOccupied(machine))) return;
  await context.saveState({
    id: undefined,
    members: {},
    datastoreVersion: undefined,
    upgradeBackup: undefined,
  });
}

/** Uploads what the hosts' files need, and sets them up. `extra` is asked only if a job is yet to be launched. */
export function setUp(
  turn: Turn,
  machines: readonly Machine[],
  extra: () => Promise<{ token?: string; archive?: string }> = async () => ({}),
): Promise<Progress> {
  const { spec } = turn.context;
  const setup = (machine: Machine): ReturnType<typeof setupOf> =>
    setupOf(spec, machine, turn.survey.machines);
  const waiting = machines.filter((machine) => !turn.job(machine, 'install'));
  return inOrder(
    () =>
      turn.upload(waiting, (machine) =>
        setup(machine)
          .files.filter(isUpload)
          .map(({ sha256 }) => sha256),
      ),
    async () => {
      const more = waiting.length > 0 ? await extra() : {};
      return turn.run(machines, 'install', (machine) =>
        install(machine, { version: tagOf(spec.version), setup: setup(machine), ...more }),
      );
    },
  );
}

export function afterHooks(
  turn: Turn,
  machines: readonly Machine[],
  ...occasions: ('install' | 'upgrade')[]
): Promise<Progress> {
  const commands = (host: Host): ReturnType<typeof hooks> => hooks(host, 'after', ...occasions, 'apply');
  const hooked = machines.filter(({ host }) => commands(host).length > 0);
  return turn.run(hooked, 'hooks', ({ host }) => lines(commands(host)));
}

export const initialise = action(hostsGoal, 60, async (turn, goal) => {
  const machines = await turn.look(goal.hosts);
  const todo = machines.filter((machine) => !machine.facts.running || turn.job(machine, 'install'));
  if (todo.some((machine) => !turn.job(machine, 'install'))) {
    turn.assertAllSeen();
    const rival = turn.survey.machines.find(
      ({ label, facts }) => facts.hasJoined && !goal.hosts.includes(label),
    );
    if (rival) return failed(`${rival.label} already holds a cluster, so a second one is not begun.`);
    const empty = todo.filter(({ facts }) => !facts.hasJoined);
    if (turn.context.state.id !== undefined && empty.length > 0) throw blankError(empty);
  }
  return inOrder(
    () => setUp(turn, todo),
    () => turn.ready(machines),
    () => afterHooks(turn, todo, 'install'),
  );
});

/** One controller, or any number of workers. */
export const join = action(hostsGoal, 60, async (turn, goal) => {
  const machines = await turn.look(goal.hosts);
  const outcome = await admit(turn, machines, goal.hosts);
  if (outcome.status === 'pending') return outcome;
  // The controller that issued the token has to be among those that answered.
  if (outcome.status === 'done') turn.assertAllSeen();
  const issuers = turn.survey.machines.filter(
    ({ facts, isOurs }) => isOurs && facts.hasTokens && facts.isApiReady,
  );
  const revoked = await turn.run(issuers, 'invalidate-token', ({ host }) => invalidateTokens(host));
  return revoked.status === 'pending' || outcome.status === 'done' ? revoked : outcome;
});

function admit(turn: Turn, machines: readonly Machine[], labels: readonly string[]): Promise<Progress> {
  const todo = machines.filter((machine) => !machine.facts.hasJoined || turn.job(machine, 'install'));
  const controller = todo.find((machine) => isController(machine.host) && !turn.job(machine, 'install'));
  return inOrder(
    () => (controller ? evictNamesake(turn, controller) : done),
    () =>
      setUp(turn, todo, async () => {
        const { host } = turn.leader(labels);
        const script = issueToken(host, turn.step, controller ? 'controller' : 'worker');
        const token = sectionsOf(await turn.context.send(() => turn.fleet.run(host, script)))('token');
        turn.context.redact(token);
        return { token };
      }),
    () => turn.ready(machines),
    () => afterHooks(turn, todo, 'install'),
  );
}

/** A rebuilt controller's address is still a member of etcd. Joining under it would split the cluster. */
async function evictNamesake(turn: Turn, { address, label }: Machine): Promise<Progress> {
  if (!(await turn.cluster([label])).etcd?.includes(address)) return done;
  return turn.run([turn.leader([label])], 'leave-etcd', ({ host }) => leaveEtcd(host, address));
}
