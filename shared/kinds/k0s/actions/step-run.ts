/**
 * One invocation of a step: connect, probe, launch what is missing, disconnect. A step is a sequence of stages,
 * each of which returns `done` at once if the probe shows that it is done, so a step resumes wherever it stopped.
 */
import type * as z from 'zod';
import {
  again,
  digestOf,
  done,
  failed,
  formatSeconds,
  pending,
  secondsOf,
  SlipwayError,
  TransientError,
  type Action,
  type Progress,
  type StartContext,
} from '../../../sdk/core.ts';
import { NO_CONTROLLER, problemOf, staleHeartbeatOf, withKubeletsWord } from '../health.ts';
import { viewCluster, type ClusterView, type View } from '../host/cluster.ts';
import { serviceLog } from '../host/init.ts';
import { launch, type Job, type Lease } from '../host/jobs.ts';
import { setupOf, type Setup } from '../host/setup.ts';
import type { Script } from '../host/shell.ts';
import {
  assertFilesRead,
  assertNoneBlank,
  assertReached,
  listLabels,
  requireLeader,
  shortList,
} from '../messages.ts';
import { isController } from '../spec/host.ts';
import { withFleet, type Fleet } from '../ssh/fleet.ts';
import { allHosts, isBlank, isOccupied, leaderOf, survey, type Machine, type Survey } from '../survey.ts';
import type { K0s } from '../types.ts';
import { cameUp } from './watching.ts';

/** Twice the engine's longest wait. */
const LEASE_SECONDS = 120;
/** Nothing new is begun after this, so that an invocation ends within a minute however many hosts it has. */
const WORKING_SECONDS = 30;
/** For this long, an invocation whose jobs were quick probes again and goes on, in place of a Wait state. */
const EAGER_SECONDS = 10;
/** Hosts are watched only this early in a wait, when most restarts end. The rest of it is spent in Wait states. */
const WATCH_SECONDS = 5;

type Stage = () => Progress | Promise<Progress>;
type ScriptFor = (machine: Machine) => Script;

export async function inOrder(...stages: Stage[]): Promise<Progress> {
  for (const stage of stages) {
    const progress = await stage();
    if (progress.status !== 'done') return progress;
  }
  return done;
}

/** Runs `cleanUp` before a step's outcome is reported, even a failure. */
export async function finishWith(outcome: Progress, cleanUp: Stage): Promise<Progress> {
  if (outcome.status === 'pending') return outcome;
  const cleaned = await cleanUp();
  return cleaned.status === 'pending' || outcome.status === 'done' ? cleaned : outcome;
}

/** Any probe may find the next thing to launch, and only `start` may send; so it is `start` that is polled. */
export function action<Goal>(
  goal: z.ZodType<Goal>,
  minutes: number,
  perform: (run: StepRun, goal: Goal) => Promise<Progress>,
): Action<K0s, Goal> {
  return {
    goal,
    deadlineSeconds: minutes * 60,
    // A launch that arrives late finds its name taken.
    settleSeconds: 10,
    isQuick: true,
    start: (context, wanted) =>
      withFleet(context, (fleet) => goOn(context, fleet, (run) => perform(run, wanted))),
    check: async () => again('Checking the hosts.'),
  };
}

async function goOn(
  context: StartContext<K0s>,
  fleet: Fleet,
  perform: (run: StepRun) => Promise<Progress>,
): Promise<Progress> {
  const timeUp = AbortSignal.timeout(EAGER_SECONDS * 1000);
  let run = new StepRun(context, fleet);
  let progress = await perform(run);
  while (progress.status === 'pending' && run.hasNews && !timeUp.aborted) {
    const last = progress;
    run = new StepRun(context, fleet);
    progress = await perform(run).catch((error: unknown) => {
      // What was sent is known to have ended, so this need not be waited out as if it were in doubt.
      if (!(error instanceof TransientError)) throw error;
      run.hasNews = false;
      return last;
    });
  }
  return progress;
}

export class StepRun {
  readonly context: StartContext<K0s>;
  readonly fleet: Fleet;
  /** Names this step's jobs and files on the hosts. */
  readonly stepKey: string;
  /** What the latest probe found. */
  survey: Survey = { machines: [], unreachable: [] };
  /** A job that was sent has ended, or a host has come up, so another probe would get further. */
  hasNews = false;
  readonly #lease: Lease;
  readonly #overtime = AbortSignal.timeout(WORKING_SECONDS * 1000);
  #concernsController = true;
  #cluster: Promise<ClusterView> | undefined;

  constructor(context: StartContext<K0s>, fleet: Fleet) {
    this.context = context;
    this.fleet = fleet;
    this.stepKey = digestOf(context.stepId).slice(0, 12);
    this.#lease = { holder: context.marker, seconds: Math.ceil(LEASE_SECONDS / context.clock.timeScale) };
  }

  get isOvertime(): boolean {
    return this.#overtime.aborted;
  }

  /** Probes these hosts and the controllers, and holds their locks. Some may be unreachable. */
  async probe(labels: readonly string[]): Promise<Machine[]> {
    const wanted = allHosts(this.context).filter(
      ({ label, host }) => labels.includes(label) || isController(host),
    );
    this.#concernsController = wanted.some(({ label, host }) => labels.includes(label) && isController(host));
    this.survey = await survey(this.fleet, wanted, this.#lease);
    const locked = this.survey.machines.find(({ facts }) => facts.lockedBy !== undefined);
    if (locked) throw lockedOut(locked);
    return this.survey.machines.filter(({ label }) => labels.includes(label));
  }

  /** Like `probeReachable`, for hosts that have been given something of the cluster, and so must show it. */
  async probeMembers(labels: readonly string[]): Promise<Machine[]> {
    const machines = await this.probeReachable(labels);
    this.#assertNotBlank(machines);
    return machines;
  }

  /** For a conclusion that rests on every controller: none may be unreachable or empty. */
  assertAllSeen(): void {
    assertReached(this.survey.unreachable);
    this.#assertNotBlank(this.survey.machines);
  }

  /** Like `probe`, but these hosts have to be reachable, and must not be another cluster's. */
  async probeReachable(labels: readonly string[]): Promise<Machine[]> {
    const machines = await this.probe(labels);
    assertReached(this.survey.unreachable.filter(({ label }) => labels.includes(label)));
    const foreign = machines.find((machine) => !machine.isOurs && isOccupied(machine));
    if (foreign)
      throw new SlipwayError('refused', `${foreign.label} now runs a k0s that is not this cluster's.`);
    // What such a job is changing cannot be judged yet.
    const busy = machines.find(({ facts }) =>
      facts.jobs.some((job) => job.state === 'running' && !job.name.startsWith(this.stepKey)),
    );
    if (busy) throw new TransientError(`${busy.label} is still busy with the work of an earlier step.`);
    assertFilesRead(machines);
    return machines;
  }

  leader(avoid: readonly string[] = []): Machine {
    // A controller that is about to be removed would hand out tokens that point at itself.
    const staying = this.survey.machines.filter(({ host }) => this.context.spec.hosts.includes(host));
    return leaderOf(staying, avoid) ?? requireLeader(this.survey, avoid);
  }

  cluster(avoid: readonly string[] = []): Promise<ClusterView> {
    const leader = this.leader(avoid);
    return (this.#cluster ??= viewCluster(this.fleet, leader, this.#concernsController));
  }

  async view(): Promise<View> {
    return { ...this.survey, cluster: leaderOf(this.survey.machines) && (await this.cluster()) };
  }

  setup(machine: Machine, cluster?: ClusterView): Setup {
    return setupOf(this.context, machine, { ...this.survey, cluster });
  }

  job({ facts }: Machine, name: string): Job | undefined {
    return facts.jobs.find((job) => job.name === `${this.stepKey}-${name}`);
  }

  /** The hosts on which this step has not launched the job yet. */
  awaiting(machines: readonly Machine[], name: string): Machine[] {
    return machines.filter((machine) => !this.job(machine, name));
  }

  /** Runs a job once on each host, `concurrency` at a time. A failure is reported once the others have ended. */
  async launch(machines: readonly Machine[], name: string, script: ScriptFor): Promise<Progress> {
    const failures = this.failures(machines, name);
    const running = machines.filter((machine) => this.job(machine, name)?.state === 'running');
    if (failures.length > 0 && running.length === 0) return failed(shortList(failures, '; '));
    return this.launchAll(failures.length > 0 ? running : machines, name, script);
  }

  /** Like `launch`, but goes on with the other hosts after a failure, and leaves it to the caller to report. */
  async launchAll(machines: readonly Machine[], name: string, script: ScriptFor): Promise<Progress> {
    const left = machines.filter((machine) => (this.job(machine, name)?.state ?? 'running') === 'running');
    if (left.length === 0) return done;
    const idle = left.filter(({ facts }) => !facts.jobs.some(({ state }) => state === 'running'));
    const room = (this.context.spec.concurrency || Infinity) - (left.length - idle.length);
    let ended = 0;
    await this.#sendEach(idle.slice(0, Math.max(0, room)), async (machine) => {
      const launching = launch(machine.host, this.stepKey, name, script(machine), this.#lease);
      const output = await this.fleet.run(machine.host, launching);
      if (output.endsWith('locked\n')) throw lockedOut(machine);
      if (output.endsWith('ended\n')) ended += 1;
    });
    this.hasNews = ended === left.length;
    return pending(`Running "${name}" on ${listLabels(left)}.`);
  }

  failures(machines: readonly Machine[], name: string): string[] {
    return machines.flatMap((machine) => {
      const job = this.job(machine, name);
      return job?.state === 'failed' ? [`${machine.label}: ${job.log}`] : [];
    });
  }

  /** Waits for the hosts to do their work. After `wait_timeout` it fails, with the end of their logs. */
  async ready(machines: readonly Machine[]): Promise<Progress> {
    const { spec } = this.context;
    const view = await this.view();
    const problem = (machine: Machine): string | undefined => {
      const wasRestarted = this.job(machine, 'install') ?? this.job(machine, 'swap');
      return (
        problemOf(spec, withKubeletsWord(machine, view.cluster), view) ??
        (wasRestarted && staleHeartbeatOf(spec, machine, view))
      );
    };
    const unready = machines.filter((machine) => problem(machine) !== undefined);
    if (unready.length === 0) return done;
    // If no controller can be reached, these hosts may well be healthy.
    if (unready.every((machine) => problem(machine) === NO_CONTROLLER)) this.assertAllSeen();
    const problems = unready.map((machine) => `${machine.label}: ${problem(machine)}`);
    const summary = `${shortList(problems, '; ')}.`;
    const limit = secondsOf(spec.wait_timeout);
    const waited = await this.waited('ready');
    if (waited < WATCH_SECONDS) this.hasNews = await cameUp(this, unready, view);
    if (waited < limit) return pending(summary);
    const logs = await this.fleet.each(unready.slice(0, 3), async (machine) => {
      const log = await this.fleet.run(machine.host, serviceLog(machine));
      return `The log of ${machine.label} ends: ${log.trim()}`;
    });
    return failed(
      `Not ready after ${formatSeconds(limit)} (spec.wait_timeout). ${summary} ${logs.join(' ')}`,
    );
  }

  /** Seconds since this step first waited for `what`. */
  async waited(what: string): Promise<number> {
    const { clock, state } = this.context;
    const subject = `${this.stepKey}-${what}`;
    if (state.waiting?.for === subject) return clock.secondsSince(state.waiting.since);
    await this.context.saveState({ waiting: { for: subject, since: clock.now() } });
    return 0;
  }

  #assertNotBlank(machines: readonly Machine[]): void {
    const { spec } = this.context;
    assertNoneBlank(machines.filter((machine) => spec.hosts.includes(machine.host) && isBlank(machine)));
  }

  async #sendEach<Item>(items: readonly Item[], mutate: (item: Item) => Promise<void>): Promise<void> {
    let hasBegun = false;
    await this.fleet.each(items, async (item) => {
      // However slow the probe was, each invocation gets something done.
      if (hasBegun && this.isOvertime) return;
      hasBegun = true;
      await this.context.send(() => mutate(item));
    });
  }
}

function lockedOut({ label }: Machine): TransientError {
  const message = `${label} is locked by another Slipway. Its lock expires two minutes after it stops.`;
  return new TransientError(message, { hadNoEffect: true });
}
