/** The simulated organization's clusters, each stored with its pools. */
import * as z from 'zod';
import type { Clock } from '../../../sdk/core.ts';
import { LaggingStore, present, timelineSchema, type StoreOptions } from '../../../sdk/simulator/index.ts';
import { ensure } from './protobuf.ts';
import { clusterSchema, inPhase, poolSchema, type Cluster } from './schemas.ts';
import { Settings } from './settings.ts';

const viewSchema = z.object({ cluster: clusterSchema, pools: z.array(poolSchema) });
export type View = z.infer<typeof viewSchema>;

const entrySchema = z.object({
  id: z.string(),
  cluster: timelineSchema(clusterSchema),
  pools: z.array(z.object({ name: z.string(), timeline: timelineSchema(poolSchema) })),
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
  /** The fault `break-application`: the application is down while the cluster runs this version, or the pool this image. */
  breaking: z.object({ pool: z.string().optional(), version: z.string() }).optional(),
});
export type Entry = z.infer<typeof entrySchema>;

export type Place = Omit<Cluster['fullName'], 'orgId'>;

export class Organization extends LaggingStore<Entry, View> {
  readonly settings = new Settings();
  readonly faults: StoreOptions['faults'];

  constructor(options: StoreOptions) {
    super(options, {
      schema: entrySchema,
      viewSchema,
      viewOf: (entry) => viewOf(entry, options.clock),
      keysOf: ({ cluster }) =>
        cluster.flatMap(({ value }) => (value ? [placeKey(value.fullName), value.spec.agentName ?? ''] : [])),
    });
    this.faults = options.faults;
  }

  /** The cluster as it is now, with its record. */
  withId(id: string): View & { entry: Entry } {
    return { ...this.existing(id), entry: this.get(id) as Entry };
  }

  /** During an upgrade, the spec shows only the version asked for. */
  runningVersion(id: string): string {
    const { entry, cluster } = this.withId(id);
    const { upgrading } = entry;
    return upgrading && this.clock.now() < upgrading.until ? upgrading.from : cluster.spec.config.version;
  }

  isApplicationBroken(id: string): boolean {
    const { entry, pools } = this.withId(id);
    if (!entry.breaking) return false;
    const { pool, version } = entry.breaking;
    if (pool === undefined) return this.runningVersion(id) === version;
    return pools.some(({ fullName, spec }) => fullName.name === pool && spec.nodeImageVersion === version);
  }

  /** Every cluster that has been at this place, deleted ones included. */
  idsAt(place: Place): string[] {
    return this.withKey(placeKey(place)).map(({ id }) => id);
  }

  entryAt(place: Place): Entry | undefined {
    return this.withKey(placeKey(place)).find(({ id }) => this.actual(id));
  }

  /** What a request to change the cluster at this place is checked against. */
  at(place: Place): View & { entry: Entry } {
    const entry = this.entryAt(place);
    const view = entry && this.actual(entry.id);
    ensure(entry && view, `AKS cluster ${place.name} was not found`, 404);
    return { ...view, entry };
  }
}

function viewOf(entry: Entry, clock: Clock): View | undefined {
  const cluster = present(entry.cluster, clock);
  if (!cluster) return undefined;
  const showsBreak = entry.isBroken && cluster.status?.phase === 'READY';
  return {
    cluster: showsBreak ? { ...cluster, ...inPhase('ERROR', 'The API server does not respond.') } : cluster,
    pools: entry.pools.flatMap(({ timeline }) => present(timeline, clock) ?? []),
  };
}

function placeKey({ credentialName, subscriptionId, resourceGroupName, name }: Place): string {
  return JSON.stringify([credentialName, subscriptionId, resourceGroupName, name]);
}
