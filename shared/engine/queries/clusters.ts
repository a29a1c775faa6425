/** Clusters as the API shows them. */
import { isoTime } from '../../model/clock.ts';
import type { Cluster, ClusterStatus } from '../../model/cluster.ts';
import { firesAfter, nextFires } from '../../model/cron.ts';
import { driftSchema } from '../../model/drift.ts';
import type { Health } from '../../model/health.ts';
import { findKind, versionOf } from '../../model/kind.ts';
import type { Lifecycle } from '../../model/lifecycle.ts';
import type { Page } from '../../model/routes.ts';
import { hasCluster } from '../../model/scope.ts';
import {
  waitingChangeOf,
  type ClusterRecord,
  type Schedule,
  type StoredHealth,
} from '../../store/records.ts';
import { needsAttention } from '../checks/health.ts';
import { reportWait } from '../operations/report.ts';
import type { Runtime } from '../runtime.ts';
import { expiryFor } from '../scheduler/schedule.ts';
import { noSuchCluster, readManifest, readMapping, requireCluster } from '../stored.ts';
import { OPERATION_TYPES } from '../workflow/operation-types.ts';
import { attentionOf } from './attention.ts';
import { withinPageSize, type Paging } from './paging.ts';

const STOPS_SEARCHED = 31;

export async function getCluster(runtime: Runtime, name: string): Promise<Cluster> {
  const record = await requireCluster(runtime, name);
  const cluster = await viewCluster(runtime, record);
  return { ...cluster, attention: await attentionOf(runtime, record, cluster) };
}

export async function listClusters(runtime: Runtime, { limit, cursor }: Paging): Promise<Page<Cluster>> {
  const { scope } = runtime;
  const isVisible = scope && ((name: string): boolean => hasCluster(scope, name));
  const { items: records, next } = await runtime.store.clusters.list(limit, cursor, isVisible);
  await runtime.store.documents.prefetch(
    records.flatMap(({ name, manifest, outputs, drift }) =>
      [manifest, outputs, drift].flatMap((ref) => (ref === undefined ? [] : [{ cluster: name, ref }])),
    ),
  );
  const items = await Promise.all(records.map((record) => viewCluster(runtime, record)));
  return withinPageSize({ items, next }, ({ name }) => name);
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
    ...datesOfVersion(record),
    observedAt: record.observedAt === undefined ? undefined : isoTime(record.observedAt),
    drift,
    scheduled: scheduledFor(record, lifecycle, runtime.clock.now()),
    hasVault: record.vault !== undefined,
    generation: record.generation,
    operation: record.open?.id,
    waiting: viewWaiting(record),
    lastOperation: record.lastOperation,
    updatedAt: isoTime(record.changedAt ?? record.updatedAt),
  };
}

/** They were read with the running version, and mean nothing without it. */
function datesOfVersion(record: ClusterRecord): Pick<Cluster, 'supportEndsAt' | 'rollbackUntil'> {
  const { runningVersion, supportEndsAt, rollbackUntil, lastUpgrade } = record;
  if (runningVersion === undefined) return {};
  return {
    supportEndsAt: supportEndsAt === undefined ? undefined : isoTime(supportEndsAt),
    rollbackUntil: rollbackUntil === undefined || !lastUpgrade ? undefined : isoTime(rollbackUntil),
  };
}

function viewWaiting(record: ClusterRecord): Cluster['waiting'] {
  const change = waitingChangeOf(record);
  if (!change) return undefined;
  const { id, type, waiting } = change.open;
  return {
    operation: id,
    type,
    ...reportWait(waiting),
    meanwhile: statusOf(record.aside ? record : { ...record, open: undefined }),
  };
}

function scheduledFor(record: ClusterRecord, lifecycle: Lifecycle, now: number): Cluster['scheduled'] {
  const { driftAt, sleep, backup } = record.agenda ?? {};
  const change = waitingChangeOf(record)?.open;
  // A waiting change may have stored a later expiry, which the schedule does not have yet.
  const expiry = change ? expiryFor(record, lifecycle, now) : record.agenda?.expiry;
  const isHeld = change && expiry && (expiry.warnAt ?? expiry.at) < (change.waiting.until ?? Infinity);
  const waitsFor = isHeld ? change.id : undefined;
  const [stopAt, startAt] = sleep && lifecycle.sleep ? stopAndStart(sleep, lifecycle.sleep) : [];
  const times = [
    ['drift', driftAt],
    ['stop', stopAt],
    ['start', startAt],
    ['warn', expiry?.warnAt, waitsFor],
    ['expire', expiry?.at, waitsFor],
    ['backup', backup?.at],
  ] as const;
  return times
    .flatMap(([action, at, other]) =>
      at === undefined ? [] : [{ action, at: isoTime(at), waitsFor: other }],
    )
    .sort((left, right) => left.at.localeCompare(right.at));
}

/** The record holds only the sooner of the two. */
function stopAndStart(
  { power, at }: NonNullable<Schedule['sleep']>,
  policy: NonNullable<Lifecycle['sleep']>,
): [stopAt: number | undefined, startAt: number | undefined] {
  const { start, stop, time_zone: zone } = policy;
  if (power === 'stopped') return [at, nextFires(start, zone, at, 1)[0]];
  let searched = 0;
  for (const stopAt of firesAfter(stop, zone, at)) {
    // A stop that falls on a start does not happen.
    if (nextFires(start, zone, stopAt - 1000, 1)[0] !== stopAt) return [stopAt, at];
    if ((searched += 1) === STOPS_SEARCHED) break;
  }
  return [undefined, at];
}

function statusOf({ open, state, power, health }: ClusterRecord): ClusterStatus {
  if (open?.waiting) return 'waiting';
  if (open) return open.rollingBack ? 'rolling-back' : OPERATION_TYPES[open.type].status;
  if (state === 'absent') return 'gone';
  if (state === 'ready' && needsAttention(health)) return 'needs-attention';
  return state === 'ready' && power === 'stopped' ? 'stopped' : state;
}

function viewHealth(health: StoredHealth | undefined): Health {
  if (!health) return { status: 'unknown', reason: 'It has not been checked yet.' };
  const { status, reason, checkedAt, since } = health;
  return { status, reason, checkedAt: isoTime(checkedAt), since: isoTime(since) };
}
