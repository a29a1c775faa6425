import { busy, done, pending, type Progress, type Wanted } from '../../sdk/core.ts';
import type { View } from './host/cluster.ts';
import { describeUnreachable, shortList } from './messages.ts';
import { isController, labelOf, runsPods, type Host } from './spec/host.ts';
import type { Spec } from './spec/spec.ts';
import { isBlank, isOccupied, type Machine } from './survey.ts';
import type { K0s } from './types.ts';

export const NO_CONTROLLER = 'no controller responds';

/** The fields of a host's entry that decide what a probe reads, and under which address. */
const PROBED_BY = ['role', 'data_dir', 'k0s_install_path', 'use_existing_k0s', 'private_address'] as const;

/** Why a host is not doing its work, or undefined if it is. */
export function problemOf(spec: Spec, machine: Machine, { cluster }: View): string | undefined {
  const { host, facts, node: name, address } = machine;
  if (!facts.running) return 'k0s is not running';
  // A binary of the user's own is put in place before the upgrade that starts it.
  if (facts.running.version !== facts.installed && !host.use_existing_k0s)
    return `k0s still runs ${facts.running.version}`;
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

/** k0s reports its status only five seconds after it has started the kubelet. A report by that kubelet says as much. */
export function withKubeletsWord(machine: Machine, cluster: View['cluster']): Machine {
  const { facts } = machine;
  const node = runsPods(machine.host) ? cluster?.nodes.get(machine.node) : undefined;
  const hasReported = facts.starting && node?.isReady && node.heartbeat >= facts.starting.since;
  if (!hasReported || node.heartbeat === Infinity) return machine;
  return { ...machine, facts: { ...facts, running: { ...facts.starting, reachesApi: true } } };
}

/** For a host that was just restarted: its node stays Ready for a while after the old kubelet has gone. */
export function staleHeartbeatOf(spec: Spec, machine: Machine, { cluster }: View): string | undefined {
  const heartbeat = cluster?.nodes.get(machine.node)?.heartbeat ?? Infinity;
  const isSilent = !spec.no_wait && heartbeat < machine.facts.startedAt;
  return isSilent ? `node ${machine.node} has not reported since its restart` : undefined;
}

/** A member that has lost its part of the cluster, or appears to have. */
export function isLost({ members }: K0s['state'], machine: Machine, { cluster }: View): boolean {
  const member = members[machine.label];
  if (!member || isOccupied(machine)) return false;
  return isBlank(machine) || !!cluster?.nodes.has(member.node) || !!cluster?.etcd?.includes(member.address);
}

/** A step cordoned its node, and did not finish. */
export function isCordoned({ node }: Machine, { cluster }: View): boolean {
  return cluster?.nodes.get(node)?.isCordonedByUs ?? false;
}

/** Hosts that are yet to join or to be removed are left to the plan, and do not count. */
export function healthOf(wanted: Wanted<K0s>, view: View): Progress {
  const results = wanted.spec.hosts.map((host) => healthOfHost(host, wanted, view));
  const findings = results.filter((result) => result.status === 'pending');
  const certain = findings.filter(({ isBusy }) => !isBusy);
  const texts = (certain.length > 0 ? certain : findings).map(({ progress }) => progress);
  if (certain.length > 0) return pending(shortList(texts, ' '));
  if (findings.length > 0) return busy(shortList(texts, ' '));
  return view.cluster ? done : pending('No controller responds.');
}

/** `busy` if the host may be healthy all the same. */
function healthOfHost(host: Host, { spec, state }: Wanted<K0s>, view: View): Progress {
  const { machines, unreachable, cluster } = view;
  const label = labelOf(host.ssh);
  const member = state.members[label];
  const node = member && cluster?.nodes.get(member.node);
  // Other hosts can show that an unreachable one works: its node is Ready, or a worker reaches the API.
  const isApiInUse = machines.some(
    (other) => other.isOurs && other.facts.running?.role === 'worker' && other.facts.running.reachesApi,
  );
  const seemsToWork = node?.isReady ?? (!cluster && isController(host) && isApiInUse);
  const finding = (what: string, isCertain = true): Progress =>
    (isCertain ? pending : busy)(`${label}: ${what}.`);

  const missed = unreachable.find((entry) => entry.label === label);
  if (missed) {
    const isCertain = !seemsToWork && (node !== undefined || !missed.hasReplied);
    return (isCertain ? pending : busy)(describeUnreachable([missed]));
  }
  const machine = machines.find((entry) => entry.label === label);
  if (!machine || !member) return done;
  if (PROBED_BY.some((field) => machine.host[field] !== host[field]))
    return finding('it was checked as another manifest describes it', false);
  if (isLost(state, machine, view)) return finding('nothing of the cluster was found on it', !seemsToWork);
  if (!machine.isOurs) return isOccupied(machine) ? finding("its k0s is not this cluster's") : done;
  if (!machine.facts.hasJoined && !node) return done;
  const problem =
    problemOf(spec, machine, view) ?? (node?.isCordonedByUs ? 'it is still cordoned' : undefined);
  return problem === undefined || problem === NO_CONTROLLER ? done : finding(problem);
}

/** How many workers may be out of service at once. */
export function disruptionLimit(spec: Spec): number {
  const workers = spec.hosts.filter((host) => !isController(host)).length;
  return Math.max(1, Math.floor((workers * spec.worker_disruption_percent) / 100));
}
