/** Taking hosts out of a cluster, and taking a cluster down. */
import { done, failed, pending, type Progress } from '../../../sdk/core.ts';
import { deleteRecords, leaveEtcd } from '../host/cluster.ts';
import { isController, runsPods } from '../spec/host.ts';
import {
  controllersOf,
  describeUnreachable,
  isBlank,
  isOccupied,
  listLabels,
  shortList,
  unreachableError,
  workersOf,
} from '../survey.ts';
import { drainNodes, keepCapacity, keepQuorum, uncordonAfter } from './guards.ts';
import { hostsGoal } from './install.ts';
import { hasResetJob, resetFailures, resetHosts } from './reset.ts';
import { action, inOrder, type StepRun } from './step-run.ts';

/** How long a delete waits for an unreachable host before it goes on without it. */
const UNREACHABLE_SECONDS = 60;
/** How long a host has to appear empty before it is removed with no drain. */
const CONFIRM_SECONDS = 90;

/** One controller, or one batch of workers. The cluster's side is done from a controller that stays. */
export const remove = action(hostsGoal, 120, async (run, { hosts: labels }) => {
  const { context } = run;
  const members = labels.flatMap((label) => context.state.members[label] ?? []);
  if (members.length === 0) return done;
  const machines = await run.probeMembers(labels);
  const waiting = machines.filter((machine) => !hasResetJob(run, machine));
  const blank = waiting.filter(isBlank);
  if (blank.length > 0 && (await run.waited('blank')) < CONFIRM_SECONDS)
    return pending(`Nothing of the cluster was found on ${listLabels(blank)}. Waiting to confirm that.`);
  const untouched = waiting.filter(isOccupied);
  // A name or an address may have passed to a host that stays.
  const staying = Object.entries(context.state.members).filter(([label]) => !labels.includes(label));
  const gone = members.filter(
    ({ node, address }) => !staying.some(([, other]) => other.node === node || other.address === address),
  );
  const nodes = gone.map(({ node }) => node);
  const controller = gone.find(({ host }) => isController(host));

  const withPods = untouched.filter(({ host }) => runsPods(host));
  const emptied = await inOrder(
    () => {
      const [first] = untouched;
      if (!first) return done;
      return isController(first.host) ? keepQuorum(run, first, true) : keepCapacity(run, untouched);
    },
    () => drainNodes(run, withPods, labels),
  );
  if (emptied.status !== 'done') return uncordonAfter(run, gone, emptied);

  return inOrder(
    // It leaves while it still runs: of two members, the other could not remove it afterwards.
    async () => {
      if (!controller || !(await run.cluster(labels)).etcd?.includes(controller.address)) return done;
      const left = await run.launch([run.leader(labels)], 'leave-etcd', ({ host }) =>
        leaveEtcd(host, controller.address),
      );
      return left.status === 'done' ? pending(`etcd still lists ${controller.address}.`) : left;
    },
    () => resetHosts(run, machines),
    () => {
      const failures = resetFailures(run, machines);
      return failures.length > 0 ? failed(shortList(failures, '; ')) : done;
    },
    () =>
      run.launch(nodes.length > 0 ? [run.leader(labels)] : [], 'delete-nodes', ({ host }) =>
        deleteRecords(host, nodes, controller ? [controller.node] : []),
      ),
    () => forget(run, labels),
  );
});

/** Workers first, and every host that can be reached, whatever becomes of the others. */
export const destroy = action(hostsGoal, 60, async (run, { hosts: labels }) => {
  const machines = await run.probe(labels);
  const { unreachable } = run.survey;
  return inOrder(
    () => resetHosts(run, workersOf(machines)),
    async () =>
      unreachable.length > 0 && (await run.waited('hosts')) < UNREACHABLE_SECONDS
        ? pending(describeUnreachable(unreachable))
        : done,
    () => resetHosts(run, controllersOf(machines)),
    async () => {
      const problems = resetFailures(run, machines);
      const mayPass = unreachable.length > 0 && unreachable.every(({ hasReplied }) => hasReplied);
      if (mayPass && problems.length === 0) throw unreachableError(unreachable);
      if (unreachable.length > 0) problems.push(describeUnreachable(unreachable));
      if (problems.length > 0) return failed(`Every other host was reset. ${shortList(problems, '; ')}`);
      await run.context.saveState({ id: undefined, members: {}, datastoreVersion: undefined });
      return done;
    },
  );
});

/** Its key goes too: the address may come back as another machine. */
async function forget({ context }: StepRun, labels: readonly string[]): Promise<Progress> {
  const without = <Value>(record: Record<string, Value>): Record<string, Value> =>
    Object.fromEntries(Object.entries(record).filter(([label]) => !labels.includes(label)));
  await context.saveState({
    members: without(context.state.members),
    hostKeys: without(context.state.hostKeys),
  });
  return done;
}
