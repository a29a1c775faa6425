/** Clusters and operations as the API shows them. */
import { isoTime } from '../../model/clock.ts';
import type { Cluster, ClusterStatus } from '../../model/cluster.ts';
import { driftSchema } from '../../model/drift.ts';
import { SlipwayError } from '../../model/errors.ts';
import { findKind, versionOf } from '../../model/kind.ts';
import type { Operation, OperationType, StepReport } from '../../model/operation.ts';
import type { Step } from '../../model/plan.ts';
import type { Page } from '../../model/routes.ts';
import {
  isLocked,
  type Agenda,
  type ClusterRecord,
  type LockedRecord,
  type OperationRecord,
  type StepState,
} from '../../store/records.ts';
import { cancelEffect } from '../policy/cancel-effect.ts';
import { needsAttention, viewHealth } from '../checks/health.ts';
import type { Runtime } from '../runtime.ts';
import { readManifest, readMapping, readPlan } from '../stored.ts';

export interface Paging {
  readonly limit: number;
  readonly cursor?: string;
}

/** A Lambda answers with at most 6 MB, and the body is escaped once more inside that. */
const PAGE_BYTES = 2.5 * 1024 * 1024;

const STATUS_DURING: Record<OperationType, ClusterStatus> = {
  create: 'creating',
  replace: 'creating',
  import: 'creating',
  update: 'updating',
  stop: 'updating',
  start: 'updating',
  backup: 'updating',
  restore: 'updating',
  rotate: 'updating',
  upgrade: 'upgrading',
  rollback: 'rolling-back',
  delete: 'deleting',
  forget: 'deleting',
};

export function noSuchCluster(name: string): SlipwayError {
  return new SlipwayError('not-found', `There is no cluster named "${name}". \`slipway get\` lists them.`);
}

export async function getCluster(runtime: Runtime, name: string): Promise<Cluster> {
  const record = await runtime.store.clusters.get(name);
  if (!record) throw noSuchCluster(name);
  return viewCluster(runtime, record);
}

export async function listClusters(runtime: Runtime, { limit, cursor }: Paging): Promise<Page<Cluster>> {
  const { items: records, next } = await runtime.store.clusters.list(limit, cursor);
  await runtime.store.documents.prefetch(
    records.flatMap(({ name, manifest, outputs, drift }) =>
      [manifest, outputs, drift].flatMap((ref) => (ref === undefined ? [] : [{ cluster: name, ref }])),
    ),
  );
  const items = await Promise.all(records.map((record) => viewCluster(runtime, record)));
  return withinPageSize({ items, next }, ({ name }) => name);
}

/** Undefined for an id that is unknown, or whose request never won the lock. */
export async function findOperation(runtime: Runtime, id: string): Promise<Operation | undefined> {
  const request = await runtime.store.operations.get(id);
  if (!request) return undefined;
  // The lock is read first: whoever sees a final status can start the next operation at once.
  const record = await runtime.store.clusters.get(request.cluster);
  if (isLocked(record) && record.open.id === id) return viewOpenOperation(runtime, record, request);
  return runtime.store.operations.outcomeOf(request);
}

export async function getOperation(runtime: Runtime, id: string): Promise<Operation> {
  const operation = await findOperation(runtime, id);
  if (!operation) throw new SlipwayError('not-found', `There is no operation "${id}".`);
  return operation;
}

export async function listOperations(
  runtime: Runtime,
  name: string,
  { limit, cursor }: Paging,
): Promise<Page<Operation>> {
  const { clusters, operations } = runtime.store;
  const record = await clusters.get(name);
  if (!record) throw noSuchCluster(name);
  const before = cursor === undefined ? undefined : await operations.get(cursor);
  if (cursor !== undefined && before?.cluster !== name) {
    throw new SlipwayError('invalid', 'The cursor does not belong to this list.');
  }
  const open = isLocked(record) && !before ? [await viewOpenOperation(runtime, record)] : [];
  const finished = await operations.history(name, limit + 1, before);
  const found = [...open, ...finished.filter(({ id }) => id !== open[0]?.id)];
  const items = found.slice(0, limit);
  return withinPageSize({ items, next: found.length > limit ? items.at(-1)?.id : undefined }, ({ id }) => id);
}

export async function requestOf(runtime: Runtime, id: string): Promise<OperationRecord> {
  const request = await runtime.store.operations.get(id);
  if (!request) throw new Error(`The request of operation ${id} is missing from the table.`);
  return request;
}

export async function viewOpenOperation(
  runtime: Runtime,
  record: LockedRecord,
  knownRequest?: OperationRecord,
): Promise<Operation> {
  const { open } = record;
  const [request, plan, reported] = await Promise.all([
    knownRequest ?? requestOf(runtime, open.id),
    readPlan(runtime, record),
    open.stepsReported > 0 ? runtime.store.operations.reportedSteps(open.id) : [],
  ]);
  const ahead = plan.steps
    .slice(open.cursor)
    .map((step, index) => reportStep(runtime, step, open.batch[index]));
  return {
    id: open.id,
    cluster: record.name,
    type: open.type,
    status: open.waiting ? 'waiting' : 'running',
    waiting: open.waiting && {
      ...open.waiting,
      until: open.waiting.until === undefined ? undefined : isoTime(open.waiting.until),
    },
    error: open.failure?.message,
    phase: open.phase,
    progress: open.progress,
    cancelRequested: open.cancelledBy === undefined ? undefined : true,
    cancelledBy: open.cancelledBy,
    onCancel: cancelEffect(open, plan),
    continues: request.continues,
    requestedBy: request.requestedBy,
    onBehalfOf: request.onBehalfOf,
    approvedBy: open.approval?.by,
    flags: request.flags,
    createdAt: isoTime(request.createdAt),
    changes: plan.changes,
    steps: [...reported.slice(0, open.stepsReported), ...ahead],
  };
}

export function reportStep(
  { clock }: Runtime,
  { title, phase, destructive }: Step,
  state: StepState | undefined,
): StepReport {
  if (!state) return { title, phase, destructive, status: 'pending' };
  const { since, firstStartedAt, expectedSeconds, ended, progress } = state;
  const isEstimated = !ended && expectedSeconds !== undefined;
  return {
    title,
    phase,
    destructive,
    status: ended?.status ?? 'running',
    startedAt: isoTime(since),
    finishedAt: ended && isoTime(ended.at),
    expectedEndAt: isEstimated ? isoTime(clock.after(expectedSeconds, firstStartedAt ?? since)) : undefined,
    message: progress,
  };
}

/** A step's report once nobody is going to run it further. */
export function closed(report: StepReport): StepReport {
  if (report.status === 'pending') return { ...report, status: 'skipped' };
  return report.status === 'running'
    ? { ...report, status: 'interrupted', expectedEndAt: undefined }
    : report;
}

async function viewCluster(runtime: Runtime, record: ClusterRecord): Promise<Cluster> {
  const { name } = record;
  if (record.manifest === undefined) throw noSuchCluster(name);
  const [{ kind, connection, labels, spec, lifecycle }, outputs, drift] = await Promise.all([
    readManifest(runtime, name, record.manifest),
    readMapping(runtime, name, record.outputs),
    record.drift === undefined ? undefined : runtime.store.documents.get(name, record.drift, driftSchema),
  ]);
  return {
    name,
    kind,
    status: statusOf(record),
    health: viewHealth(record.health),
    connection,
    labels,
    spec,
    lifecycle,
    outputs,
    version: versionOf(findKind(runtime.kinds, kind), spec),
    runningVersion: record.runningVersion,
    observedAt: record.observedAt === undefined ? undefined : isoTime(record.observedAt),
    drift,
    scheduled: scheduledFor(record.agenda ?? {}),
    generation: record.generation,
    operation: record.open?.id,
    lastOperation: record.lastOperation,
    updatedAt: isoTime(record.changedAt ?? record.updatedAt),
  };
}

function scheduledFor({ driftAt, sleep, expiry }: Agenda): Cluster['scheduled'] {
  const times = [
    ['drift', driftAt],
    [sleep?.power === 'stopped' ? 'stop' : 'start', sleep?.at],
    ['warn', expiry?.warnAt],
    ['expire', expiry?.at],
  ] as const;
  return times
    .flatMap(([action, at]) => (at === undefined ? [] : [{ action, at: isoTime(at) }]))
    .sort((left, right) => left.at.localeCompare(right.at));
}

function statusOf({ open, state, power, health }: ClusterRecord): ClusterStatus {
  if (open?.waiting) return 'waiting';
  if (open) return open.rollingBack ? 'rolling-back' : STATUS_DURING[open.type];
  if (state === 'absent') return 'gone';
  if (state === 'ready' && needsAttention(health)) return 'needs-attention';
  return state === 'ready' && power === 'stopped' ? 'stopped' : state;
}

function withinPageSize<Item>(page: Page<Item>, cursorOf: (item: Item) => string): Page<Item> {
  let bytes = 0;
  const overflow = page.items.findIndex(
    (item) => (bytes += Buffer.byteLength(JSON.stringify(item))) > PAGE_BYTES,
  );
  if (overflow < 0) return page;
  const items = page.items.slice(0, Math.max(1, overflow));
  return { items, next: items.map(cursorOf).at(-1) };
}
