/** What has to hold before a working host is taken out of service. Each is judged on the latest probe. */
import { done, pending, type Progress } from '../../../sdk/core.ts';
import { disruptionLimit } from '../health.ts';
import { cordonable, drain, uncordon } from '../host/cluster.ts';
import { shortList } from '../messages.ts';
import { isController, runsPods, workersOf } from '../spec/host.ts';
import { evictTaintOf, isDrainedForRestart } from '../spec/spec.ts';
import { leaderOf, listed, type Machine } from '../survey.ts';
import type { Member } from '../types.ts';
import type { StepRun } from './step-run.ts';

/** Guards and drains one controller, or one batch of workers. `leaving` names the hosts that the step removes. */
export async function takeOut(
  run: StepRun,
  batch: readonly Machine[],
  leaving?: string[],
): Promise<Progress> {
  const [first] = batch;
  if (!first) return done;
  const allowed = isController(first.host)
    ? await keepQuorum(run, first, leaving !== undefined)
    : await keepCapacity(run, batch);
  const { spec } = run.context;
  const machines = batch.filter(({ host }) => (leaving ? runsPods(host) : isDrainedForRestart(spec, host)));
  if (allowed.status !== 'done' || spec.no_drain || machines.length === 0) return allowed;

  // Its restart may be what brings the API back.
  if (!leaving && isController(first.host) && !leaderOf(run.survey.machines)) return done;
  const cluster = await run.cluster(leaving);
  // The controller that began the drain sees it through, even if an earlier one has come back since.
  const leader = run.survey.machines.find((machine) => run.job(machine, 'drain')) ?? run.leader(leaving);
  if (!run.job(leader, 'drain'))
    await run.context.saveState({ cordoned: { step: run.stepKey, nodes: cordonable(machines, cluster) } });
  return run.launch([leader], 'drain', ({ host }) => drain(host, machines, cluster, spec));
}

/** etcd has to keep its majority without this controller. With one or two members, a restart always costs it. */
async function keepQuorum(run: StepRun, machine: Machine, isLeaving: boolean): Promise<Progress> {
  if (!machine.facts.isApiReady) return done;
  const { etcd } = await run.cluster();
  if (!etcd?.includes(machine.address)) return done;
  const others = etcd.filter((address) => address !== machine.address);
  const down = others.filter(
    (address) => !run.survey.machines.some((peer) => peer.address === address && peer.facts.isApiReady),
  );
  const majority = Math.floor((isLeaving ? others.length : etcd.length) / 2) + 1;
  if (others.length - down.length >= Math.min(majority, others.length)) return done;
  return pending(`Stopping ${machine.label} would cost etcd its quorum, as ${shortList(down)} is not ready.`);
}

/** Workers that are out for any reason count toward the limit, except those that are known to be dead. */
async function keepCapacity(run: StepRun, batch: readonly Machine[]): Promise<Progress> {
  const { spec, state } = run.context;
  if (spec.no_wait) return done;
  const { nodes } = await run.cluster();
  const isOut = (name: string): boolean => {
    const node = nodes.get(name);
    return node !== undefined && (!node.isReady || node.isCordonedByUs);
  };
  if (batch.every(({ node, facts }) => isOut(node) || !(facts.running ?? facts.starting))) return done;
  const out = workersOf(listed(run.context))
    .flatMap(({ label }) => state.members[label]?.node ?? [])
    .filter((name) => isOut(name) && !batch.some(({ node }) => node === name));
  const limit = disruptionLimit(spec);
  if (out.length === 0 || out.length + batch.length <= limit) return done;
  return pending(`No more than ${limit} worker(s) may be out of service, and ${shortList(out)} already is.`);
}

/** Uncordons the nodes that the step cordoned. */
export async function uncordonNodes(run: StepRun, members: readonly Member[]): Promise<Progress> {
  const { cluster } = await run.view();
  const { cordoned } = run.context.state;
  const recent = cordoned?.step === run.stepKey ? cordoned.nodes : [];
  const ours = members.flatMap(({ node: name }) => {
    const node = cluster?.nodes.get(name);
    return node && (node.isCordonedByUs || recent.includes(name)) ? name : [];
  });
  // An earlier operation may have used another taint.
  const taints = [
    evictTaintOf(run.context.spec),
    ...ours.map((name) => cluster?.nodes.get(name)?.evictTaint),
  ];
  const distinct = [...new Set(taints.filter((taint) => taint !== undefined))];
  return run.launch(ours.length > 0 ? [run.leader()] : [], 'uncordon', ({ host }) =>
    uncordon(host, ours, distinct),
  );
}
