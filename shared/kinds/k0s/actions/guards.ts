/** What has to hold before a working host is taken out of service. Each is judged on the latest probe. */
import { done, pending, type Progress } from '../../../sdk/core.ts';
import { disruptionLimit } from '../health.ts';
import { cordonable, drain, uncordon } from '../host/cluster.ts';
import { isController, labelOf } from '../spec/host.ts';
import { isSkipped, shortList, type Machine } from '../survey.ts';
import type { Member } from '../types.ts';
import type { StepRun } from './step-run.ts';

/** etcd has to keep its majority without this controller. With one or two members, a restart always costs it. */
export async function keepQuorum(run: StepRun, machine: Machine, isLeaving: boolean): Promise<Progress> {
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
export async function keepCapacity(run: StepRun, batch: readonly Machine[]): Promise<Progress> {
  const { spec, state } = run.context;
  if (spec.no_wait) return done;
  const { nodes } = await run.cluster();
  const isOut = (name: string): boolean => {
    const node = nodes.get(name);
    return node !== undefined && (!node.isReady || node.isCordonedByUs);
  };
  if (batch.every(({ node, facts }) => isOut(node) || !facts.running)) return done;
  const out = spec.hosts
    .filter((host) => !isController(host) && !isSkipped(run.context, labelOf(host.ssh)))
    .flatMap(({ ssh }) => state.members[labelOf(ssh)]?.node ?? [])
    .filter((name) => isOut(name) && !batch.some(({ node }) => node === name));
  const limit = disruptionLimit(spec);
  if (out.length === 0 || out.length + batch.length <= limit) return done;
  return pending(`No more than ${limit} worker(s) may be out of service, and ${shortList(out)} already is.`);
}

export async function drainNodes(
  run: StepRun,
  machines: readonly Machine[],
  avoid: readonly string[] = [],
): Promise<Progress> {
  const { spec } = run.context;
  if (spec.no_drain || machines.length === 0) return done;
  const cluster = await run.cluster(avoid);
  // The controller that began the drain sees it through, even if an earlier one has come back since.
  const leader = run.survey.machines.find((machine) => run.job(machine, 'drain')) ?? run.leader(avoid);
  if (!run.job(leader, 'drain'))
    await run.context.saveState({ cordoned: { step: run.stepKey, nodes: cordonable(machines, cluster) } });
  return run.launch([leader], 'drain', ({ host }) => drain(host, machines, cluster, spec.drain));
}

async function uncordonNodes(run: StepRun, members: readonly Member[]): Promise<Progress> {
  const cluster = await run.clusterIfUp();
  const { cordoned } = run.context.state;
  const recent = cordoned?.step === run.stepKey ? cordoned.nodes : [];
  const ours = members
    .map(({ node }) => node)
    .filter((name) => {
      const node = cluster?.nodes.get(name);
      return node && (node.isCordonedByUs || recent.includes(name));
    });
  return ours.length === 0
    ? done
    : run.launch([run.leader()], 'uncordon', ({ host }) => uncordon(host, ours));
}

/** Uncordons the nodes that the step cordoned, before its outcome is reported, even a failure. */
export async function uncordonAfter(
  run: StepRun,
  members: readonly Member[],
  outcome: Progress,
): Promise<Progress> {
  if (outcome.status === 'pending') return outcome;
  const released = await uncordonNodes(run, members);
  return released.status === 'pending' || outcome.status === 'done' ? released : outcome;
}
