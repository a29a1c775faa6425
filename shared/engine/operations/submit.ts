/** The one way into an operation, whoever asks: record it, take the lock, start its execution. */
import { randomUUID } from 'node:crypto';
import { digestOf } from '../../model/digest.ts';
import { sameJson } from '../../model/json.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { Operation, OperationType } from '../../model/operation.ts';
import type { Machine } from '../../model/phases.ts';
import type { PlanType } from '../../model/plan.ts';
import {
  isLocked,
  waitingChangeOf,
  type ClusterRecord,
  type OperationRecord,
  type WaitingRecord,
} from '../../store/records.ts';
import { assertConnectionServes } from '../connections/checks.ts';
import { refused } from '../errors.ts';
import { assertAdmissible, assertUnlocked, stalePlan } from '../policy/guards.ts';
import { mayPass } from '../policy/passing.ts';
import { assertMayUse } from '../policy/scope.ts';
import type { Runtime } from '../runtime.ts';
import { appliedManifest, recordOf } from '../stored.ts';
import { decide, deciderOf, saveAndStart, saveEvents, type Caller } from './record.ts';
import { findOperation, reportChange, reportOpen } from './report.ts';
import { isSameChange, supersede } from './waiting-change.ts';

export type { Caller };

export interface Submission
  extends Caller, Omit<OperationRecord, keyof Caller | 'id' | 'manifest' | 'createdAt'> {
  readonly manifest?: Manifest;
  /** The operation that this one retries. It has to be the cluster's newest. */
  readonly continues?: string;
  /** What the caller's plan was made for, and found. */
  readonly planned?: { readonly generation?: number; readonly type?: PlanType; readonly supersedes?: string };
  /** An execution that is already running and will carry the operation itself. */
  readonly execution?: { readonly machine: Machine; readonly name: string };
}

export function operationIdFor(cluster: string, idempotencyKey: string = randomUUID()): string {
  return `op-${digestOf([cluster, idempotencyKey]).slice(0, 20)}`;
}

export async function submit(base: Runtime, submission: Submission): Promise<Operation> {
  const { cluster, manifest, idempotencyKey } = submission;
  const id = operationIdFor(cluster, idempotencyKey);
  const store = await base.store.readAhead({ cluster, connection: manifest?.connection });
  const runtime = { ...base, store };
  await (manifest ? assertConnectionServes(runtime, manifest) : assertMayUse(runtime, cluster));

  // It goes round again only when someone else wrote the record in between.
  for (let mayExist = idempotencyKey !== undefined; ; mayExist = true) {
    const record = await recordOf(runtime, cluster);
    const earlier = mayExist ? await findOperation(runtime, id) : undefined;
    const change = waitingChangeOf(record);
    const isJoining = change && (await joins(runtime, change, submission));
    // A repeat of a request to hurry goes on, as the first may have been cut off before it did so.
    if (earlier && !(isJoining && earlier.id === change.open.id)) {
      await recordRequest(runtime, id, submission, record);
      return earlier;
    }
    const operation = await (isJoining
      ? join(runtime, id, submission, record, change)
      : begin(runtime, id, submission, record));
    if (operation) return operation;
  }
}

/** Schedules and rollouts keep track of their own operations, so only a person's request joins another's. */
async function joins(runtime: Runtime, change: WaitingRecord, submission: Submission): Promise<boolean> {
  const { origin = { via: 'person' }, continues, planned } = submission;
  // The same change is planned anew when the plan that waits is out of date.
  if (planned?.supersedes !== undefined) return false;
  return origin.via === 'person' && continues === undefined && isSameChange(runtime, change, submission);
}

/** Returns the waiting operation, which `now` hurries. Returns undefined if someone else wrote the record first. */
async function join(
  runtime: Runtime,
  id: string,
  submission: Submission,
  record: ClusterRecord,
  change: WaitingRecord,
): Promise<Operation | undefined> {
  const { request, flags, idempotencyKey } = submission;
  const { open } = change;
  const digest = request.verb === 'apply' ? request.digest : undefined;
  if (digest === undefined) assertCurrent(record, submission);
  else if (digest !== open.waiting.digest) throw stalePlan(record.name);
  if (idempotencyKey !== undefined)
    await recordRequest(runtime, id, { ...submission, joins: open.id }, record);
  if (!flags?.now || open.flags?.now) return reportChange(runtime, change);
  const saved = await decide(runtime, record, { type: 'hurried', ...deciderOf(submission) });
  return saved && reportChange(runtime, saved);
}

/** Returns undefined if someone else wrote the record first. */
async function begin(
  runtime: Runtime,
  id: string,
  submission: Submission,
  found: ClusterRecord,
): Promise<Operation | undefined> {
  const { cluster, manifest, flags, execution } = submission;
  const { waiting, supersededBy } = found.open ?? {};
  const passes = waiting && mayPass(submission, (await appliedManifest(runtime, found))?.lifecycle);
  const supersedes = (waiting && !passes && flags?.supersede) || supersededBy === id;
  if (!passes && !supersedes) assertUnlocked(found);
  assertCurrent(found, submission);
  await assertAdmissible(runtime, found, submission.request, manifest, flags);

  const stored = await recordRequest(runtime, id, submission, found);
  const record = supersedes && isLocked(found) ? await supersede(runtime, found, id, submission) : found;
  if (!record) return undefined;
  // An earlier try lost the race for the lock, and other operations may have run since.
  const isStale = stored.createdAt <= record.updatedAt;
  const request = isStale
    ? await runtime.store.operations.redate(stored, timeAfter(record, runtime))
    : stored;
  if (!request) return undefined;
  const operation = provisionalType(record, submission);
  const locked = await (execution ? saveEvents : saveAndStart)(
    runtime,
    record,
    passes && { type: 'setAside' },
    { type: 'submitted', request, operation, execution },
  );
  if (!locked) return undefined;
  runtime.log.info('Operation accepted', { cluster, operation: id, type: locked.open.type });
  return reportOpen(runtime, locked, request);
}

function assertCurrent(record: ClusterRecord, { planned, continues }: Submission): void {
  if (planned?.generation !== undefined && planned.generation !== record.generation)
    throw stalePlan(record.name);
  if (planned?.supersedes !== undefined && record.open && record.open.id !== planned.supersedes)
    throw stalePlan(record.name);
  if (continues !== undefined && continues !== record.lastOperation)
    throw refused(`Operation ${continues} is no longer the newest of "${record.name}".`);
}

async function recordRequest(
  runtime: Runtime,
  id: string,
  { manifest, origin = { via: 'person' }, ...submission }: Submission,
  record: ClusterRecord,
): Promise<OperationRecord> {
  const { store } = runtime;
  const { idempotencyKey: _key, planned: _planned, execution: _execution, ...asked } = submission;
  const ref = manifest && (await store.documents.put(asked.cluster, manifest));
  const createdAt = timeAfter(record, runtime);
  const stored = await store.operations.create({
    ...asked,
    id,
    manifest: ref,
    before: record.manifest,
    origin,
    createdAt,
  });
  if (!sameJson([stored.request, stored.flags, stored.manifest], [asked.request, asked.flags, ref]))
    throw refused('This Idempotency-Key was used for a different request. Use a new key.');
  return stored;
}

/** History is ordered by this time, and the clocks of two Lambdas may differ. */
function timeAfter(record: ClusterRecord, { clock }: Runtime): number {
  return Math.max(clock.now(), record.updatedAt + 1);
}

/** Only a poll of the vendor tells for sure. If this is wrong, the machine hands over. */
function provisionalType(record: ClusterRecord, { request, planned }: Submission): OperationType {
  if (request.verb !== 'apply') return request.verb;
  if (planned?.type && planned.type !== 'none' && planned.type !== 'import') return planned.type;
  return record.state === 'absent' || record.state === 'gone' ? 'create' : 'update';
}
