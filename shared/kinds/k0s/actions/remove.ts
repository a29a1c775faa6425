/** Taking hosts out of a cluster, and taking a cluster down. */
import { done, failed, pending, type Progress } from '../../../sdk/core.ts';
import { deleteRecords, leaveEtcd } from '../host/cluster.ts';
import { isController, runsPods } from '../spec/host.ts';
import { describeUnreachable, isBlank, isOccupied, listOf, unreachableError } from '../survey.ts';
import { drainNodes, keepCapacity, keepQuorum, releasing } from './guards.ts';
import { hostsGoal } from './install.ts';
import { hasResetJob, resetFailures, resetHosts } from './reset.ts';
import { action, inOrder, type Turn } from './turn.ts';

/** How long a delete waits for a host that does not answer before it goes on without it. */
const PATIENCE_SECONDS = 60;
/** How long a host has to look empty before it is removed with no drain. */
const CONFIRM_SECONDS = 90;

/** One controller, or one batch of workers. The cluster's side is done from a controller that stays. */
export const remove = action(hostsGoal, 120, async (turn, { hosts: labels }) => {
  const { context } = turn;
  const members = labels.flatMap((label) => context.state.members[label] ?? []);
  if (members.length === 0) return done;
  const machines = await turn.look(labels);
  const waiting = machines.filter((machine) => !hasResetJob(turn, machine));
  const blank = waiting.filter(isBlank).map(({ label }) => label);
  if (blank.length > 0 && (await turn.waited('blank')) < CONFIRM_SECONDS)
    return pending(`Nothing of the cluster was found on ${listOf(blank)}. Waiting to confirm that.`);
  const untouched = waiting.filter(isOccupied);
  // A name or an address may have passed to a host that stays.
  const staying = Object.entries(context.state.members).filter(([label]) => !labels.includes(label));
  const gone = members.filter(
    ({ node, address }) => !staying.some(([, other]) => other.node === node || other.address === address),
  );
  const nodes = gone.map(({ node }) => node);
  const controller = gone.find(({ host }) => isController(host));

  const emptied = await inOrder(
    () => {
      const [first] = untouched;
      if (!first) return done;
      return isController(first.host) ? keepQuorum(turn, first, true) : keepCapacity(turn, untouched);
    },
    () =>
      drainNodes(
        turn,
        untouched.filter(({ host }) => runsPods(host)),
        labels,
      ),
  );
  if (emptied.status !== 'done') return releasing(turn, nodes, emptied);

  return inOrder(
    // It leaves while it still runs: of two members, the other could not remove it afterwards.
    async () => {
      if (!controller || !(await turn.cluster(labels)).etcd?.includes(controller.address)) return done;
      const left = await turn.run([turn.leader(labels)], 'leave-etcd', ({ host }) =>
        leaveEtcd(host, controller.address),
      );
      return left.status === 'done' ? pending(`etcd still lists ${controller.address}.`) : left;
    },
    () => resetHosts(turn, machines),
    () => {
      const failures = resetFailures(turn, machines);
      return failures.length > 0 ? failed(listOf(failures, '; ')) : done;
    },
    () =>
      turn.run(nodes.length > 0 ? [turn.leader(labels)] : [], 'delete-nodes', ({ host }) =>
        deleteRecords(host, nodes, controller ? [controller.node] : []),
      ),
    () => forget(turn, labels),
  );
});

/** Workers first, and every host that can be reached, whatever becomes of the others. */
export const destroy = action(hostsGoal, 60, async (turn, { hosts: labels }) => {
  const machines = await turn.glance(labels);
  const { unreachable } = turn.survey;
  return inOrder(
    () =>
      resetHosts(
        turn,
        machines.filter(({ host }) => !isController(host)),
      ),
    async () =>
      unreachable.length > 0 && (await turn.waited('hosts')) < PATIENCE_SECONDS
        ? pending(describeUnreachable(unreachable))
        : done,
    () =>
      resetHosts(
        turn,
        machines.filter(({ host }) => isController(host)),
      ),
    async () => {
      const problems = resetFailures(turn, machines);
      const mayPass = unreachable.length > 0 && unreachable.every(({ hasReplied }) => hasReplied);
      if (mayPass && problems.length === 0) throw unreachableError(unreachable);
      if (unreachable.length > 0) problems.push(describeUnreachable(unreachable));
      if (problems.length > 0) return failed(`Every other host was reset. ${listOf(problems, '; ')}`);
      await turn.context.saveState({ id: undefined, members: {}, datastoreVersion: undefined });
      return done;
    },
  );
});

/** Its key goes too: the address may come back as another machine. */
async function forget({ context }: Turn, labels: readonly string[]): Promise<Progress> {
  const without = <Value>(record: Record<string, Value>): Record<string, Value> =>
    Object.fromEntries(Object.entries(record).filter(([label]) => !labels.includes(label)));
  await context.saveState({
    members: without(context.state.members),
    hostKeys: without(context.state.hostKeys),
  });
  return done;
}
