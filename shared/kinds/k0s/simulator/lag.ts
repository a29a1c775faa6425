/** What the faults `stale-reads` and `lagging-list` hide from those who read a cluster's nodes and members. */
import type { Cluster } from './state.ts';
import type { World } from './world.ts';

export type NodeView = Cluster['nodes'][string] & { name: string; isReady: boolean };

export class Lag {
  readonly #world: World;
  /** Oldest first. */
  #snapshots: { cluster: string; nodes: NodeView[]; until: number }[] = [];
  /** Until when each host is left out of the lists, by address. */
  readonly #unlisted = new Map<string, number>();

  constructor(world: World) {
    this.#world = world;
  }

  beforeChange(cluster: Cluster): void {
    const { faults, clock, now } = this.#world;
    const fault = faults.take('stale-reads');
    if (!fault) return;
    this.#snapshots = [
      ...this.#snapshots.filter(({ until }) => now < until),
      { cluster: cluster.id, nodes: this.#nodesNow(cluster), until: clock.after(fault.seconds, now) },
    ];
  }

  afterJoin(address: string): void {
    const { faults, clock, now } = this.#world;
    const fault = faults.take('lagging-list');
    if (fault) this.#unlisted.set(address, clock.after(fault.seconds, now));
  }

  isListed(address: string): boolean {
    return (this.#unlisted.get(address) ?? 0) <= this.#world.now;
  }

  /** The nodes as the Kubernetes API shows them. */
  nodes(cluster: Cluster): NodeView[] {
    const stale = this.#snapshots.find((kept) => kept.cluster === cluster.id && this.#world.now < kept.until);
    return (stale?.nodes ?? this.#nodesNow(cluster)).filter(({ host }) => this.isListed(host));
  }

  #nodesNow(cluster: Cluster): NodeView[] {
    return Object.entries(cluster.nodes).map(([name, node]) => ({
      ...structuredClone(node),
      name,
      isReady: this.#world.isNodeReady(cluster, node),
    }));
  }
}
