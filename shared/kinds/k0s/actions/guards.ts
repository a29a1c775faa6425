/** What has to hold before a working host is taken out of service. Each is judged on the look just taken. */
import { done, pending, type Progress } from '../../../sdk/core.ts';
import { disruptionLimit } from '../health.ts';
import { cordonable, drain, uncordon } from '../host/cluster.ts';
import { isController, labelOf } from '../spec/host.ts';
import { isSkipped, listOf, type Machine } from '../survey.ts';
import type { Turn } from './turn.ts';

/** etcd has to keep its majority without this controller. With one or two members, a restart always costs it. */
export async function keepQuorum(turn: Turn, machine: Machine, isLeaving: boolean): Promise<Progress> {
  if (!machine.facts.isApiReady) return done;
  const { etcd } = await turn.cluster();
  if (!etcd?.includes(machine.address)) return done;
  const others = etcd.filter((address) => address !== machine.address);
  const down = others.filter(
    (address) => !turn.survey.machines.some((peer) => peer.address === address && peer.facts.isApiReady),
  );
  const majority = Math.floor((isLeaving ? others.length : etcd.length) / 2) + 1;
  if (others.length - down.length >= Math.min(majority, others.length)) return done;
  return pending(`Stopping ${machine.label} would cost etcd its quorum, as ${listOf(down)} is not ready.`);
}

/** Workers that are out for any reason count toward the limit, except those that are known to be dead. */
export async function keepCapacity(turn: Turn, batch: readonly Machine[]): Promise<Progress> {
  const { spec, state } = turn.context;
  if (spec.no_wait) return done;
  const { nodes } = await turn.cluster();
  const isOut = (name: string): boolean => {
    const node = nodes.get(name);
    return node !== undefined && (!node.isReady || node.isCordonedByUs);
  };
  if (batch.every(({ node, facts }) => isOut(node) || !facts.running)) return done;
  const out = spec.hosts
    .filter((host) => !isController(host) && !isSkipped(turn.context, labelOf(host.ssh)))
    .flatMap(({ ssh }) => state.members[labelOf(ssh)]?.node ?? [])
    .filter((name) => isOut(name) && !batch.some(({ node }) => node === name));
  const limit = disruptionLimit(spec);
  if (out.length === 0 || out.length + batch.length <= limit) return done;
  return pending(`No more than ${limit} worker(s) may be out of service, and ${listOf(out)} already is.`);
}

export async function drainNodes(
  turn: Turn,
  machines: readonly Machine[],
  avoid: readonly string[] = [],
): Promise<Progress> {
  const { spec } = turn.context;
  if (spec.no_drain || machines.length === 0) return done;
  const cluster = await turn.cluster(avoid);
  // The controller that began the drain sees it through, even if an earlier one has come back since.
  const leader = turn.survey.machines.find((machine) => turn.job(machine, 'drain')) ?? turn.leader(avoid);
  if (!turn.job(leader, 'drain'))
    await turn.context.saveState({ cordoned: { step: turn.step, nodes: cordonable(machines, cluster) } });
  return turn.run([leader], 'drain', ({ host }) => drain(host, machines, cluster, spec.drain));
}

async function uncordonNodes(turn: Turn, names: readonly string[]): Promise<Progress> {
  const cluster = await turn.clusterIfUp();
  const { cordoned } = turn.context.state;
  const recent = cordoned?.step === turn.step ? cordoned.nodes : [];
  const ours = names.filter((name) => {
    const node = cluster?.nodes.get(name);
    return node && (node.isCordonedByUs || recent.includes(name));
  });
  return ours.length === 0 ? done : turn.run([turn.leader()], 'uncordon', ({ host }) => uncordon(host, ours));
}

/** Before a failure is told, the nodes that were cordoned for the work are given back. */
export async function releasing(turn: Turn, names: readonly string[], outcome: Progress): Promise<Progress> {
  if (outcome.status === 'pending') return outcome;
  const released = await uncordonNodes(turn, names);
  return released.status === 'pending' || outcome.status === 'done' ? released : outcome;
}
