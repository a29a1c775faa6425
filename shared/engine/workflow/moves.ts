/** The moves that several transitions share. */
import { spellAuthor } from '../../model/attribution.ts';
import type { Machine } from '../../model/phases.ts';
import {
  lockSchema,
  workSchema,
  type Decision,
  type Ending,
  type Failure,
  type Finished,
  type OpenOperation,
  type PhaseProgress,
  type Planning,
  type RollingBack,
  type Running,
  type Settling,
} from '../../store/open-operation.ts';
import type { LockedRecord } from '../../store/records.ts';
import { executionName } from '../executions/executions.ts';
import { withoutFindings } from './cluster.ts';
import type { Decider, Steps, Timed } from './events.ts';
import { OPERATION_TYPES } from './operation-types.ts';
import { phaseAfter } from './phases.ts';

const DECISIONS_KEPT = 20;

type Working = Running | RollingBack;
export type AtWork = LockedRecord<Working>;
export type Active = Planning | Working | Settling;

/** A cancel that has yet to take effect. A rollback cannot be cancelled. */
export function isCancelling(
  open: OpenOperation | undefined,
): open is (Planning | Running) & { cancelledBy: string } {
  return open?.cancelledBy !== undefined && !open.rollingBack && !open.failure && !open.ending;
}

/** What every phase starts from: the lock, and no progress. */
export function afresh(open: OpenOperation, at: number): ReturnType<typeof lockSchema.parse> & PhaseProgress {
  return { ...lockSchema.parse(open), phaseSince: at, resumes: 0 };
}

export function withOpen<Open extends OpenOperation>(
  record: LockedRecord<Open>,
  changes: Partial<NoInfer<Open>> = {},
): LockedRecord<Open> {
  return { ...record, open: { ...record.open, ...changes } };
}

export function withDecision<Open extends OpenOperation>(
  record: LockedRecord<Open>,
  action: Decision['action'],
  { by, onBehalfOf, message, at }: Decider & { readonly at: number },
): LockedRecord<Open> {
  const decisions = [...(record.open.decisions ?? []), { action, by, onBehalfOf, message, at }];
  return { ...record, open: { ...record.open, decisions: decisions.slice(-DECISIONS_KEPT) } };
}

export function rejectionOf({ decisions }: OpenOperation): Decision | undefined {
  return decisions?.find(({ action }) => action === 'reject');
}

/** Who stopped a cancelled operation, and why. */
export function cancelMessage({ cancelledBy = '', decisions = [] }: OpenOperation): string {
  const decision = decisions.findLast(({ action }) => action === 'cancel' || action === 'reject');
  const verb = decision?.action === 'reject' ? 'Rejected' : 'Cancelled';
  const reason = decision?.message === undefined ? '.' : `: ${decision.message}`;
  return `${verb} by ${spellAuthor(cancelledBy, decision?.onBehalfOf)}${reason}`;
}

export function withProgress(
  record: LockedRecord,
  event: Timed<'progressed' | 'stillWaiting'>,
): LockedRecord {
  return withOpen(record, event.progress);
}

/** Voids every ticket given out so far, and names the execution that is to continue. */
export function inNewExecution<Open extends OpenOperation>(
  record: LockedRecord<Open>,
  machine: Machine = record.open.machine,
): LockedRecord<Open> {
  const epoch = record.epoch + 1;
  const open = { ...record.open, machine, execution: executionName(record.open.id, epoch) };
  return { ...record, epoch, open };
}

export function enter<Open extends Working>(
  record: LockedRecord<Open>,
  phase: Open['phase'],
  at: number,
): LockedRecord<Open> {
  const { rollingBack, failure } = record.open;
  const open = { ...afresh(record.open, at), ...workSchema.parse(record.open), rollingBack, failure, phase };
  return { ...record, open: open as Open };
}

/** Moves on along the track, past phases that have no steps. */
export function enterNextPhase(record: AtWork, steps: Steps, at: number): AtWork {
  const { phase, machine, cursor } = record.open;
  return onArrival(enter(record, phaseAfter(phase, machine, steps[cursor]?.phase) as Working['phase'], at));
}

/** A new cluster begins with the provision phase. If it is left half made, a delete needs the manifest stored here. */
export function onArrival(record: AtWork): AtWork {
  const { open, state, memory } = record;
  const { removes } = OPERATION_TYPES[open.type];
  if (open.phase !== 'provision' || (!removes && open.previous !== undefined)) return record;
  return {
    ...withoutFindings(record),
    state: state === 'absent' ? state : 'failed',
    manifest: open.desired,
    power: 'running',
    memory: removes ? undefined : memory,
    open: { ...open, previous: undefined },
  };
}

/** Leaves the track. The settle phase decides what follows. */
export function halt(
  record: LockedRecord<Active>,
  { failure, at }: { readonly failure: Failure; readonly at: number },
): LockedRecord<Settling> {
  const { open } = record;
  const settling = { ...afresh(open, at), phase: 'settle' } as const;
  if (open.desired === undefined) return { ...record, open: { ...settling, cursor: 0, batch: [], failure } };
  const halted = { ...settling, ...workSchema.parse(open) };
  if (!open.rollingBack) return { ...record, open: { ...halted, failure } };
  return {
    ...record,
    open: { ...halted, rollingBack: true, failure: open.failure, rollbackFailure: failure },
  };
}

/** Fixes the outcome. All that is left is to record it and unlock. */
export function conclude(
  record: LockedRecord<Active>,
  ending: Ending,
  more: Pick<Finished, 'deletesVault' | 'isInSync'> = {},
): LockedRecord<Finished> {
  const { hasPostponedExpiry, cursor, batch, rollingBack, failure, rollbackFailure } = record.open;
  // A scheduled backup must not make a reviewed plan stale.
  const changed = record.open.changed && !record.open.isScheduledBackup;
  // Nor must work that passes a waiting change, whose approval names the generation.
  const generation = record.generation + (record.aside ? 0 : 1);
  const kept = { cursor, batch, rollingBack, failure, rollbackFailure };
  return {
    ...record,
    ...((changed || hasPostponedExpiry) && { generation, changedAt: ending.at }),
    open: { ...afresh(record.open, ending.at), ...kept, ...more, phase: 'finish', ending },
  };
}

/** Stores the manifest and the power state that the operation aimed at. */
export function store<Open extends Active>(record: LockedRecord<Open>, manifest: string): LockedRecord<Open> {
  const { open, state } = record;
  const changed =
    open.changed || state === 'absent' || record.manifest !== manifest || record.power !== open.power;
  return { ...record, manifest, power: open.power, open: { ...open, changed } };
}
