/** Stores what another service exported. Every write can be repeated, and an entry's record is written last. */
import pLimit from 'p-limit';
import { SlipwayError } from '../../model/errors.ts';
import { operationSchema } from '../../model/operation.ts';
import type { Transfer } from '../../model/routes.ts';
import type { StateEntry, StateFile, StateItem, VaultContents } from '../../model/state.ts';
import { parse } from '../../model/validation.ts';
import { backupKey, storedBackups } from '../../store/backups.ts';
import { hashOfUpload } from '../../store/files.ts';
import { clusterRecordSchema, operationRecordSchema, type ClusterRecord } from '../../store/records.ts';
import { sendQuery } from '../drivers/query.ts';
import { refused } from '../errors.ts';
import type { Runtime } from '../runtime.ts';
import { removedAt } from '../scheduler/retention.ts';
import { readOptionalManifest, recordOf } from '../stored.ts';
import { admit, alreadyManagedAs, nameTaken } from './admission.ts';
import { AT_ONCE, ownerOf } from './export.ts';

export async function importItems(runtime: Runtime, entry: StateEntry, items: StateItem[]): Promise<void> {
  if ((await admit(runtime, entry)).verdict !== 'free') return;
  const { documents, operations } = runtime.store;
  const owner = ownerOf(entry);
  const writes = items.map((item) => {
    if ('json' in item) {
      // The name's earlier history may be purged meanwhile, and with it every document that is as old.
      const storedAt = entry.managed ? runtime.clock.now() : item.storedAt;
      return () => documents.restore(owner, { json: item.json, storedAt });
    }
    const request = parse(operationRecordSchema, item.request, 'A request');
    const outcome = parse(operationSchema, item.outcome, 'An outcome');
    const foreign = refused(`Operation ${outcome.id} does not belong to "${owner}".`);
    if (request.cluster !== owner || outcome.cluster !== owner || request.id !== outcome.id) throw foreign;
    return async () => {
      if ((await operations.create(request)).cluster !== owner) throw foreign;
      for (const [part, entries] of Object.entries(item.logs ?? {}))
        await operations.putLogs(request.id, part, entries);
      await operations.putOutcome(outcome);
    };
  });
  await pLimit(AT_ONCE).map(writes, (write) => write());
}

/** Returns undefined if the store has the file. */
export async function importFile(
  runtime: Runtime,
  { key, bytes, backup }: StateFile,
  sha256: string,
): Promise<Transfer | undefined> {
  const store = await runtime.files();
  if (!backup) {
    if (hashOfUpload(key) !== sha256) throw refused(`The upload ${key} does not have the hash in its name.`);
    const isStored = (await store.list(key)).some((file) => file.key === key);
    return isStored ? undefined : store.uploadTransfer(sha256, bytes, key);
  }
  const { cluster, id } = backup;
  if ((await storedBackups(store, cluster)).some((stored) => stored.id === id)) return undefined;
  if ((await recordOf(runtime, cluster)).manifest !== undefined) throw nameTaken();
  return store.uploadTransfer(sha256, bytes, backupKey(cluster, id, backup));
}

export async function importEntry(runtime: Runtime, entry: StateEntry, vault?: VaultContents): Promise<void> {
  const { clusters, rollouts } = runtime.store;
  // It goes round again only when someone else wrote the record in between.
  for (;;) {
    const { type, verdict, record, stored } = await admit(runtime, entry);
    if (verdict !== 'free') return;
    if (type === 'rollout') {
      const epoch = Math.max(record.epoch, (stored?.epoch ?? 0) + 1);
      if (await rollouts.save({ ...record, revision: stored?.revision ?? 0, epoch })) return;
    } else {
      // Backups without a record never expire, and must not begin to because they were moved.
      if (record.revision === 0) return;
      if (await clusters.save(succeeding(stored, await adopted(runtime, record, stored, vault)))) return;
    }
  }
}

/** Claims the vendor's id and stores the vault. Of two deleted clusters, the later one's record is kept. */
async function adopted(
  runtime: Runtime,
  record: ClusterRecord,
  stored: ClusterRecord,
  contents: VaultContents | undefined,
): Promise<ClusterRecord> {
  const { name, marker, vendorId } = record;
  const manifest = await readOptionalManifest(runtime, name, record.manifest);
  // The history that arrived needs a purge, even if this name's has had its own.
  if (!manifest)
    return removedAt(stored) > removedAt(record)
      ? { ...stored, agenda: stored.agenda ?? record.agenda }
      : record;
  if (manifest.name !== name) throw refused(`The manifest that was sent does not belong to "${name}".`);
  if (record.vault && !contents) throw new SlipwayError('invalid', `The vault of "${name}" was not sent.`);

  const rival = vendorId && (await runtime.store.clusters.claim(manifest.kind, vendorId, name));
  if (rival) throw alreadyManagedAs(rival);
  if (!contents || Object.keys(contents).length === 0) return { ...record, vault: undefined };
  // The reference names a version in this service's secret store.
  const request = { about: 'vault-import', marker, contents } as const;
  return { ...record, vault: await sendQuery(runtime, name, request, clusterRecordSchema.shape.vault) };
}

/** The name's counters go on rising, so that no plan or ticket from its earlier life here is ever accepted. */
function succeeding(stored: ClusterRecord, record: ClusterRecord): ClusterRecord {
  return {
    ...record,
    revision: stored.revision,
    generation: Math.max(record.generation, stored.generation + 1),
    epoch: Math.max(record.epoch, stored.epoch + 1),
    updatedAt: Math.max(record.updatedAt, stored.updatedAt),
    changedAt: record.changedAt ?? record.updatedAt,
    events: stored.events,
  };
}
