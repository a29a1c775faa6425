import { done, pending, type ExistingInput, type Progress } from '../../model/driver.ts';
import type { ClusterView } from './host/cluster.ts';
import { isController, labelOf, runsPods } from './spec/host.ts';
import type { Spec } from './spec/spec.ts';
import { describeUnreachable, listOf, type Machine, type Survey } from './survey.ts';
import type { K0s } from './types.ts';

/** Why a host is not doing its work, or undefined if it is. */
export function ailmentOf(
  spec: Spec,
  machine: Machine,
  cluster: ClusterView | undefined,
): string | undefined {
  const { host, facts, node: name, address } = machine;
  if (!facts.running) return 'k0s is not running';
  if (facts.running.version !== facts.installed) return `k0s still runs ${facts.running.version}`;
  if (isController(host) && !facts.isApiReady) return 'the API server is not ready';
  if (!cluster) return 'no controller answers';
  if (isController(host) && cluster.etcd?.includes(address) === false)
    return `${address} is not a member of etcd`;
  if (!runsPods(host)) return undefined;
  const node = cluster.nodes.get(name);
  if (!node || !facts.hasJoined) return `node ${name} has not registered`;
  if (spec.no_wait) return undefined;
  return node.isReady && facts.running.reachesApi ? undefined : `node ${name} is not Ready`;
}

/** For a host that was just restarted: its node stays Ready for a while after the old kubelet has gone. */
export function silenceOf(
  spec: Spec,
  machine: Machine,
  cluster: ClusterView | undefined,
): string | undefined {
  const heartbeat = cluster?.nodes.get(machine.node)?.heartbeat ?? Infinity;
  const isSilent = !spec.no_wait && heartbeat < machine.facts.startedAt;
  return isSilent ? `node ${machine.node} has not reported since its restart` : undefined;
}

/** Hosts that are yet to join or to be removed are the plan's business, and do not count. */
export function healthOf(
  spec: Spec,
  { machines, unreachable }: Survey,
  cluster: ClusterView | undefined,
): Progress {
  if (unreachable.length > 0) return pending(describeUnreachable(unreachable));
  const wanted = new Set(spec.hosts.map(({ ssh }) => labelOf(ssh)));
  const ailments = machines
    .filter(({ label, facts, isOurs }) => isOurs && facts.hasJoined && wanted.has(label))
    .flatMap((machine) => {
      const isCordoned = cluster?.nodes.get(machine.node)?.isCordonedByUs;
      const ailment = ailmentOf(spec, machine, cluster) ?? (isCordoned ? 'it is still cordoned' : undefined);
      return ailment === undefined ? [] : [`${machine.label}: ${ailment}`];
    });
  if (ailments.length > 0) return pending(`${listOf(ailments, '; ')}.`);
  return cluster ? done : pending('No controller answers.');
}

export function health({ spec, observed: { facts } }: ExistingInput<K0s>): Progress {
  return healthOf(spec, facts, facts.cluster);
}

/** How many workers may be out of service at once. */
export function disruptionLimit(spec: Spec): number {
  const workers = spec.hosts.filter((host) => !isController(host)).length;
  return Math.max(1, Math.floor((workers * spec.worker_disruption_percent) / 100));
}
