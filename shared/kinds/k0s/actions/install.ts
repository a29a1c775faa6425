/** Bringing hosts into the cluster. Nothing here resets a host, however it fails. */
import * as z from 'zod';
import { done, failed, sameJson, SlipwayError, type Progress } from '../../../sdk/core.ts';
import { hasBinary, stage as stageBinary } from '../host/binary.ts';
import { invalidateTokens, issueToken, leaveEtcd } from '../host/cluster.ts';
import { claim, hooks, install, prepare, type Entry, type Occasion } from '../host/service.ts';
import { lines, sectionsOf, type Script } from '../host/shell.ts';
import { assertNoneBlank, ownBinaryProblem } from '../messages.ts';
import { controllersOf, labelsOf, type Host } from '../spec/host.ts';
import { isOccupied, listed, memberOf, type Machine } from '../survey.ts';
import { tagOf } from '../versions.ts';
import { action, finishWith, inOrder, type StepRun } from './step-run.ts';
import { binaryToSend, filesToSend, transfer } from './transfer.ts';

export const hostsGoal = z.object({ hosts: z.array(z.string()) });
export const NO_CLUSTER = {
  id: undefined,
  members: {},
  datastoreVersion: undefined,
  formerAddresses: undefined,
  hasHadNetwork: undefined,
};

/** Gets k0s onto the hosts. One that is to change its version also gets its files, and has its config checked. */
export const stage = action(hostsGoal, 60, async (run, goal) => {
  const { context } = run;
  const version = tagOf(context.spec.version);
  await forgetGoneCluster(run);
  const machines = await run.probeReachable(goal.hosts);
  assertHaveOwnBinary(machines, version);
  const isMoving = ({ facts }: Machine): boolean =>
    facts.hasJoined && (facts.running?.version ?? facts.installed) !== version;
  const todo = machines.filter(
    (machine) =>
      !hasBinary(machine, version) || !machine.isOurs || isMoving(machine) || run.job(machine, 'download'),
  );
  // They are saved before they are touched, so that no later manifest can lose track of one.
  const members = {
    ...Object.fromEntries(todo.map((machine) => [machine.label, memberOf(machine)])),
    ...context.state.members,
  };
  if (!sameJson(members, context.state.members)) await context.saveState({ members, wasReset: undefined });
  const waiting = run.awaiting(todo, 'download');
  const lacking = waiting.filter((machine) => !hasBinary(machine, version));
  const script = (machine: Machine): Script =>
    lines(
      !machine.isOurs && claim(machine.host, context.marker),
      !hasBinary(machine, version) && stageBinary(machine, version, context.connection.release_url),
      isMoving(machine) && prepare(machine, version, run.setup(machine)),
    );
  return inOrder(
    () =>
      transfer(
        run,
        lacking.flatMap((machine) => binaryToSend(run, machine, version)),
      ),
    () => sendFiles(run, waiting.filter(isMoving)),
    () => run.launch(todo, 'download', script),
  );
});

/** The plan checked it too, but the binary is someone else's to change at any time. */
export function assertHaveOwnBinary(machines: readonly Machine[], version: string): void {
  for (const machine of machines) {
    const problem = ownBinaryProblem(machine, version);
    if (problem) throw new SlipwayError('refused', `${machine.label} ${problem}`);
  }
}

/** Sends the uploads that the hosts' files need. */
export function sendFiles(run: StepRun, machines: readonly Machine[]): Promise<Progress> {
  return transfer(
    run,
    machines.flatMap((machine) => filesToSend(run, machine, run.setup(machine).files)),
  );
}

/** Every create begins by staging. What is known of an earlier cluster goes only if that was confirmed gone. */
async function forgetGoneCluster(run: StepRun): Promise<void> {
  const { context } = run;
  if (context.goneId === undefined || context.goneId !== context.state.id) return;
  const machines = await run.probeReachable(labelsOf(listed(context)));
  if (machines.some((machine) => machine.isOurs && isOccupied(machine))) return;
  await context.saveState({ ...NO_CLUSTER, upgradeBackup: undefined });
}

/** Uploads what the hosts' files need, and sets them up. `enter` is called only if a job is yet to be launched. */
export async function setUp(
  run: StepRun,
  machines: readonly Machine[],
  enter?: () => Promise<Entry>,
): Promise<Progress> {
  const version = tagOf(run.context.spec.version);
  const waiting = run.awaiting(machines, 'install');
  assertHaveOwnBinary(waiting, version);
  const uploaded = await sendFiles(run, waiting);
  if (uploaded.status !== 'done') return uploaded;
  const entry = enter && waiting.length > 0 ? await enter() : {};
  return run.launch(machines, 'install', (machine) => install(machine, version, run.setup(machine), entry));
}

export function afterHooks(
  run: StepRun,
  machines: readonly Machine[],
  ...occasions: Occasion[]
): Promise<Progress> {
  const commands = (host: Host): Script[] => hooks(host, 'after', ...occasions, 'apply');
  const hooked = machines.filter(({ host }) => commands(host).length > 0);
  return run.launch(hooked, 'hooks', ({ host }) => lines(commands(host)));
}

export const initialise = action(hostsGoal, 60, async (run, goal) => {
  const machines = await run.probeMembers(goal.hosts);
  const todo = machines.filter((machine) => !machine.facts.running || run.job(machine, 'install'));
  if (run.awaiting(todo, 'install').length > 0) {
    run.assertAllSeen();
    const other = run.survey.machines.find(
      ({ label, facts }) => facts.hasJoined && !goal.hosts.includes(label),
    );
    if (other) return failed(`${other.label} already holds a cluster, so a second one is not begun.`);
    if (run.context.state.id !== undefined) assertNoneBlank(todo.filter(({ facts }) => !facts.hasJoined));
  }
  return inOrder(
    () => setUp(run, todo),
    () => run.ready(machines),
    () => afterHooks(run, todo, 'install'),
  );
});

/** One controller, or any number of workers. */
export const join = action(hostsGoal, 60, async (run, goal) => {
  const machines = await run.probeMembers(goal.hosts);
  const todo = machines.filter((machine) => !machine.facts.hasJoined || run.job(machine, 'install'));
  const [controller] = controllersOf(run.awaiting(todo, 'install'));
  const outcome = await inOrder(
    () => (controller ? removeStaleMember(run, controller) : done),
    () =>
      setUp(run, todo, async () => {
        const { host } = run.leader(goal.hosts);
        const script = issueToken(host, run.stepKey, controller ? 'controller' : 'worker');
        const token = sectionsOf(await run.context.send(() => run.fleet.run(host, script)))('token');
        run.context.redact(token);
        return { token };
      }),
    () => run.ready(machines),
    () => afterHooks(run, todo, 'install'),
  );
  // The controller that issued the token has to be among those that were reached.
  if (outcome.status === 'done') run.assertAllSeen();
  const issuers = run.survey.machines.filter(
    ({ facts, isOurs }) => isOurs && facts.hasTokens && facts.isApiReady,
  );
  return finishWith(outcome, () =>
    run.launch(issuers, 'invalidate-token', ({ host }) => invalidateTokens(host)),
  );
});

/** A rebuilt controller's address is still a member of etcd. Joining under it would split the cluster. */
async function removeStaleMember(run: StepRun, { address, label }: Machine): Promise<Progress> {
  if (!(await run.cluster([label])).etcd?.includes(address)) return done;
  return run.launch([run.leader([label])], 'leave-etcd', ({ host }) => leaveEtcd(host, address));
}
