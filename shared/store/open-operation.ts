/**
 * The open operation: the cluster's lock, and the operation's progress. Any execution can continue from it. Each
 * stage has only the fields that apply to it, so an impossible state neither compiles nor parses.
 */
import * as z from 'zod';
import { checkReportSchema } from '../model/checks.ts';
import { errorCodeSchema } from '../model/errors.ts';
import { decisionSchema, finalStatusSchema, operationTypeSchema, waitingSchema } from '../model/operation.ts';
import { machineSchema, phaseSchema } from '../model/phases.ts';
import { flagsSchema } from '../model/services.ts';
import { tallySchema } from './check-tally.ts';
import { documentRefSchema } from './documents.ts';

export const instant = z.number();
export const powerSchema = z.enum(['running', 'stopped']);

/** One step of the batch under way. */
const stepStateSchema = z.object({
  since: instant,
  /** When `start` first returned `started`. The deadline runs from then. */
  firstStartedAt: instant.optional(),
  /** Set while the step is being checked rather than started. */
  startedAt: instant.optional(),
  expectedSeconds: z.number().optional(),
  progress: z.string().optional(),
  /** When the present run of transient errors began. */
  troubleSince: instant.optional(),
  /** When a poll first returned an error that is not confirmed yet. */
  errorSince: instant.optional(),
  /** Seconds of Slipway's own downtime, which the deadline leaves out. */
  downtime: z.number().optional(),
  ended: z.object({ status: z.enum(['done', 'failed']), at: instant }).optional(),
});
export type StepState = z.infer<typeof stepStateSchema>;

/** Permission to send a call until `sendBy`. If it is still on the record later, the call's outcome is unknown. */
const intentSchema = z.object({ sendBy: instant, settledAt: instant });
export type Intent = z.infer<typeof intentSchema>;

const failureSchema = z.object({
  /** `unknown`: a deadline passed while the cluster could not be read. */
  cause: z.enum(['error', 'cancel', 'abort', 'unsafe', 'unknown']),
  message: z.string(),
  code: errorCodeSchema.optional(),
});
export type Failure = z.infer<typeof failureSchema>;

const endingSchema = z.object({
  status: finalStatusSchema,
  error: z.string().optional(),
  errorCode: errorCodeSchema.optional(),
  at: instant,
});
export type Ending = z.infer<typeof endingSchema>;

const storedWaitingSchema = waitingSchema.extend({ until: instant.optional() });
export type Waiting = z.infer<typeof storedWaitingSchema>;

const storedDecisionSchema = decisionSchema.extend({ at: instant });
export type Decision = z.infer<typeof storedDecisionSchema>;

/** An upgrade over several versions. After each commit but the last, the operation is planned again. */
const hopsSchema = z.object({
  /** The manifest's own is the last. */
  versions: z.array(z.string()),
  current: z.string(),
  committed: z.array(z.string()),
  /** The first hop's plan and its digest, which are what was previewed and approved. */
  plan: documentRefSchema,
  digest: z.string(),
});
export type Hops = z.infer<typeof hopsSchema>;

/** True for an operation without hops too: nothing follows its one move. */
export function isLastHop(hops: Hops | undefined): boolean {
  return hops?.current === hops?.versions.at(-1);
}

const checkpointSchema = z.enum(['readiness', 'before', 'bake', 'batch']);
export type Checkpoint = z.infer<typeof checkpointSchema>;

/** What an operation keeps from its first stage to its last. */
export const lockSchema = z.object({
  id: z.string(),
  type: operationTypeSchema,
  createdAt: instant,
  flags: flagsSchema.optional(),
  approval: z.object({ by: z.string(), digest: z.string() }).optional(),
  cancelledBy: z.string().optional(),
  decisions: z.array(storedDecisionSchema).optional(),
  supersededBy: z.string().optional(),
  /** The plan that was waiting when other work first passed it, and the power state that it was made for. */
  reviewed: z.object({ digest: z.string(), plan: documentRefSchema, power: powerSchema }).optional(),
  /** When it last got the lock back from such work. */
  resumedAt: instant.optional(),
  isScheduledBackup: z.boolean().optional(),
  scheduledAt: instant.optional(),

  machine: machineSchema,
  execution: z.string(),
  /**
   * Incremented by each step's write but not by a cancel, so that a step can tell which of the two caused a conflict.
   */
  turn: z.int(),
  /** When a step last wrote. */
  workedAt: instant.optional(),

  power: powerSchema,
  plan: documentRefSchema.optional(),
  stepsReported: z.int(),
  /** Something has been, or may have been, changed at the vendor. */
  changed: z.boolean(),
  /** The manifest postponed the cluster's expiry, and that was stored before any other change. */
  hasPostponedExpiry: z.boolean().optional(),

  hops: hopsSchema.optional(),
  checks: z.array(checkReportSchema).optional(),
  readiness: documentRefSchema.optional(),
});

/** The soak time so far, in seconds between healthy polls, and the time of the latest poll if it was healthy. */
export const soakSchema = z.object({ earned: z.number(), healthyAt: instant.optional() });

/** What the present phase has seen so far. Each phase starts afresh. */
const progressSchema = z.object({
  /** This and the next three instants are moved forward by the length of any Slipway outage. */
  phaseSince: instant,
  /** When the present run of failed polls began. */
  troubleSince: instant.optional(),
  unhealthySince: instant.optional(),
  /** When the vendor began to say that the cluster does not exist, and how often it has said so since. */
  missingSince: instant.optional(),
  notFounds: z.int().optional(),
  progress: z.string().optional(),
  soak: soakSchema.optional(),
  soakSeconds: z.number().optional(),
  /** No step starts until it is passed. Its deadline runs from `phaseSince`. */
  checkpoint: checkpointSchema.optional(),
  tally: tallySchema.optional(),
  /** The vendor asked for no requests until then. */
  pausedUntil: instant.optional(),
  /** Executions lost in a row. If this one is lost too, the next starts no sooner than `resumeAt`. */
  resumes: z.int(),
  resumeAt: instant.optional(),
});
export type PhaseProgress = z.infer<typeof progressSchema>;

/** What planning decided. */
const goalSchema = z.object({
  /** The target manifest and the one being replaced. A rollback swaps them. */
  desired: documentRefSchema,
  previous: documentRefSchema.optional(),
  upgrade: z
    .object({
      target: z.string(),
      stage: z.enum(['planned', 'begun', 'committed']),
      /** The manifest of what ran before the upgrade, which a rollback returns to. */
      from: documentRefSchema.optional(),
    })
    .optional(),
  /** The operation accepts the version that an unfinished upgrade left running, so its verify phase runs the soak. */
  finishesUpgrade: z.boolean().optional(),
  /** For a rollback that a rollout asked for: how a check failed in its soak. */
  because: z.string().optional(),
  /** The stored id of the cluster that a create takes the place of. */
  goneId: z.string().optional(),
  /** If the operation has changed nothing by then, it waits for the next window. */
  windowClosesAt: instant.optional(),
});
export type Goal = z.infer<typeof goalSchema>;

/** The position in the plan of the batch under way, and its steps. */
const position = { cursor: z.int(), batch: z.array(stepStateSchema) };

export const workSchema = goalSchema.extend({
  ...position,
  intent: intentSchema.optional(),
  /** Until then, a poll may not yet show what was last sent. */
  quietAt: instant.optional(),
});

const common = { ...lockSchema.shape, ...progressSchema.shape };

export const planningSchema = z.object({
  ...common,
  phase: z.literal('plan'),
  cursor: z.literal(0),
  batch: z.array(z.never()),
  waiting: storedWaitingSchema.optional(),
});

const rollbackPhase = phaseSchema.extract(['plan-rollback', 'rollback', 'rollback-gate']);

const running = z.object({
  ...common,
  ...workSchema.shape,
  phase: phaseSchema.exclude(['plan', 'settle', 'finish', ...rollbackPhase.options]),
});

const rollingBack = running.extend({
  phase: rollbackPhase,
  rollingBack: z.literal(true),
  /** Absent when a person asked for the rollback. */
  failure: failureSchema.optional(),
});

const settling = z.discriminatedUnion('rollingBack', [
  running.extend({
    phase: z.literal('settle'),
    rollingBack: z.undefined().optional(),
    /** Absent when it stopped before it was planned. */
    desired: documentRefSchema.optional(),
    failure: failureSchema,
  }),
  rollingBack.extend({ phase: z.literal('settle'), rollbackFailure: failureSchema }),
]);

const finished = z.object({
  ...common,
  ...position,
  phase: z.literal('finish'),
  ending: endingSchema,
  rollingBack: z.literal(true).optional(),
  failure: failureSchema.optional(),
  rollbackFailure: failureSchema.optional(),
  /** The cluster has been removed, and its vault must be deleted before the lock is released. */
  deletesVault: z.boolean().optional(),
  /** The last poll showed the cluster healthy, with nothing left to do. */
  isInSync: z.boolean().optional(),
});

export const openOperationSchema = z.discriminatedUnion('phase', [
  planningSchema,
  running,
  rollingBack,
  settling,
  finished,
]);

type KeyOfAny<Union> = Union extends unknown ? keyof Union : never;

/** One stage. The fields of other stages read as undefined, and cannot be written. */
type Stage<Schema extends z.ZodType, Own = z.infer<Schema>> = Own extends unknown
  ? Readonly<Own & { [Key in Exclude<KeyOfAny<z.infer<typeof openOperationSchema>>, keyof Own>]?: undefined }>
  : never;

export type Planning = Stage<typeof planningSchema>;
export type Running = Stage<typeof running>;
export type RollingBack = Stage<typeof rollingBack>;
export type Settling = Stage<typeof settling>;
export type Finished = Stage<typeof finished>;
export type OpenOperation = Planning | Running | RollingBack | Settling | Finished;
