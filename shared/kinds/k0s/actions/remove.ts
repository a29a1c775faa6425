/** Taking hosts out of a cluster, and taking a cluster down. */
import { done, failed, pending, type Progress } from '../../../sdk/core.ts';
import { configOf } from '../config.ts';
import { deleteRecords, leaveEtcd } from '../host/cluster.ts';
import { reset, resetIfOwned } from '../host/service.ts';
import type { Script } from '../host/shell.ts';
import { assertReached, describeUnreachable, listLabels, shortList } from '../messages.ts';
import { controllersOf, isController, workersOf } from '../spec/host.ts';
import { isBlank, isOccupied, type Machine } from '../survey.ts';
import { takeOut, uncordonNodes } from './guards.ts';
import { hostsGoal, NO_CLUSTER } from './install.ts';
import { action, finishWith, inOrder, type StepRun } from './step-run.ts';

/** How long a delete waits for an unreachable host before it goes on without it. */
const UNREACHABLE_SECONDS = 60;
/** How long a host has to appear empty before it is removed with no drain. */
const CONFIRM_SECONDS = 90;

const RESET = 'reset';
const RESET_IF_OWNED = 'reset-if-owned';

/** One controller, or one batch of workers. The cluster's side is done from a controller that stays. */
export const remove = action(hostsGoal, 120, async (run, { hosts: labels }) => {
  const { context } = run;
  const members = labels.flatMap((label) => context.state.members[label] ?? []);
  if (members.length === 0) return done;
  const machines = await run.probeMembers(labels);
  const waiting = run.awaiting(run.awaiting(machines, RESET), RESET_IF_OWNED);
  const blank = waiting.filter(isBlank);
  if (blank.length > 0 && (await run.waited('blank')) < CONFIRM_SECONDS)
    return pending(`Nothing of the cluster was found on ${listLabels(blank)}. Waiting to confirm that.`);
  // A name or an address may have passed to a host that stays.
  const staying = Object.entries(context.state.members).filter(([label]) => !labels.includes(label));
  const gone = members.filter(
    ({ node, address }) => !staying.some(([, other]) => other.node === node || other.address === address),
  );
  const controller = gone.find(({ host }) => isController(host));

  const emptied = await takeOut(run, waiting.filter(isOccupied), labels);
  if (emptied.status !== 'done') return finishWith(emptied, () => uncordonNodes(run, gone));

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
      run.launch(gone.length > 0 ? [run.leader(labels)] : [], 'delete-nodes', ({ host }) =>
        deleteRecords(host, gone),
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
      const mayPass = unreachable.every(({ hasReplied }) => hasReplied);
      if (mayPass && problems.length === 0) assertReached(unreachable);
      if (unreachable.length > 0) problems.push(describeUnreachable(unreachable));
      if (problems.length > 0) return failed(`Every other host was reset. ${shortList(problems, '; ')}`);
      const hadJob = (job: string): boolean => machines.some((machine) => run.job(machine, job));
      await run.context.saveState({ ...NO_CLUSTER, wasReset: hadJob(RESET) && !hadJob(RESET_IF_OWNED) });
      return done;
    },
  );
});

/** Its key goes too: the address may come back as another machine. */
async function forget({ context }: StepRun, labels: readonly string[]): Promise<Progress> {
  const without = <Value>(record: Record<string, Value>): Record<string, Value> =>
    Object.fromEntries(Object.entries(record).filter(([label]) => !labels.includes(label)));
  const { members, hostKeys, formerAddresses = [] } = context.state;
  const addresses = labels
    .flatMap((label) => members[label] ?? [])
    .flatMap(({ host, address }) => (isController(host) ? [host.ssh.address, address] : []));
  await context.saveState({
    members: without(members),
    hostKeys: without(hostKeys),
    formerAddresses: [...new Set([...formerAddresses, ...addresses])],
  });
  return done;
}

/** Goes on after a failure. `resetFailures` returns those. */
function resetHosts(run: StepRun, machines: readonly Machine[]): Promise<Progress> {
  const { marker, state, spec } = run.context;
  const resetBlank = (machine: Machine): Script => {
    const config = isController(machine.host) ? configOf(spec.config) : undefined;
    const owner = state.members[machine.label]?.adoptedFrom || marker;
    return resetIfOwned({ ...machine, facts: { ...machine.facts, hasJoined: true, config } }, owner);
  };
  return inOrder(
    () => run.launchAll(needing(run, machines, RESET), RESET, reset),
    () => run.launchAll(needing(run, machines, RESET_IF_OWNED), RESET_IF_OWNED, resetBlank),
  );
}

function resetFailures(run: StepRun, machines: readonly Machine[]): string[] {
  return [RESET, RESET_IF_OWNED].flatMap((job) => run.failures(needing(run, machines, job), job));
}

function needing(run: StepRun, machines: readonly Machine[], job: string): Machine[] {
  return machines.filter((machine) => jobFor(run, machine) === job);
}

/** A member that shows nothing of the cluster gets a reset all the same, which checks on the host whose it is. */
function jobFor(run: StepRun, machine: Machine): string | undefined {
  const { facts, isOurs, label } = machine;
  if (run.job(machine, RESET)) return RESET;
  if (isOurs && (isOccupied(machine) || facts.owner !== undefined))
    return hasMoved(run, machine) ? undefined : RESET;
  const isTaken = facts.owner !== undefined || facts.hasJoined || facts.running !== undefined;
  return !isTaken && run.context.state.members[label] ? RESET_IF_OWNED : undefined;
}

/** An imported worker may name no owner. Then only its API server shows that it has joined another cluster. */
function hasMoved({ context: { state } }: StepRun, { facts, label }: Machine): boolean {
  const known = state.members[label]?.apiAddress;
  if (facts.owner !== undefined || known === undefined || facts.apiAddress === undefined) return false;
  return ![known, ...Object.values(state.members).map(({ address }) => address)].includes(facts.apiAddress);
}
