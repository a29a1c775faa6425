/** The hosts and the clusters that they form, and a record of the harm that was done to them. */
import type { Clock } from '../../../sdk/core.ts';
import type { Faults } from '../../../sdk/simulator/contract.ts';
import { folderIn, Records } from '../../../sdk/simulator/records.ts';
import { newKey } from './ssh.ts';
import { clusterSchema, flag, hostSchema, minorOf, type Cluster, type HostState } from './state.ts';

/** Addresses reserved for documentation. Each is a host from the moment it is first dialled. */
export const NETWORKS = ['192.0.2.0/24', '198.51.100.0/24'];
const IN_NETWORKS = /^(192\.0\.2|198\.51\.100)\.\d{1,3}$/;

/** How long Kubernetes goes on calling a node Ready after its kubelet has gone. */
const NODE_GRACE_SECONDS = 40;
const EVENTS_KEPT = 5000;

export type Node = Cluster['nodes'][string];
type NodeView = Node & { name: string; isReady: boolean };

export class World {
  readonly clock: Clock;
  readonly faults: Faults;
  readonly hosts: Records<HostState>;
  readonly clusters: Records<Cluster>;
  /** Pages that hosts can download, by URL. One here takes the place of a release's. */
  readonly web = new Map<string, string>();
  /** Such as `192.0.2.1 start v1.34.1+k0s.0`, oldest first. */
  readonly events: string[] = [];
  /** Each time that etcd lost its quorum, or a worker ran a later minor version than a controller. */
  readonly harm: string[] = [];
  /** The most workers of one cluster that were cordoned or stopped at once. */
  mostWorkersOut = 0;
  /** A detached job runs at the next command, but as of the instant when it was due. */
  jobTime: number | undefined;
  /** Until when the fault `lagging-list` leaves each host out of the lists, by address. */
  readonly unlistedUntil = new Map<string, number>();
  /** What the fault `stale-reads` shows in place of a cluster's nodes, oldest first. */
  #snapshots: { cluster: string; nodes: NodeView[]; until: number }[] = [];

  constructor(clock: Clock, faults: Faults, folder: string | undefined) {
    this.clock = clock;
    this.faults = faults;
    this.hosts = new Records(hostSchema, folderIn(folder, 'hosts'));
    this.clusters = new Records(clusterSchema, folderIn(folder, 'clusters'));
  }

  get now(): number {
    return this.jobTime ?? this.clock.now();
  }

  /** Every fourth host is Alpine with OpenRC on arm64. The others are Debian with systemd on amd64. */
  host(address: string): HostState | undefined {
    const known = this.hosts.get(address);
    if (known || !IN_NETWORKS.test(address)) return known;
    const isAlpine = Number(address.split('.')[3]) % 4 === 0;
    const host: HostState = {
      id: address,
      hostname: `host-${address.split('.').slice(2).join('-')}`,
      machine: isAlpine ? 'aarch64' : 'x86_64',
      init: isAlpine ? 'openrc' : 'systemd',
      hostKeys: [newKey()],
      extraAddresses: [],
      clockOffset: 0,
      isDown: false,
      failing: {},
      ...emptyDisk(),
    };
    this.hosts.save(host);
    return host;
  }

  note({ id }: HostState, event: string): void {
    this.events.push(`${id} ${event}`);
    if (this.events.length > EVENTS_KEPT) this.events.shift();
  }

  clusterOf(host: HostState): Cluster | undefined {
    return this.clusters.get(host.cluster ?? '');
  }

  hostsOf({ id }: Cluster): HostState[] {
    return this.hosts.all().filter(({ cluster }) => cluster === id);
  }

  isUp({ process }: HostState): boolean {
    return process !== undefined && process.crash === undefined && process.upAt <= this.now;
  }

  hasQuorum({ etcd, id }: Cluster): boolean {
    if (!etcd) return true;
    const members = etcd.flatMap((address) => this.hosts.get(address) ?? []);
    return members.filter((host) => host.cluster === id && this.isUp(host)).length * 2 > etcd.length;
  }

  /** The cluster whose API this host serves, if it does. */
  served(host: HostState | undefined): Cluster | undefined {
    if (!host || !this.isUp(host) || !isController(host)) return undefined;
    const cluster = this.clusterOf(host);
    const isMember = cluster?.etcd?.includes(host.id) ?? true;
    return cluster && isMember && this.hasQuorum(cluster) ? cluster : undefined;
  }

  isNodeReady({ id }: Cluster, node: Node): boolean {
    const host = this.hosts.get(node.host);
    if (host?.cluster === id && !host.isDown && this.isUp(host)) return true;
    return node.heartbeat > 0 && this.now < this.clock.after(NODE_GRACE_SECONDS, node.heartbeat);
  }

  isListed(address: string): boolean {
    return (this.unlistedUntil.get(address) ?? 0) <= this.now;
  }

  /** The nodes as the Kubernetes API shows them. */
  listNodes(cluster: Cluster): NodeView[] {
    const stale = this.#snapshots.find((kept) => kept.cluster === cluster.id && this.now < kept.until);
    return (stale?.nodes ?? this.#nodesNow(cluster)).filter(({ host }) => this.isListed(host));
  }

  /** Runs a change to a cluster, and records what it broke. */
  watch<Result>(host: HostState, what: string, change: () => Result): Result {
    const before = this.clusterOf(host);
    const hadQuorum = before !== undefined && this.hasQuorum(before);
    const lag = before && this.faults.take('stale-reads');
    if (lag) {
      const until = this.clock.after(lag.seconds, this.now);
      this.#snapshots = this.#snapshots.filter((kept) => this.now < kept.until);
      this.#snapshots.push({ cluster: before.id, nodes: this.#nodesNow(before), until });
    }
    const result = change();
    this.note(host, what);
    const cluster = this.clusterOf(host) ?? before;
    if (!cluster) return result;
    // One or two members have no majority to spare, whatever is done.
    if (hadQuorum && (cluster.etcd?.length ?? 0) > 2 && !this.hasQuorum(cluster))
      this.harm.push(`etcd lost its quorum at "${host.id} ${what}"`);

    const members = this.hostsOf(cluster);
    const minors = (hosts: HostState[]): number[] =>
      hosts.flatMap(({ process }) => (process ? minorOf(process.version) : []));
    const newestWorker = Math.max(...minors(members.filter((other) => !isController(other))));
    if (newestWorker > Math.min(...minors(members.filter(isController))))
      this.harm.push(`a worker was newer than a controller at "${host.id} ${what}"`);

    const out = Object.values(cluster.nodes).filter((node) => {
      const owner = this.hosts.get(node.host);
      if (!owner || cluster.controlNodes.includes(nodeName(owner))) return false;
      return node.unschedulable || (!owner.process && owner.cluster);
    });
    this.mostWorkersOut = Math.max(this.mostWorkersOut, out.length);
    if (members.length === 0) this.clusters.remove(cluster.id);
    else this.clusters.save(cluster);
    return result;
  }

  #nodesNow(cluster: Cluster): NodeView[] {
    return Object.entries(cluster.nodes).map(([name, node]) => ({
      ...structuredClone(node),
      name,
      isReady: this.isNodeReady(cluster, node),
    }));
  }
}

export function emptyDisk(): Pick<HostState, 'disk' | 'owners' | 'jobs' | 'cluster'> {
  const k0s = { process: undefined, lastVersion: undefined, hasBadDisk: undefined, cluster: undefined };
  return { disk: {}, owners: {}, jobs: [], ...k0s };
}

export function isController({ process }: HostState): boolean {
  return process?.args[0] === 'controller';
}

export function kubeletFlag({ process }: HostState, name: string): string | undefined {
  return flag(flag(process?.args ?? [], '--kubelet-extra-args')?.split(' ') ?? [], name);
}

/** The kubelet puts the name in lower case. */
export function nodeName(host: HostState): string {
  return (kubeletFlag(host, '--hostname-override') ?? host.hostname).toLowerCase();
}
