/** What the table holds about clusters and their operations. Instants are milliseconds since the epoch. */
import * as z from 'zod';
import { errorCodeSchema } from '../model/errors.ts';
import { eventSchema } from '../model/events.ts';
import { flagsSchema, taskSchema } from '../model/services.ts';
import { healthStatusSchema } from '../model/health.ts';
import { finalStatusSchema, operationTypeSchema } from '../model/operation.ts';
import { machineSchema, phaseSchema } from '../model/phases.ts';
import { cancelCaveatSchema, changeSchema, stepSchema } from '../model/plan.ts';
import { documentRefSchema } from './documents.ts';

const instant = z.number();
const powerSchema = z.enum(['running', 'stopped']);

/** What an operation was asked to do. Its manifest, if it has one, is stored beside it. */
export const requestSchema = z.discriminatedUnion('verb', [
  z.object({
    verb: z.literal('apply'),
    replace: z.boolean().optional(),
    retry: z.boolean().optional(),
    digest: z.string().optional(),
    /** It puts drift right, and must not replace, delete or change a version. */
    repair: z.boolean().optional(),
  }),
  z.object({ verb: taskSchema, subject: z.string().optional() }),
  z.object({ verb: z.literal('import'), vendorId: z.string() }),
  z.object({ verb: z.enum(['delete', 'forget', 'stop', 'start', 'rollback']) }),
]);
export type Request = z.infer<typeof requestSchema>;

/** Written once, before the lock is taken. */
export const operationRecordSchema = z.object({
  id: z.string(),
  cluster: z.string(),
  request: requestSchema,
  flags: flagsSchema.optional(),
  manifest: documentRefSchema.optional(),
  requestedBy: z.string(),
  onBehalfOf: z.string().optional(),
  /** Others who asked for it, by resuming its rollout or by asking for the upgrade that it goes on with. */
  coauthors: z.array(z.string()).optional(),
  continues: z.string().optional(),
  createdAt: instant,
});
export type OperationRecord = z.infer<typeof operationRecordSchema>;

export const storedPlanSchema = z.object({
  driverVersion: z.int(),
  steps: z.array(stepSchema),
  changes: z.array(changeSchema),
  /** Absent from an upgrade that was planned before drivers said so. */
  onCancel: cancelCaveatSchema.optional(),
});
export type StoredPlan = z.infer<typeof storedPlanSchema>;

/** One step of the batch under way. */
const stepStateSchema = z.object({
  since: instant,
  /** When `start` first answered `started`. The deadline runs from then. */
  firstStartedAt: instant.optional(),
  /** Set while the step is being checked rather than started. */
  startedAt: instant.optional(),
  expectedSeconds: z.number().optional(),
  progress: z.string().optional(),
  /** When the present run of transient errors began. */
  troubleSince: instant.optional(),
  /** When a poll first gave the error that has yet to be confirmed. */
  errorSince: instant.optional(),
  /** Seconds of Slipway's own downtime, which the deadline leaves out. */
  downtime: z.number().optional(),
  ended: z.object({ status: z.enum(['done', 'failed']), at: instant }).optional(),
});
export type StepState = z.infer<typeof stepStateSchema>;

/** The right to send, and the proof that something may have been sent. */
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

const waitingSchema = z.object({
  for: z.enum(['approval', 'window']),
  digest: z.string(),
  until: instant.optional(),
});
export type Waiting = z.infer<typeof waitingSchema>;

/** When each policy next needs the cluster attended to. */
const agendaSchema = z.object({
  connection: z.string().optional(),
  driftAt: instant.optional(),
  /** `policy` is the setting that the times came from. */
  sleep: z.object({ policy: z.string(), at: instant, power: powerSchema }).optional(),
  /** `warnAt` is gone once the warning has been given. */
  expiry: z.object({ policy: z.string(), at: instant, warnAt: instant.optional() }).optional(),
  /** For a deleted cluster: when its history goes, and up to which instant. */
  purgeAt: instant.optional(),
  purgeUpTo: instant.optional(),
  /** A step has been sent to it. */
  claimedUntil: instant.optional(),
});
export type Agenda = z.infer<typeof agendaSchema>;

export function agendaDueAt({ driftAt, sleep, expiry, purgeAt, claimedUntil = 0 }: Agenda = {}):
  number | undefined {
  const times = [driftAt, sleep?.at, expiry?.warnAt ?? expiry?.at, purgeAt].filter(
    (time) => time !== undefined,
  );
  return times.length > 0 ? Math.max(Math.min(...times), claimedUntil) : undefined;
}

/** The lock, and the place that its holder has reached. Any execution can continue from it. */
const openOperationSchema = z.object({
  id: z.string(),
  type: operationTypeSchema,
  createdAt: instant,
  flags: flagsSchema.optional(),
  machine: machineSchema,
  execution: z.string(),
  /** Executions lost since the operation last got anywhere. */
  resumes: z.int(),
  /** If this execution is lost too, the next one starts no sooner. */
  resumeAt: instant.optional(),
  /** When a step last wrote. */
  workedAt: instant.optional(),
  /** Rises with each write by a step, and not with a cancel, so that a step can tell which it lost to. */
  turn: z.int(),

  phase: phaseSchema,
  /** This and the next three move forward by Slipway's own downtime. */
  phaseSince: instant,
  /** When the present run of failed polls began. */
  troubleSince: instant.optional(),
  unhealthySince: instant.optional(),
  /** When the vendor began to say that the cluster does not exist. */
  missingSince: instant.optional(),
  /** How often it has said so since, counted as far as it matters. */
  notFounds: z.int().optional(),
  progress: z.string().optional(),
  /** Seconds between healthy polls, and the latest poll if it was one. */
  soak: z.object({ earned: z.number(), healthyAt: instant.optional() }).optional(),

  /** The manifest to arrive at and the one being left. A rollback swaps them. */
  desired: documentRefSchema.optional(),
  previous: documentRefSchema.optional(),
  power: powerSchema,
  plan: documentRefSchema.optional(),
  /** The position in the plan of the batch under way. */
  cursor: z.int(),
  batch: z.array(stepStateSchema),
  stepsReported: z.int(),

  intent: intentSchema.optional(),
  /** Until then, a look may not yet show what was last sent. */
  quietAt: instant.optional(),
  /** The vendor asked to be left alone until then. */
  pausedUntil: instant.optional(),
  /** Something has been, or may have been, changed at the vendor. */
  changed: z.boolean(),
  upgrade: z
    .object({
      target: z.string(),
      stage: z.enum(['planned', 'begun', 'committed']),
      /** The manifest of what ran before, which a rollback aims at. */
      from: documentRefSchema.optional(),
    })
    .optional(),
  /** It accepts what an unfinished upgrade left running, so its verify holds that upgrade's soak. */
  finishesUpgrade: z.boolean().optional(),
  /** The stored id of the cluster that a create takes the place of. */
  goneId: z.string().optional(),
  /** The manifest put off the cluster's expiry, and that was stored before anything else. */
  hasPostponedExpiry: z.boolean().optional(),
  /** The cluster has been dropped, and its vault goes before the lock does. */
  deletesVault: z.boolean().optional(),
  /** The last look showed the cluster healthy, with nothing left to do. */
  isInSync: z.boolean().optional(),
  rollingBack: z.boolean().optional(),

  waiting: waitingSchema.optional(),
  /** If it has changed nothing by then, it waits for the next window. */
  windowClosesAt: instant.optional(),
  approval: z.object({ by: z.string(), digest: z.string() }).optional(),
  cancelledBy: z.string().optional(),
  failure: failureSchema.optional(),
  rollbackFailure: failureSchema.optional(),
  ending: endingSchema.optional(),
});
export type OpenOperation = z.infer<typeof openOperationSchema>;

const storedHealthSchema = z.object({
  status: healthStatusSchema,
  reason: z.string().optional(),
  checkedAt: instant,
  since: instant,
  /** While it is unknown: the last check that could tell found it unhealthy. */
  wasUnhealthy: z.boolean().optional(),
});
export type StoredHealth = z.infer<typeof storedHealthSchema>;

/** An upgrade that did not stand, and is not to be repeated by accident. */
const rejectedUpgradeSchema = z.object({
  operation: z.string(),
  /** The digest of its changes. */
  target: z.string().optional(),
  /** The manifest that it led to. A plan that matches either is the same upgrade. */
  to: documentRefSchema.optional(),
  outcome: z.enum(['rolled-back', 'rolled-back-by-hand', 'needs-attention']).optional(),
});
export type RejectedUpgrade = z.infer<typeof rejectedUpgradeSchema>;

/** A secret store without versions gives none. */
const vaultRefSchema = z.object({ version: z.string().optional() });
export type VaultRef = z.infer<typeof vaultRefSchema>;

/** All that must change together. It outlives its cluster, so that revisions and epochs never repeat. */
export const clusterRecordSchema = z.object({
  name: z.string(),
  revision: z.int(),
  generation: z.int(),
  epoch: z.int(),
  /** The latest write. */
  updatedAt: instant,
  /** When an operation last changed the cluster. */
  changedAt: instant.optional(),

  /** `absent`: not created yet, deleted or forgotten. */
  state: z.enum(['absent', 'ready', 'failed', 'needs-attention', 'gone']),
  /** What it goes back to if the vendor turns out to have the cluster after all. */
  stateBeforeGone: z.enum(['ready', 'needs-attention']).optional(),
  marker: z.string(),
  power: powerSchema,
  /** Present while Slipway manages the cluster. */
  manifest: documentRefSchema.optional(),
  memory: documentRefSchema.optional(),
  vault: vaultRefSchema.optional(),
  vendorId: z.string().optional(),

  /** From the latest observation, which was made at `observedAt`. */
  outputs: documentRefSchema.optional(),
  runningVersion: z.string().optional(),
  observedAt: instant.optional(),
  health: storedHealthSchema.optional(),
  /** What the latest `health.changed` event said. */
  announcedHealth: z.object({ status: healthStatusSchema, needsAttention: z.boolean() }).optional(),
  /** When the vendor began to say that the cluster does not exist. */
  missingSince: instant.optional(),

  /** When Slipway began to manage it. */
  since: instant.optional(),
  agenda: agendaSchema.optional(),
  drift: documentRefSchema.optional(),
  /** Those not yet known to have been sent. */
  events: z.array(eventSchema).optional(),

  open: openOperationSchema.optional(),
  lastOperation: z.string().optional(),
  /** The manifests on either side of the upgrade that `rollback` would take back. */
  lastUpgrade: z.object({ from: documentRefSchema, to: documentRefSchema }).optional(),
  rejectedUpgrade: rejectedUpgradeSchema.optional(),
});
export type ClusterRecord = z.infer<typeof clusterRecordSchema>;
export type LockedRecord = ClusterRecord & { open: OpenOperation };

export function isLocked(record: ClusterRecord | undefined): record is LockedRecord {
  return record?.open !== undefined;
}

/** A cluster that Slipway has never heard of. */
export function blankRecord(name: string): ClusterRecord {
  return {
    name,
    revision: 0,
    generation: 0,
    epoch: 0,
    updatedAt: 0,
    state: 'absent',
    marker: '',
    power: 'running',
  };
}
