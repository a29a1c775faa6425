import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { TimelineStore, type StoreOptions } from '../../../sdk/simulator/lagging-store.ts';
import { folderIn, Records } from '../../../sdk/simulator/records.ts';
import { play, present, timelineSchema, type Script } from '../../../sdk/simulator/timeline.ts';
import { backupSchema, clusterSchema, type Backup, type Cluster } from './shapes.ts';

const backupRecordSchema = z.object({
  id: z.string(),
  timeline: timelineSchema(backupSchema),
  visibleFrom: z.number(),
});

/** One customer's clusters, and their backups. */
export class Account extends TimelineStore<Cluster> {
  readonly #backups: Records<z.infer<typeof backupRecordSchema>>;

  constructor({ folder, ...options }: StoreOptions) {
    super({ ...options, folder: folderIn(folder, 'clusters') }, clusterSchema, ({ name }) => [name]);
    this.#backups = new Records(backupRecordSchema, folderIn(folder, 'backups'));
  }

  get epochSeconds(): number {
    return Math.floor(this.clock.now() / 1000);
  }

  /** Every backup, or those that reads show at an instant. */
  backups(visibleAt: number = Infinity): Backup[] {
    const records = this.#backups.all().filter(({ visibleFrom }) => visibleFrom <= visibleAt);
    return records.flatMap(({ timeline }) => present(timeline, this.clock) ?? []);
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
      timeline: play(backup, script, this.clock),
      visibleFrom: Math.max(this.clock.after(2), this.get(cluster.id)?.stale?.until ?? 0),
    });
    return backup.backupId;
  }
}
