import { randomUUID } from 'node:crypto';
import path from 'node:path';
import * as z from 'zod';
import type { Clock } from '../../../sdk/core.ts';
import type { Faults, SimulatorOptions } from '../../../sdk/simulator/contract.ts';
import { Records } from '../../../sdk/simulator/records.ts';
import { play, present, timelineSchema, type Script } from '../../../sdk/simulator/timeline.ts';
import { backupSchema, clusterSchema, type Backup, type Cluster } from './shapes.ts';

const clusterRecordSchema = z.object({
  id: z.string(),
  timeline: timelineSchema(clusterSchema),
  listedFrom: z.number(),
  /** What reads show instead of the truth, for a while. With no cluster, they answer "not found". */
  stale: z.object({ until: z.number(), cluster: clusterSchema.optional() }).optional(),
});
type ClusterRecord = z.infer<typeof clusterRecordSchema>;

const backupRecordSchema = z.object({
  id: z.string(),
  timeline: timelineSchema(backupSchema),
  visibleFrom: z.number(),
});
type BackupRecord = z.infer<typeof backupRecordSchema>;

/** One customer's clusters and backups: both what is true, and what reads are allowed to see of it. */
export class Account {
  readonly #clock: Clock;
  readonly #faults: Faults;
  readonly #clusters: Records<ClusterRecord>;
  readonly #backups: Records<BackupRecord>;

  constructor({ clock, folder }: SimulatorOptions, faults: Faults) {
    this.#clock = clock;
    this.#faults = faults;
    this.#clusters = new Records(clusterRecordSchema, folder && path.join(folder, 'clusters'));
    this.#backups = new Records(backupRecordSchema, folder && path.join(folder, 'backups'));
    for (const { id } of this.#clusters.all()) {
      if (!this.cluster(id)) this.remove(id);
    }
  }

  get epochSeconds(): number {
    return Math.floor(this.#clock.now() / 1000);
  }

  cluster(id: string): Cluster | undefined {
    return present(this.#clusters.get(id)?.timeline ?? [], this.#clock);
  }

  clusters(): Cluster[] {
    return this.#clusters.all().flatMap(({ id }) => this.cluster(id) ?? []);
  }

  visibleCluster(id: string): Cluster | undefined {
    const stale = this.#clusters.get(id)?.stale;
    return stale && this.#clock.now() < stale.until ? stale.cluster : this.cluster(id);
  }

  listedClusters(): Cluster[] {
    return this.#clusters
      .all()
      .filter(({ listedFrom }) => listedFrom <= this.#clock.now())
      .flatMap(({ id }) => this.visibleCluster(id) ?? []);
  }

  /** Starts the work of an accepted request. It replaces whatever the cluster was about to do. */
  run(cluster: Cluster, script: Script<Cluster>): void {
    const before = this.cluster(cluster.id);
    const staleness = this.#faults.take('stale-reads');
    const lag = before ? undefined : this.#faults.take('lagging-list');
    this.#clusters.save({
      id: cluster.id,
      timeline: play(cluster, script, this.#clock),
      listedFrom: lag ? this.#clock.after(lag.seconds) : (this.#clusters.get(cluster.id)?.listedFrom ?? 0),
      stale: staleness && { until: this.#clock.after(staleness.seconds), cluster: before },
    });
  }

  /** Makes the cluster so, at once and for good. No fault applies. */
  put(cluster: Cluster): void {
    this.#clusters.save({ id: cluster.id, timeline: play(cluster, [], this.#clock), listedFrom: 0 });
  }

  remove(id: string): void {
    this.#clusters.remove(id);
  }

  backups(): Backup[] {
    return this.#backups.all().flatMap(({ timeline }) => present(timeline, this.#clock) ?? []);
  }

  visibleBackups(): Backup[] {
    return this.#backups
      .all()
      .filter(({ visibleFrom }) => visibleFrom <= this.#clock.now())
      .flatMap(({ timeline }) => present(timeline, this.#clock) ?? []);
  }

  /** A new backup reads as not found at first, and succeeds before its cluster's pipeline has ended. */
  addBackup(cluster: Cluster, backupName: string): string {
    const backup: Backup = {
      backupId: randomUUID(),
      backupName,
      clusterId: cluster.id,
      createdOn: this.epochSeconds,
      cloudProvider: cluster.provider,
      state: 'pending',
      stateMessage: '',
    };
    const script: Script<Backup> = [
      [3, { state: 'processing' }],
      [5, { state: 'succeed' }],
    ];
    this.#backups.save({
      id: backup.backupId,
      timeline: play(backup, script, this.#clock),
      visibleFrom: Math.max(this.#clock.after(2), this.#clusters.get(cluster.id)?.stale?.until ?? 0),
    });
    return backup.backupId;
  }
}
