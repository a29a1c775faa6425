/** What the simulated organization holds, and what a caller is shown of it. */
import * as z from 'zod';
import type { Clock } from '../../../sdk/core.ts';
import type { Faults, SimulatorOptions } from '../../../sdk/simulator/contract.ts';
import { Records } from '../../../sdk/simulator/records.ts';
import { present, timelineSchema } from '../../../sdk/simulator/timeline.ts';
import { clusterSchema, inPhase, poolSchema, type Cluster, type Pool } from './shapes.ts';

const viewSchema = z.object({ cluster: clusterSchema, pools: z.array(poolSchema) });
export type View = z.infer<typeof viewSchema>;

const entrySchema = z.object({
  id: z.string(),
  cluster: timelineSchema(clusterSchema),
  pools: z.array(z.object({ name: z.string(), timeline: timelineSchema(poolSchema) })),
  /** Until then, reads show this. */
  stale: z.object({ until: z.number(), view: viewSchema.optional() }).optional(),
  listedFrom: z.number(),
  /** Absent while the cluster waits for its first system pool. */
  kubeconfigFrom: z.number().optional(),
  /** Accepted work goes on until then, even while the phase still says READY. */
  busyUntil: z.number(),
  /** The version that runs until then, while the spec shows the one asked for. */
  upgrading: z.object({ from: z.string(), until: z.number() }).optional(),
  /** So many more upgrades will fail halfway. */
  jams: z.int(),
  /** It shows ERROR where it would show READY, whatever callers send. */
  isBroken: z.boolean().optional(),
});
export type Entry = z.infer<typeof entrySchema>;

export type Place = Omit<Cluster['fullName'], 'orgId'>;

export class Organization {
  readonly clock: Clock;
  readonly #faults: Faults;
  readonly #entries: Records<Entry>;

  constructor({ clock, folder }: SimulatorOptions, faults: Faults) {
    this.clock = clock;
    this.#faults = faults;
    this.#entries = new Records(entrySchema, folder);
  }

  entries(): Entry[] {
    return this.#entries.all();
  }

  entry(id: string): Entry | undefined {
    return this.#entries.get(id);
  }

  /** Every cluster that has had this name, deleted ones included. */
  entriesAt(place: Place): Entry[] {
    const keys = ['name', 'credentialName', 'subscriptionId', 'resourceGroupName'] as const;
    return this.entries().filter(({ cluster }) =>
      keys.every((key) => cluster[0]?.value?.fullName[key] === place[key]),
    );
  }

  truth(entry: Entry | undefined): View | undefined {
    const cluster = entry && present(entry.cluster, this.clock);
    if (!cluster) return undefined;
    const showsBreak = entry.isBroken && cluster.status?.phase === 'READY';
    return {
      cluster: showsBreak ? { ...cluster, ...inPhase('ERROR', 'The API server does not respond.') } : cluster,
      pools: entry.pools.flatMap(({ timeline }): Pool | [] => present(timeline, this.clock) ?? []),
    };
  }

  shown(entry: Entry): View | undefined {
    return entry.stale && this.clock.now() < entry.stale.until ? entry.stale.view : this.truth(entry);
  }

  /** Stores the result of a caller's change, which reads may be slow to show. */
  accept(entry: Entry): void {
    const before = this.entry(entry.id);
    const lag = this.#faults.take('stale-reads');
    const stale = lag && { until: this.clock.after(lag.seconds), view: before && this.shown(before) };
    this.save({ ...entry, stale });
  }

  save(entry: Entry): void {
    this.#entries.save(entry);
  }

  remove(id: string): void {
    this.#entries.remove(id);
  }
}
