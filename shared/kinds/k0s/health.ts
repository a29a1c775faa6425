import { busy, done, pending, type ExistingInput, type Progress, type Wanted } from '../../sdk/core.ts';
import type { ClusterView } from './host/cluster.ts';
import { isController, labelOf, runsPods, type Host } from './spec/host.ts';
import type { Spec } from './spec/spec.ts';
import { describeUnreachable, isBlank, isOccupied, shortList, type Machine, type Survey } from './survey.ts';
import type { K0s } from './types.ts';

export const NO_CONTROLLER = 'no controller responds';

/** The fields of a host's entry that decide what a probe reads, and under which name. */
const PROBED_BY = ['role', 'data_dir', 'k0s_install_path', 'hostname', 'private_address'] as const;

/** Why a host is not doing its work, or undefined if it is. */
export function problemOf(
  spec: Spec,
  machine: Machine,
  cluster: ClusterView | undefined,
): string | undefined {
  const { host, facts, node: name, address } = machine;
  if (!facts.running) return 'k0s is not running';
  if (facts.running.version !== facts.installed) return `k0s still runs ${facts.running.version}`;
  if (isController(host) && !facts.isApiReady) return 'the API server is not ready';
  if (!cluster) return NO_CONTROLLER;
  if (isController(host) && cluster.etcd?.includes(address) === false)
    return `${address} is not a member of etcd`;
  if (!runsPods(host)) return undefined;
  const node = cluster.nodes.get(name);
  if (!node || !facts.hasJoined) return `node ${name} has not registered`;
  if (spec.no_wait) return undefined;
  return node.isReady && facts.running.reachesApi ? undefined : `node ${name} is not Ready`;
}

/** For a host that was just restarted: its node stays Ready for a while after the old kubelet has gone. */
export function staleHeartbeatOf(
  spec: Spec,
  machine: Machine,
  cluster: ClusterView | undefined,
): string | undefined {
  const heartbeat = cluster?.nodes.get(machine.node)?.heartbeat ?? Infinity;
  const isSilent = !spec.no_wait && heartbeat < machine.facts.startedAt;
  return isSilent ? `node ${machine.node} has not reported since its restart` : undefined;
}

/** A member that has lost its part of the cluster, or appears to have. */
export function isLost(
  { members }: K0s['state'],
  machine: Machine,
  cluster: ClusterView | undefined,
): boolean {
  const member = members[machine.label];
  if (!member || isOccupied(machine)) return false;
  return isBlank(machine) || !!cluster?.nodes.has(member.node) || !!cluster?.etcd?.includes(member.address);
}

interface Finding {
  readonly text: string;
  /** False if the host may be healthy all the same. */
  readonly isCertain: boolean;
}

/** Hosts that are yet to join or to be removed are left to the plan, and do not count. */
export function healthOf(
  wanted: Pick<Wanted<K0s>, 'spec' | 'state'>,
  survey: Survey,
  cluster: ClusterView | undefined,
): Progress {
  const findings = wanted.spec.hosts.flatMap((host) => findingOn(host, wanted, survey, cluster) ?? []);
  const certain = findings.filter(({ isCertain }) => isCertain);
  const texts = (certain.length > 0 ? certain : findings).map(({ text }) => text);
  if (certain.length > 0) return pending(shortList(texts, ' '));
  if (findings.length > 0) return busy(shortList(texts, ' '));
  return cluster ? done : pending('No controller responds.');
}

function findingOn(
  host: Host,
  { spec, state }: Pick<Wanted<K0s>, 'spec' | 'state'>,
  { machines, unreachable }: Survey,
  cluster: ClusterView | undefined,
): Finding | undefined {
  const label = labelOf(host.ssh);
  const member = state.members[label];
  const node = member && cluster?.nodes.get(member.node);
  // Other hosts can show that an unreachable one works: its node is Ready, or a worker reaches the API.
  const isApiInUse = machines.some(
    (other) => other.isOurs && other.facts.running?.role === 'worker' && other.facts.running.reachesApi,
  );
  const seemsToWork = node?.isReady ?? (!cluster && isController(host) && isApiInUse);
  const finding = (what: string, isCertain = true): Finding => ({ text: `${label}: ${what}.`, isCertain });

  const missed = unreachable.find((entry) => entry.label === label);
  if (missed) {
    const isCertain = !seemsToWork && (node !== undefined || !missed.hasReplied);
    return { text: describeUnreachable([missed]), isCertain };
  }
  const machine = machines.find((entry) => entry.label === label);
  if (!machine || !member) return undefined;
  if (PROBED_BY.some((field) => machine.host[field] !== host[field]))
    return finding('it was checked as another manifest describes it', false);
  if (isLost(state, machine, cluster)) return finding('nothing of the cluster was found on it', !seemsToWork);
  if (!machine.isOurs) return isOccupied(machine) ? finding("its k0s is not this cluster's") : undefined;
  if (!machine.facts.hasJoined && !node) return undefined;
  const problem =
    problemOf(spec, machine, cluster) ?? (node?.isCordonedByUs ? 'it is still cordoned' : undefined);
  return problem === undefined || problem === NO_CONTROLLER ? undefined : finding(problem);
}

export function health(input: ExistingInput<K0s>): Progress {
  return healthOf(input, input.observed.facts, input.observed.facts.cluster);
}

/** How many workers may be out of service at once. */
export function disruptionLimit(spec: Spec): number {
  const workers = spec.hosts.filter((host) => !isController(host)).length;
  return Math.max(1, Math.floor((workers * spec.worker_disruption_percent) / 100));
}
