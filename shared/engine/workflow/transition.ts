/** The state machine of a cluster and its open operation. Nothing else writes a phase or a cluster's state. */
import type {
  Finished,
  OpenOperation,
  Planning,
  RollingBack,
  Running,
  Settling,
} from '../../store/open-operation.ts';
import type { ClusterRecord, LockedRecord } from '../../store/records.ts';
import * as cluster from './cluster.ts';
import * as endings from './endings.ts';
import type { Event, EventType, OptionalEvent, Proposal, Timed } from './events.ts';
import * as lock from './lock.ts';
import { cancelMessage, halt, isCancelling, withProgress } from './moves.ts';
import { PHASES, trackOf } from './phases.ts';
import * as planning from './planning.ts';
import * as waiting from './waiting.ts';
import * as work from './work.ts';

interface RecordAt {
  idle: ClusterRecord;
  planning: LockedRecord<Planning>;
  waiting: LockedRecord<Planning>;
  running: LockedRecord<Running>;
  'rolling back': LockedRecord<RollingBack>;
  settling: LockedRecord<Settling>;
  finished: LockedRecord<Finished>;
}
export type Stage = keyof RecordAt;

interface Transition<Type extends EventType> {
  readonly from: readonly Stage[];
  /** The stages that it may lead to, besides the one that it is in. */
  readonly to: readonly Stage[];
  readonly apply: (record: never, event: Timed<Type>) => ClusterRecord;
  /** If the operation has been cancelled and this holds, it stops, and the event is not applied. */
  readonly yieldsToCancel?: (open: OpenOperation, event: Timed<Type>) => boolean;
}

/** The compiler holds `apply` to the stages that it is listed for. */
function on<From extends Stage, Type extends EventType>(
  from: readonly From[],
  to: readonly Stage[],
  apply: (record: RecordAt[From], event: Timed<Type>) => ClusterRecord,
  yieldsToCancel?: Transition<Type>['yieldsToCancel'],
): Transition<Type> {
  return { from, to, apply, yieldsToCancel };
}

const WORKING = ['running', 'rolling back'] as const;
const ACTIVE = ['planning', ...WORKING, 'settling'] as const;
const CARRIED = [...ACTIVE, 'finished'] as const;
/** A change that was set aside gets the lock back. */
const UNLOCKED = ['idle', 'waiting', 'planning'] as const;
const ANY = ['idle', 'waiting', ...CARRIED] as const;

/** Whoever cancels during planning is told that nothing will change. */
const always = (): boolean => true;
/** Whoever cancels during the upgrade's gate is promised a rollback. */
const atUpgradeGate = ({ phase }: OpenOperation): boolean => phase === 'gate';
/** A poll that may lag must not make a sound cluster look unfinished. */
const unlessLagging = (_open: OpenOperation, { mayLag }: Event<'stillWaiting'>): boolean => !mayLag;

function asPhaseAllows({ phase, intent, batch }: OpenOperation, { at }: Timed): boolean {
  const when = phase === 'finish' ? 'never' : PHASES[phase].cancel;
  const isUnderWay = batch.some(({ startedAt, ended }) => startedAt !== undefined && !ended);
  return when === 'at once' || (when === 'between steps' && !isUnderWay && at >= (intent?.settledAt ?? 0));
}

/** Only the change is taken from the result, so the ticket of the operation that has the lock stays valid. */
function decideAside(record: LockedRecord, { decision, at }: Timed<'decidedAside'>): LockedRecord {
  const { open } = transition({ ...record, open: record.aside }, { ...decision, at });
  return { ...record, aside: open as Planning };
}

// prettier-ignore
export const TRANSITIONS: { readonly [Type in EventType]: Transition<Type> } = {
  //                    from                      to                       what it does                 a cancel wins
  submitted:         on(['idle'],                 ['planning'],            lock.take),
  cancelRequested:   on(CARRIED,                  [],                      lock.requestCancel),
  withdrawn:         on(['waiting'],              ['planning'],            waiting.withdraw),
  approved:          on(['waiting'],              ['planning'],            waiting.approve),
  rejected:          on(['waiting'],              ['planning'],            waiting.withdraw),
  hurried:           on(['waiting'],              ['planning'],            waiting.hurry),
  superseded:        on(['waiting'],              ['finished'],            endings.superseded),
  setAside:          on(['waiting'],              ['idle'],                waiting.setAside),
  decidedAside:      on(CARRIED,                  [],                      decideAside),
  windowOpened:      on(['waiting'],              ['planning'],            planning.release),

  refused:           on(['planning'],             ['settling'],            planning.refuse),
  held:              on(['planning'],             ['waiting'],             waiting.hold,                always),
  planned:           on(['planning'],             ['running'],             planning.begin,              always),
  accepted:          on(['planning'],             ['finished'],            planning.accept,             always),
  dropped:           on(['planning'],             ['finished'],            planning.drop,               always),
  rollbackRequested: on(['planning'],             ['rolling back'],        planning.beginRollback,      always),

  taskStarted:       on(ACTIVE,                   [],                      (record) => record,          asPhaseAllows),
  progressed:        on(CARRIED,                  [],                      withProgress),
  stillWaiting:      on(ACTIVE,                   [],                      withProgress,                unlessLagging),
  failed:            on(ACTIVE,                   ['settling'],            halt),
  downtimeEnded:     on(ACTIVE,                   [],                      lock.excuseDowntime),
  driverStateSaved:  on(ANY,                      [],                      cluster.saveDriverState),

  sending:           on(WORKING,                  [],                      work.recordIntent),
  stepsPolled:       on(WORKING,                  [],                      work.recordSteps),
  batchDone:         on(WORKING,                  [],                      work.nextBatch),
  upgradeBegun:      on(['running', 'settling'],  [],                      work.beginUpgrade),
  windowMissed:      on(['running'],              ['planning'],            planning.release),
  replanned:         on(WORKING,                  [],                      work.replacePlan),
  checkpointSet:     on(['running'],              [],                      work.setCheckpoint),
  scanned:           on(['running'],              [],                      work.recordScan),
  checksRun:         on(WORKING,                  [],                      work.recordChecks),
  gatePassed:        on(WORKING,                  ['finished'],            work.passGate,               atUpgradeGate),
  committed:         on(['running'],              [],                      work.commit),
  hopCommitted:      on(['running'],              ['planning'],            work.commitHop),

  settled:           on(['settling'],             [],                      work.closePlan),
  rollbackChosen:    on(['settling'],             ['rolling back'],        work.turnBack),
  rollbackPlanned:   on(['rolling back'],         [],                      work.beginRollbackSteps),
  stopped:           on(['settling'],             ['finished'],            endings.stop),

  executionFull:     on(ACTIVE,                   [],                      lock.handOver),
  executionLost:     on(CARRIED,                  [],                      lock.resume),
  executionAborted:  on(ACTIVE,                   ['settling'],            lock.abort),
  abandoned:         on(ACTIVE,                   ['finished'],            lock.abandon),
  unlocked:          on(['finished'],             UNLOCKED,                lock.unlock),

  observed:          on(ANY,                      [],                      cluster.notePoll),
  notFound:          on(ANY,                      [],                      cluster.notePoll),
  pollFailed:        on(ANY,                      [],                      cluster.notePoll),
  reappeared:        on(['idle', 'waiting'],      [],                      cluster.markReady),
};

/** Pure: it returns the next record. An event that cannot happen at this stage is a fault in Slipway, and throws. */
export function transition<Type extends EventType>(record: ClusterRecord, event: Timed<Type>): ClusterRecord {
  const { from, to, apply, yieldsToCancel } = TRANSITIONS[event.type as Type];
  const stage = stageOf(record);
  if (!from.includes(stage))
    throw new Error(`${record.name} is ${stage}, where "${event.type}" cannot happen.`);

  const { open } = record;
  if (isCancelling(open) && yieldsToCancel?.(open, event)) {
    const proposal = 'proposal' in event ? (event.proposal as Proposal) : undefined;
    const failure = { cause: 'cancel', message: cancelMessage(open) } as const;
    return halt({ ...record, open: { ...open, ...proposal } }, { failure, at: event.at });
  }

  const next = apply(record as never, event);
  const reached = stageOf(next);
  if (reached !== stage && !to.includes(reached))
    throw new Error(`"${event.type}" cannot lead to ${reached}.`);
  return next;
}

/** Several events at one instant, for one write. */
export function transitionAll(record: ClusterRecord, events: OptionalEvent[], at: number): ClusterRecord {
  return events.reduce((before, event) => (event ? transition(before, { ...event, at }) : before), record);
}

export function stageOf({ open }: ClusterRecord): Stage {
  if (!open) return 'idle';
  if (open.phase === 'plan') return open.waiting ? 'waiting' : 'planning';
  if (open.phase === 'settle') return 'settling';
  if (open.phase === 'finish') return 'finished';
  return trackOf(open.phase) === 'rollback' ? 'rolling back' : 'running';
}
