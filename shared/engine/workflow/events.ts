/** Everything that can happen to a cluster's record. transition.ts says what each event does, and when. */
import type { CheckReport } from '../../model/checks.ts';
import type { Power } from '../../model/driver.ts';
import type { HealthStatus } from '../../model/health.ts';
import type { Lifecycle } from '../../model/lifecycle.ts';
import type { OperationType } from '../../model/operation.ts';
import type { Machine } from '../../model/phases.ts';
import type { Step } from '../../model/plan.ts';
import type { Tally } from '../../store/check-tally.ts';
import type { DocumentRef } from '../../store/documents.ts';
import type {
  Checkpoint,
  Decision,
  Failure,
  Goal,
  Hops,
  Intent,
  PhaseProgress,
  Running,
  StepState,
  Waiting,
} from '../../store/open-operation.ts';
import type { OperationRecord, Origin, SavedState } from '../../store/records.ts';

/** What planning found. It is stored even if it never runs, so that the history shows it. */
export interface Proposal {
  readonly type: OperationType;
  readonly plan: DocumentRef;
  readonly hops?: Hops;
}

/** What `slipway rollback` would need, if it can work at all. */
export type RollbackOption =
  'possible' | 'needs-backup' | 'needs-backup-and-is-protected' | 'impossible' | 'unknown';

/** What the last poll allows the error of an unfinished operation to say. */
export interface Situation {
  readonly rollback: RollbackOption;
  /** The cluster is healthy, and as its stored manifest says. */
  readonly isSound?: boolean;
  /** The stored one, whose guards may refuse a command. */
  readonly lifecycle?: Lifecycle;
}

/** The count of lost executions, and when the next may start. */
export type Resumption = Pick<PhaseProgress, 'resumes' | 'resumeAt'>;

export type Steps = readonly Pick<Step, 'phase'>[];
export type Decider = Pick<Decision, 'by' | 'onBehalfOf' | 'message'>;
export type DecisionEvent = Event<'approved' | 'rejected' | 'hurried' | 'withdrawn' | 'cancelRequested'>;
type Nothing = Record<never, never>;

interface Payloads {
  /** `execution` is already running, and will carry the operation itself. */
  submitted: {
    request: OperationRecord;
    operation: OperationType;
    execution?: { machine: Machine; name: string };
  };
  cancelRequested: Decider;
  /** A cancel of an operation that is waiting. */
  withdrawn: Decider;
  approved: Decider & { digest: string };
  rejected: Decider;
  hurried: Decider;
  superseded: Decider & { successor: string };
  /** A backup, a stop or a start is about to take the lock from a waiting change. */
  setAside: Nothing;
  /** A decision about the change that is set aside. It goes on when it has the lock back. */
  decidedAside: { decision: DecisionEvent };
  windowOpened: Nothing;

  refused: { proposal: Proposal; failure: Failure };
  /** `laterExpiry`, here and below, is the stored manifest with its expiry put off. */
  held: { proposal: Proposal; waiting: Waiting; laterExpiry?: DocumentRef };
  planned: {
    proposal: Proposal;
    steps: Steps;
    goal: Goal;
    checkpoint?: Checkpoint;
    power: Power;
    saved?: SavedState;
    laterExpiry?: DocumentRef;
  };
  /** There is nothing to do at the vendor, so the manifest is only stored. */
  accepted: { proposal: Proposal; desired: DocumentRef; power: Power; saved?: SavedState; poll?: PollEvent };
  /** A forget, or a delete with nothing to delete. */
  dropped: { deletesVault: boolean };
  rollbackRequested: { proposal: Proposal; goal: Goal };

  /** A Task is about to work on the phase. */
  taskStarted: Nothing;
  progressed: { progress: Partial<PhaseProgress> };
  /** A poll did not end the phase. With `mayLag`, it may be too early to show the last call's effect. */
  stillWaiting: { progress?: Partial<PhaseProgress>; mayLag?: boolean };
  failed: { failure: Failure };
  /** Slipway was down for this long. The two differ by the time scale. */
  downtimeEnded: { seconds: number; milliseconds: number };
  driverStateSaved: { saved: SavedState };

  /** `isFirst`: this Task has sent nothing yet. */
  sending: { intent: Intent; isFirst: boolean };
  stepsPolled: { batch: StepState[]; pausedUntil?: number } & Pick<Running, 'changed' | 'intent' | 'quietAt'>;
  batchDone: { steps: Steps };
  upgradeBegun: Nothing;
  windowMissed: Nothing;
  /** For a new version of the driver. `reported` steps of the old plan went into the history. */
  replanned: { plan: DocumentRef; steps: Steps; batch: StepState[]; reported: number };
  /** The next checkpoint, or none once the last is passed. */
  checkpointSet: { checkpoint: Checkpoint | undefined };
  scanned: { readiness: DocumentRef };
  checksRun: { tally: Tally; checks: CheckReport[] };
  /** `application`, after a rollback, describes the checks that still do not pass. */
  gatePassed: {
    steps: readonly (Pick<Step, 'phase'> & Partial<Step>)[];
    deletesVault: boolean;
    application?: { problem: string; isWaived: boolean };
  };
  committed: { manifest: DocumentRef; steps: Steps };
  /** Another hop follows. `rest` is a plan of the edits that come after the last. */
  hopCommitted: { manifest: DocumentRef; rest: DocumentRef };

  /** No call is in flight any more, and the rest of the plan went into the history as skipped. */
  settled: { skipped: number; stepCount: number; wasRead: boolean };
  rollbackChosen: Nothing;
  rollbackPlanned: { plan: DocumentRef; steps: Steps };
  stopped: { situation: Situation };

  /** The execution's history is nearly full. */
  executionFull: Nothing;
  executionLost: Resumption;
  /** Someone stopped the execution by hand. */
  executionAborted: Resumption;
  /** Too many executions were lost in a row. */
  abandoned: { failure: Failure };
  /** The outcome is in the history. */
  unlocked: { origin: Origin };

  observed: {
    outputs: DocumentRef;
    runningVersion: string | undefined;
    supportEndsAt?: number;
    rollbackUntil?: number;
    health: { status: HealthStatus; reason?: string };
    /** Only an operation gives it, having claimed it. */
    vendorId?: string;
  };
  notFound: { vendor: string; isConfirmed: boolean };
  pollFailed: { reason: string };
  /** A cluster that was believed gone is back, and matches its manifest. */
  reappeared: Nothing;
}

export type EventType = keyof Payloads;
export type Event<Type extends EventType = EventType> = {
  [Each in Type]: Readonly<{ type: Each } & Payloads[Each]>;
}[Type];
/** `false` and `undefined` stand for no event. */
export type OptionalEvent = Event | false | undefined;
export type PollEvent = Event<'observed' | 'notFound' | 'pollFailed'>;

/** An event, and when it happened. */
export type Timed<Type extends EventType = EventType> = Event<Type> & { readonly at: number };
