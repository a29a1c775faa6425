import type { Clock } from './clock.ts';
import type { Tool } from './services.ts';
import type { Faults } from './faults.ts';

export interface SimulatorOptions {
  /** Simulated work progresses by this clock. A simulator sets no timers. */
  readonly clock: Clock;
  /** Where the simulated vendor keeps its state, so that it outlives the process. In memory when absent. */
  readonly folder?: string;
}

export interface Call {
  /** Such as `POST /api/clusters`. */
  readonly summary: string;
  readonly mutating: boolean;
  readonly body?: unknown;
  /** The simulated vendor turned it down, as the real one would. Injected faults do not count. */
  readonly rejected: boolean;
}

export interface SimulatedCluster {
  readonly id: string;
  readonly name: string;
}

export interface ClusterTruth {
  /** What an upgrade of the kind changes, as `runningVersion` should show it. */
  readonly version: string | undefined;
  /** `busy`: work is under way, and nothing has failed. A cluster that was stopped cleanly is healthy. */
  readonly condition: 'healthy' | 'broken' | 'busy';
}

/** What someone at the vendor's console might do to a cluster. Each takes effect at once. */
export const OUTSIDE_ACTIONS = {
  change: 'Edit a setting that the manifest controls, and that an apply puts back in place.',
  upgrade: 'Move it to the next version.',
  break: 'Make it unhealthy, until it is repaired.',
  repair: 'Undo a break.',
} as const;
export type OutsideAction = keyof typeof OUTSIDE_ACTIONS;

/** A simulated vendor on loopback. Drivers reach it only through `connection`. */
export interface Simulator {
  /** A connection document that points at it. */
  readonly connection: Record<string, unknown>;
  /** Stand-ins for the programs that the kind's driver runs, used for this connection alone. */
  readonly tools?: Readonly<Record<string, Tool>>;
  readonly faults: Faults;
  /** The most recent calls, oldest first. */
  readonly calls: readonly Call[];
  /** What really exists, whatever faults hide from callers. */
  clusters(): SimulatedCluster[];
  /** Deletes a cluster at once, as someone at the vendor's console might. */
  removeCluster(id: string): void;
  /** Returns a sentence that says what it did. Throws a `SlipwayError` if the cluster's state rules it out. */
  actOutside(id: string, action: OutsideAction): string;
  truthOf(id: string): ClusterTruth;
  close(): Promise<void>;
}

export type StartSimulator = (options: SimulatorOptions) => Promise<Simulator>;
