/** Whether an entry of a state file can be imported. Every request of an import asks again, before it writes. */
import * as z from 'zod';
import { SlipwayError } from '../../model/errors.ts';
import { kindNamed } from '../../model/kind.ts';
import type { StateEntry, Verdict } from '../../model/state.ts';
import { parse } from '../../model/validation.ts';
import { FORMAT } from '../../store/layout.ts';
import { clusterRecordSchema, type ClusterRecord } from '../../store/records.ts';
import { rolloutRecordSchema, type RolloutRecord } from '../../store/rollouts.ts';
import { orRefusal, refused } from '../errors.ts';
import { findOperation } from '../operations/report.ts';
import type { Runtime } from '../runtime.ts';
import { recordOf } from '../stored.ts';

const OPERATIONS_SEARCHED = 100;

/** The record that arrives, and the one that it would replace. */
export type Admission = Verdict &
  (
    | { readonly type: 'cluster'; readonly record: ClusterRecord; readonly stored: ClusterRecord }
    | { readonly type: 'rollout'; readonly record: RolloutRecord; readonly stored?: RolloutRecord }
  );

export async function verdictOn(runtime: Runtime, entry: StateEntry): Promise<Verdict> {
  const admission = await orRefusal(admit(runtime, entry));
  if (admission instanceof SlipwayError) return { verdict: 'refused', reason: admission.message };
  return { verdict: admission.verdict, isOutdated: admission.isOutdated };
}

/** Throws if the entry cannot be imported. */
export async function admit(runtime: Runtime, entry: StateEntry): Promise<Admission> {
  if (entry.format > FORMAT) throw refused('It comes from a newer Slipway. Upgrade this service first.');
  return (entry.type === 'rollout' ? admitRollout : admitCluster)(runtime, entry);
}

async function admitCluster(
  runtime: Runtime,
  { name, managed, record: sent }: StateEntry,
): Promise<Admission> {
  const schema = clusterRecordSchema.extend({
    name: z.literal(name),
    open: z.undefined().optional(),
    aside: z.undefined().optional(),
  });
  const record = parse(schema, sent, 'Its record');
  if ((managed === undefined) !== (record.manifest === undefined))
    throw refused('Its record does not match its description.');
  const stored = await recordOf(runtime, name);
  const both = { type: 'cluster', record, stored } as const;
  const isTaken = stored.manifest !== undefined || stored.open !== undefined;
  if (!managed) return { ...both, verdict: isTaken ? 'skipped' : 'free' };

  if (isTaken) {
    if (await isHereAlready(runtime, record, stored)) return { ...both, verdict: 'present' };
    throw nameTaken();
  }
  kindNamed(runtime.kinds, managed.kind);
  const rival = record.vendorId && (await runtime.store.clusters.ownerOf(managed.kind, record.vendorId));
  if (rival) throw alreadyManagedAs(rival);
  if (!(await wasChangedSince(runtime, record, stored))) return { ...both, verdict: 'free' };
  // What the file says of the cluster itself is known to be out of date.
  const doubted = {
    ...record,
    health: undefined,
    drift: undefined,
    runningVersion: undefined,
    observedAt: undefined,
    outputs: undefined,
  };
  return { ...both, record: doubted, verdict: 'free', isOutdated: true };
}

/** The same cluster, with all that the file knows: an interrupted import stored it, or it was exported from here. */
async function isHereAlready(
  runtime: Runtime,
  record: ClusterRecord,
  stored: ClusterRecord,
): Promise<boolean> {
  if (record.marker !== stored.marker) return false;
  return (await findOperation(runtime, record.lastOperation ?? record.marker)) !== undefined;
}

/** Whether this service worked on the cluster after the file's record was last written, before it let go of it. */
async function wasChangedSince(
  { store }: Runtime,
  record: ClusterRecord,
  stored: ClusterRecord,
): Promise<boolean> {
  if (record.marker !== stored.marker) return false;
  return (await store.operations.history(record.name, OPERATIONS_SEARCHED)).some(
    ({ type, createdAt, status, steps }) =>
      Date.parse(createdAt) > record.updatedAt &&
      type !== 'forget' &&
      type !== 'backup' &&
      (status === 'succeeded' || steps.length > 0),
  );
}

/** A halted rollout may have been resumed in either service. The one that ended last is kept. */
async function admitRollout({ store }: Runtime, { name, record: sent }: StateEntry): Promise<Admission> {
  const schema = rolloutRecordSchema.extend({ id: z.literal(name), finishedAt: z.number() });
  const record = parse(schema, sent, 'Its record');
  const stored = await store.rollouts.get(name);
  const isNewer = !stored || record.finishedAt > (stored.finishedAt ?? Infinity);
  return { type: 'rollout', record, stored, verdict: isNewer ? 'free' : 'present' };
}

export function nameTaken(): SlipwayError {
  return refused('The name is taken: this service manages a cluster of that name.');
}

export function alreadyManagedAs(rival: string): SlipwayError {
  return refused(`This service already manages the same cluster at the vendor, as "${rival}".`);
}
