/** The one way into an operation, whoever asks: record it, take the lock, start its execution. */
import { randomUUID } from 'node:crypto';
import { digestOf } from '../../model/digest.ts';
import { messageOf, SlipwayError } from '../../model/errors.ts';
import type { Flags } from '../../model/services.ts';
import { sameJson } from '../../model/json.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { Operation, OperationType } from '../../model/operation.ts';
import type { Machine } from '../../model/phases.ts';
import type { PlanType } from '../../model/plan.ts';
import {
  blankRecord,
  type ClusterRecord,
  type LockedRecord,
  type OperationRecord,
  type Request,
} from '../../store/records.ts';
import { assertConnectionServes } from '../connections/checks.ts';
import { aboutOperation, emit } from '../events.ts';
import { passToNewExecution } from './executions.ts';
import { assertAdmissible } from '../policy/guards.ts';
import type { Runtime } from '../runtime.ts';
import { findOperation, viewOpenOperation } from '../queries/views.ts';

export interface Caller {
  readonly requestedBy: string;
  /** Asking again with the same key answers the same operation. */
  readonly idempotencyKey?: string;
}

export interface Submission extends Caller {
  readonly cluster: string;
  readonly request: Request;
  readonly manifest?: Manifest;
  readonly flags?: Flags;
  readonly onBehalfOf?: string;
  readonly coauthors?: string[];
  /** The operation that this one retries. It has to be the cluster's newest. */
  readonly continues?: string;
  /** What the caller's plan was made for, and found. */
  readonly planned?: { readonly generation?: number; readonly type?: PlanType };
  /** An execution that is already running and will carry the operation itself. */
  readonly execution?: { readonly machine: Machine; readonly name: string };
}

export const MACHINE_FOR: Record<OperationType, Machine> = {
  create: 'create',
  replace: 'create',
  import: 'create',
  update: 'update',
  stop: 'update',
  start: 'update',
  backup: 'update',
  restore: 'update',
  rotate: 'update',
  upgrade: 'upgrade',
  rollback: 'upgrade',
  delete: 'delete',
  forget: 'delete',
};

export function operationIdFor(cluster: string, idempotencyKey: string = randomUUID()): string {
  return `op-${digestOf([cluster, idempotencyKey]).slice(0, 20)}`;
}

export async function submit(runtime: Runtime, submission: Submission): Promise<Operation> {
  const id = operationIdFor(submission.cluster, submission.idempotencyKey);
  if (submission.manifest) await assertConnectionServes(runtime, submission.manifest);

  // Goes round again only when someone else wrote the record in between.
  for (;;) {
    const record = (await runtime.store.clusters.get(submission.cluster)) ?? blankRecord(submission.cluster);
    const earlier = await findOperation(runtime, id);
    if (earlier) {
      await recordRequest(runtime, id, submission, record);
      return earlier;
    }
    assertUnlocked(record);
    assertCurrent(record, submission);
    await assertAdmissible(runtime, record, submission.request, submission.manifest, submission.flags);

    const request = await recordRequest(runtime, id, submission, record);
    const locked = await runtime.store.clusters.save(lock(runtime, record, request, submission));
    if (!locked) continue;

    runtime.log.info('Operation accepted', { cluster: locked.name, operation: id, type: locked.open.type });
    if (!submission.execution) await startOrLeaveToTick(runtime, locked);
    return viewOpenOperation(runtime, locked, request);
  }
}

export function assertUnlocked({ name, open }: ClusterRecord): void {
  if (!open) return;
  const cancel = open.rollingBack ? '' : `, or stop it with \`slipway cancel ${name}\``;
  throw new SlipwayError(
    'locked',
    `Cluster "${name}" is locked by operation ${open.id} (${open.type}${open.waiting ? `, waiting for its ${open.waiting.for}` : ''}). ` +
      `Follow it with \`slipway wait ${name}\`${cancel}.`,
    { operation: open.id },
  );
}

export function stalePlan(name: string): SlipwayError {
  return new SlipwayError(
    'stale-plan',
    `The plan is stale: cluster "${name}" has changed since it was made. Nothing was changed. Plan again.`,
  );
}

/** The execution's name is stored, so the tick can start what fails to start here. */
export async function startOrLeaveToTick(runtime: Runtime, record: LockedRecord): Promise<void> {
  try {
    await runtime.executions.start(record);
  } catch (error) {
    const fields = { cluster: record.name, operation: record.open.id, error: messageOf(error) };
    runtime.log.warn('The execution did not start; the tick will start it', fields);
  }
}

function assertCurrent(record: ClusterRecord, { planned, continues }: Submission): void {
  if (planned?.generation !== undefined && planned.generation !== record.generation)
    throw stalePlan(record.name);
  if (continues !== undefined && continues !== record.lastOperation) {
    throw new SlipwayError('refused', `Operation ${continues} is no longer the newest of "${record.name}".`);
  }
}

async function recordRequest(
  { store, clock }: Runtime,
  id: string,
  { cluster, request, flags, manifest, requestedBy, onBehalfOf, coauthors, continues }: Submission,
  record: ClusterRecord,
): Promise<OperationRecord> {
  const ref = manifest && (await store.documents.put(cluster, manifest));
  // History is ordered by this time, and the clocks of two Lambdas may differ.
  const createdAt = Math.max(clock.now(), record.updatedAt + 1);
  const stored = await store.operations.create({
    id,
    cluster,
    request,
    flags,
    manifest: ref,
    requestedBy,
    onBehalfOf,
    coauthors,
    continues,
    createdAt,
  });
  if (!sameJson([stored.request, stored.flags, stored.manifest], [request, flags, ref])) {
    throw new SlipwayError(
      'refused',
      'This Idempotency-Key was used for a different request. Use a new key.',
    );
  }
  return stored;
}

function lock(
  { clock }: Runtime,
  record: ClusterRecord,
  request: OperationRecord,
  submission: Submission,
): LockedRecord {
  const type = provisionalType(record, submission);
  const isNew = record.manifest === undefined;
  const locked: LockedRecord = {
    ...record,
    // A new cluster is listed from the moment that it is asked for.
    ...(isNew && {
      manifest: request.manifest,
      marker: request.id,
      since: request.createdAt,
      changedAt: request.createdAt,
      agenda: undefined,
    }),
    open: {
      id: request.id,
      type,
      createdAt: request.createdAt,
      flags: request.flags,
      machine: MACHINE_FOR[type],
      execution: '',
      resumes: 0,
      turn: 0,
      phase: 'plan',
      phaseSince: clock.now(),
      workedAt: clock.now(),
      power: record.power,
      cursor: 0,
      batch: [],
      stepsReported: 0,
      changed: false,
    },
  };
  passToNewExecution(locked, submission.execution?.machine);
  if (submission.execution) locked.open.execution = submission.execution.name;
  const { requestedBy } = request;
  const summary = `${requestedBy} asked for the ${type} of ${record.name}.`;
  emit(
    locked,
    { type: 'operation.started', ...aboutOperation(locked), requestedBy, summary, needsPerson: false },
    clock.now(),
  );
  return locked;
}

/** Only a look at the vendor tells for sure. If this is wrong, the machine hands over. */
function provisionalType(record: ClusterRecord, { request, planned }: Submission): OperationType {
  if (request.verb !== 'apply') return request.verb;
  if (planned?.type && planned.type !== 'none' && planned.type !== 'import') return planned.type;
  return record.state === 'absent' || record.state === 'gone' ? 'create' : 'update';
}
