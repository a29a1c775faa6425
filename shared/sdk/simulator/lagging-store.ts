/**
 * A simulated vendor's clusters: what is true of each, and what callers are shown. The two differ under the faults
 * `stale-reads`, `lagging-list` and `false-not-found`, which a simulator gets by keeping its clusters here.
 */
import * as z from 'zod';
import type { Clock } from '../../model/clock.ts';
import { SlipwayError } from '../../model/errors.ts';
import type { Faults } from '../../model/faults.ts';
import type { SimulatorOptions } from '../../model/simulator.ts';
import { Records, type KeysOf } from './records.ts';
import { play, present, timelineSchema, type Script, type Timeline } from './timeline.ts';

export interface StoreOptions extends SimulatorOptions {
  readonly faults: Faults;
}

/** `Stored` is what is kept of a cluster, its scheduled future included. `View` is the cluster at one instant. */
export interface StoreDefinition<Stored, View> {
  readonly schema: z.ZodType<Stored>;
  readonly viewSchema: z.ZodType<View>;
  /** The cluster as it is now, or undefined if it is gone. */
  readonly viewOf: (record: Stored) => View | undefined;
  readonly keysOf?: KeysOf<Stored>;
}

/** What the store adds to each record. */
export interface Lagging<View> {
  /** Lists leave the cluster out before this instant. */
  readonly listedFrom?: number;
  /** Reads show `view` until this instant. With no view, they find nothing. */
  readonly stale?: { readonly until: number; readonly view?: View };
}

export class LaggingStore<Stored extends { readonly id: string }, View> extends Records<
  Stored & Lagging<View>
> {
  readonly clock: Clock;
  readonly #faults: Faults;
  readonly #viewOf: (record: Stored) => View | undefined;

  constructor({ clock, faults, folder }: StoreOptions, definition: StoreDefinition<Stored, View>) {
    super(definition.schema.and(laggingSchema(definition.viewSchema)), folder, definition.keysOf);
    this.clock = clock;
    this.#faults = faults;
    this.#viewOf = definition.viewOf;
  }

  /** The cluster's actual state. Mutating requests are validated against this. */
  actual(id: string): View | undefined {
    const record = this.get(id);
    return record && this.#viewOf(record);
  }

  allActual(): View[] {
    return this.all().flatMap((record) => this.#viewOf(record) ?? []);
  }

  /** `actual`, for a `Simulator`'s own methods, which throw if there is no such cluster. */
  existing(id: string): View {
    const view = this.actual(id);
    if (view === undefined) throw new SlipwayError('not-found', `The simulator has no cluster ${id}.`);
    return view;
  }

  /** What a read shows. */
  visible(id: string): View | undefined {
    const stale = this.get(id)?.stale;
    return stale && this.clock.now() < stale.until ? stale.view : this.actual(id);
  }

  /** What a list shows: of every cluster, or of those with these ids. */
  listed(ids: readonly string[] = this.all().map(({ id }) => id)): View[] {
    const now = this.clock.now();
    return ids.filter((id) => (this.get(id)?.listedFrom ?? 0) <= now).flatMap((id) => this.visible(id) ?? []);
  }

  /**
   * Whether `false-not-found` applies to this call. Call it once for each request about a cluster. If it is true,
   * return the vendor's not-found and do not throw it, so that the call log does not count the fault as a rejection.
   */
  denies(id: string): boolean {
    return this.actual(id) !== undefined && this.#faults.take('false-not-found') !== undefined;
  }

  /** Stores the result of an accepted request, which reads and lists may be slow to show. Pass a new object. */
  accept(record: Stored): void {
    const { id } = record;
    const staleReads = this.#faults.take('stale-reads');
    const laggingList = this.actual(id) === undefined ? this.#faults.take('lagging-list') : undefined;
    if (!staleReads && this.#viewOf(record) === undefined) return this.remove(id);
    this.save({
      ...record,
      listedFrom: laggingList ? this.clock.after(laggingList.seconds) : (this.get(id)?.listedFrom ?? 0),
      stale: staleReads && { until: this.clock.after(staleReads.seconds), view: this.visible(id) },
    });
  }

  /** Stores a change made outside the API, which shows at once. */
  put(record: Stored): void {
    this.save({ ...record, listedFrom: 0, stale: undefined });
  }
}

/** The usual `LaggingStore`: each cluster is one object, and a request starts a script of changes to it. */
export class TimelineStore<T extends { readonly id: string }> extends LaggingStore<
  { id: string; timeline: Timeline<T> },
  T
> {
  /** `keysOf` is given the cluster as it was at the start of its latest script. */
  constructor(options: StoreOptions, schema: z.ZodType<T>, keysOf?: KeysOf<T>) {
    super(options, {
      schema: z.object({ id: z.string(), timeline: timelineSchema(schema) }),
      viewSchema: schema,
      viewOf: ({ timeline }) => present(timeline, options.clock),
      keysOf: ({ timeline: [first] }) => (first?.value && keysOf?.(first.value)) ?? [],
    });
    for (const { id } of this.all()) if (!this.actual(id)) this.remove(id);
  }

  /** Starts the work of an accepted request. It replaces whatever the cluster was about to do. */
  run(cluster: T, script: Script<T>): void {
    this.accept({ id: cluster.id, timeline: play(cluster, script, this.clock) });
  }

  /** Replaces the cluster from outside the API, and ends whatever it was doing. */
  set(cluster: T): void {
    this.put({ id: cluster.id, timeline: play(cluster, [], this.clock) });
  }
}

function laggingSchema<View>(view: z.ZodType<View>): z.ZodType<Lagging<View>> {
  // Earlier releases named the view differently in each simulator, so any member other than `until` is read as the
  // view.
  const stale = z
    .object({ until: z.number() })
    .catchall(view)
    .transform(({ until, ...rest }) => ({ until, view: Object.values<View>(rest)[0] }));
  return z.object({ listedFrom: z.number().optional(), stale: stale.optional() });
}
