/** An operation's report. It is what the API returns, and what goes into the history when the operation ends. */
import { isoTime, type Clock } from '../../model/clock.ts';
import { SlipwayError } from '../../model/errors.ts';
import type { HopReport, Operation, StepReport } from '../../model/operation.ts';
import type { Step } from '../../model/plan.ts';
import { readinessSchema } from '../../model/readiness.ts';
import type { OpenOperation, StepState, Waiting } from '../../store/open-operation.ts';
import {
  changeOf,
  openOperationsOf,
  type ClusterRecord,
  type LockedRecord,
  type OperationRecord,
} from '../../store/records.ts';
import { cancelEffect } from '../policy/cancel-effect.ts';
import type { Runtime } from '../runtime.ts';
import { readPlan, readStoredPlan, requestOf } from '../stored.ts';
import { rejectionOf } from '../workflow/moves.ts';

const BEHIND_OTHER_WORK = 'Waiting for the backup, stop or start that is under way.';

/** Returns undefined for an id that is unknown, or whose request never won the lock. */
export async function findOperation(runtime: Runtime, id: string): Promise<Operation | undefined> {
  const request = await runtime.store.operations.get(id);
  if (!request) return undefined;
  // The lock is read first: whoever sees a final status can start the next operation at once.
  const record = await runtime.store.clusters.get(request.cluster);
  const own = record && openOperationsOf(record).find(({ open }) => open.id === id);
  if (own) return reportOpen(runtime, own, request);
  const outcome = await runtime.store.operations.outcomeOf(request);
  return outcome ?? (request.joins === undefined ? undefined : findOperation(runtime, request.joins));
}

export async function requireOperation(runtime: Runtime, id: string): Promise<Operation> {
  const operation = await findOperation(runtime, id);
  if (!operation) throw noSuchOperation(id);
  return operation;
}

export function noSuchOperation(id: string): SlipwayError {
  return new SlipwayError('not-found', `There is no operation "${id}".`);
}

/** A cluster's operations, newest first. The open ones lead, unless the list starts after them. */
export async function historyOf(
  runtime: Runtime,
  record: ClusterRecord,
  limit: number,
  before?: OperationRecord,
): Promise<Operation[]> {
  const all = openOperationsOf(record);
  const position = all.findIndex(({ open }) => open.id === before?.id);
  const isPastOpen = before !== undefined && position < 0;
  const open = await Promise.all(
    (isPastOpen ? [] : all.slice(position + 1)).map((each) => reportOpen(runtime, each)),
  );
  // An outcome is written before its lock is given up, so one operation may be among both.
  const history = await runtime.store.operations.history(
    record.name,
    limit + all.length,
    isPastOpen ? before : undefined,
  );
  const finished = history.filter(({ id }) => id !== record.open?.id);
  return [...open, ...finished].slice(0, limit);
}

/** Reports the change that was set aside, if one is, and otherwise the operation that has the lock. */
export function reportChange(runtime: Runtime, record: LockedRecord): Promise<Operation> {
  return reportOpen(runtime, changeOf(record) ?? record);
}

export async function reportOpen(
  runtime: Runtime,
  record: LockedRecord,
  knownRequest?: OperationRecord,
): Promise<Operation> {
  const { name, open } = record;
  const [request, plan, reported, wholeWay, readiness] = await Promise.all([
    knownRequest ?? requestOf(runtime, open.id),
    readPlan(runtime, record),
    open.stepsReported > 0 ? runtime.store.operations.reportedSteps(open.id) : [],
    open.hops && readStoredPlan(runtime, name, open.hops.plan),
    open.readiness === undefined
      ? undefined
      : runtime.store.documents.get(name, open.readiness, readinessSchema),
  ]);
  const ahead = plan.steps
    .slice(open.cursor)
    .map((step, index) => reportStep(runtime.clock, step, open.batch[index], open));
  return {
    id: open.id,
    cluster: record.name,
    type: open.type,
    status: open.waiting ? 'waiting' : 'running',
    waiting: open.waiting && { ...reportWait(open.waiting), digest: open.waiting.digest },
    error: open.failure?.message,
    phase: open.phase,
    progress: record.aside?.id === open.id && !open.waiting ? BEHIND_OTHER_WORK : open.progress,
    cancelRequested: open.cancelledBy === undefined ? undefined : true,
    cancelledBy: open.cancelledBy,
    onCancel: cancelEffect(open, plan),
    continues: request.continues,
    requestedBy: request.requestedBy,
    onBehalfOf: request.onBehalfOf,
    message: request.message,
    approvedBy: open.approval?.by,
    rejectedBy: rejectionOf(open)?.by,
    supersededBy: open.supersededBy,
    decisions: open.decisions?.map((decision) => ({ ...decision, at: isoTime(decision.at) })),
    flags: open.flags ?? request.flags,
    createdAt: isoTime(request.createdAt),
    resumedAt: open.resumedAt === undefined ? undefined : isoTime(open.resumedAt),
    changes: (wholeWay ?? plan).changes,
    steps: [...reported.slice(0, open.stepsReported), ...ahead],
    hops: reportHops(open),
    soak: reportSoak(runtime.clock, open),
    checks: open.checks,
    readiness,
  };
}

export function reportWait({ for: what, until }: Waiting): { for: Waiting['for']; until?: string } {
  return { for: what, until: until === undefined ? undefined : isoTime(until) };
}

function reportHops({ hops, ending, waiting }: OpenOperation): HopReport[] | undefined {
  if (!hops) return undefined;
  const { versions, current, committed } = hops;
  const now = ending?.status ?? (waiting ? 'waiting' : 'running');
  return versions.map((version, index) => {
    if (committed.includes(version)) return { version, status: 'committed' };
    if (version === current && now !== 'succeeded') return { version, status: now };
    return { version, status: ending || index < versions.indexOf(current) ? 'skipped' : 'pending' };
  });
}

function reportSoak(clock: Clock, { soakSeconds: seconds, soak }: OpenOperation): Operation['soak'] {
  if (!seconds) return undefined;
  const earnedSeconds = Math.min(seconds, Math.round(soak?.earned ?? 0));
  const endsAt = soak?.healthyAt && clock.after(seconds - earnedSeconds, soak.healthyAt);
  return { seconds, earnedSeconds, endsAt: endsAt ? isoTime(endsAt) : undefined };
}

export function reportStep(
  clock: Clock,
  { title, phase, destructive }: Step,
  state: StepState | undefined,
  { hops }: OpenOperation,
): StepReport {
  // The other edits come after the last hop.
  const hop = phase === 'configure' ? undefined : hops?.current;
  if (!state) return { title, phase, hop, destructive, status: 'pending' };
  const { since, firstStartedAt, expectedSeconds, ended, progress } = state;
  const isEstimated = !ended && expectedSeconds !== undefined;
  return {
    title,
    phase,
    hop,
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

/** Puts the steps from the cursor on into the history, as they will not run further. Returns their number. */
export async function closeSteps(
  { store, clock }: Runtime,
  open: OpenOperation,
  steps: Step[],
): Promise<number> {
  const reports = steps.map((step, index) => closed(reportStep(clock, step, open.batch[index], open)));
  if (reports.length > 0) await store.operations.reportSteps(open.id, open.stepsReported, reports);
  return reports.length;
}
