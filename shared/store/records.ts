/** What the table holds about clusters and their operations. Instants are milliseconds since the epoch. */
import * as z from 'zod';
import { eventSchema } from '../model/events.ts';
import { flagsSchema, taskSchema } from '../model/services.ts';
import { healthSchema, healthStatusSchema } from '../model/health.ts';
import { cancelCaveatSchema, changeSchema, stepSchema } from '../model/plan.ts';
import { documentRefSchema } from './documents.ts';
import {
  instant,
  openOperationSchema,
  planningSchema,
  powerSchema,
  type OpenOperation,
  type Planning,
  type Waiting,
} from './open-operation.ts';

/** What an operation was asked to do. Its manifest, if it has one, is stored beside it. */
export const requestSchema = z.discriminatedUnion('verb', [
  z.object({
    verb: z.literal('apply'),
    replace: z.boolean().optional(),
    retry: z.boolean().optional(),
    digest: z.string().optional(),
    /** A drift repair, which must not replace, delete or change a version. */
    repair: z.boolean().optional(),
    /** A change to the stored manifest, which must not create the cluster again if it turns out to be gone. */
    mustExist: z.boolean().optional(),
  }),
  z.object({ verb: taskSchema, subject: z.string().optional() }),
  z.object({ verb: z.literal('import'), vendorId: z.string() }),
  z.object({ verb: z.enum(['delete', 'forget', 'stop', 'start']) }),
  /** `because` is how a check failed in a rollout's soak. */
  z.object({ verb: z.literal('rollback'), because: z.string().optional() }),
]);
export type Request = z.infer<typeof requestSchema>;

const policySchema = z.enum(['drift', 'sleep', 'expiry', 'backup']);
export type Policy = z.infer<typeof policySchema>;

/** Where the request came from. Policies use this; `requestedBy` is only its display name. */
const originSchema = z.discriminatedUnion('via', [
  z.object({ via: z.literal('person') }),
  z.object({ via: z.literal('schedule'), policy: policySchema }),
  z.object({ via: z.literal('rollout'), rollout: z.string() }),
]);
export type Origin = z.infer<typeof originSchema>;

/** Written once, before the lock is taken. */
export const operationRecordSchema = z
  .object({
    id: z.string(),
    cluster: z.string(),
    request: requestSchema,
    flags: flagsSchema.optional(),
    manifest: documentRefSchema.optional(),
    origin: originSchema.optional(),
    requestedBy: z.string(),
    onBehalfOf: z.string().optional(),
    message: z.string().optional(),
    /** Others who asked for it, by resuming its rollout or by asking for the upgrade that it continues. */
    coauthors: z.array(z.string()).optional(),
    continues: z.string().optional(),
    /** It asked for a change that was waiting already, so its idempotency key stands for that operation. */
    joins: z.string().optional(),
    /** The manifest that the cluster had when this was asked for. */
    before: documentRefSchema.optional(),
    createdAt: instant,
  })
  .transform((record) => ({ ...record, origin: record.origin ?? originFromName(record.requestedBy) }));
export type OperationRecord = z.infer<typeof operationRecordSchema>;

/** Early releases stored only `requestedBy`, so the origin is derived from it. */
function originFromName(requestedBy: string): Origin {
  const [, via, name] = /^(\w+):(.+)$/.exec(requestedBy) ?? [];
  return originSchema.safeParse({ via, policy: name, rollout: name }).data ?? { via: 'person' };
}

export const storedPlanSchema = z.object({
  driverVersion: z.int(),
  steps: z.array(stepSchema),
  changes: z.array(changeSchema),
  /** Absent from upgrades that were planned before drivers reported it. */
  onCancel: cancelCaveatSchema.optional(),
});
export type StoredPlan = z.infer<typeof storedPlanSchema>;

/** When each of the cluster's policies is next due. */
const scheduleSchema = z.object({
  connection: z.string().optional(),
  driftAt: instant.optional(),
  /** `policy` is the setting that the times came from. */
  sleep: z.object({ policy: z.string(), at: instant, power: powerSchema }).optional(),
  /** `warnAt` is removed once the warning has been sent. `heldBy` is the waiting change that it was said to wait for. */
  expiry: z
    .object({ policy: z.string(), at: instant, warnAt: instant.optional(), heldBy: z.string().optional() })
    .optional(),
  /** `missedAt` is when the backup counts as missed, and is removed once that has been reported. */
  backup: z.object({ policy: z.string(), at: instant, missedAt: instant.optional() }).optional(),
  /** Set when a scheduled backup has been taken, so that older ones are deleted. */
  pruneAt: instant.optional(),
  /** For a deleted cluster: when its history is purged, and up to which instant. */
  purgeAt: instant.optional(),
  purgeUpTo: instant.optional(),
  /** A step is running what is due. Its claim expires at this time. */
  claimedUntil: instant.optional(),
});
export type Schedule = z.infer<typeof scheduleSchema>;

/** When the expiry next needs the tick. While a change waits it needs it once, to say that it waits too. */
export function expiryDueAt({
  agenda: { expiry } = {},
  open,
}: Pick<ClusterRecord, 'agenda' | 'open'>): number | undefined {
  return open && open.id === expiry?.heldBy ? undefined : (expiry?.warnAt ?? expiry?.at);
}

/** `changes` are made to the schedule first. */
export function nextDueAt(record: ClusterRecord, changes?: Schedule): number | undefined {
  const { driftAt, sleep, backup, pruneAt, purgeAt, claimedUntil = 0 } = { ...record.agenda, ...changes };
  const times = [driftAt, sleep?.at, expiryDueAt(record), backup?.at, pruneAt, purgeAt].filter(
    (at) => at !== undefined,
  );
  return times.length > 0 ? Math.max(Math.min(...times), claimedUntil) : undefined;
}

const storedHealthSchema = healthSchema.extend({
  checkedAt: instant,
  since: instant,
  /** Set while health is unknown, if the last conclusive check found the cluster unhealthy. */
  wasUnhealthy: z.boolean().optional(),
});
export type StoredHealth = z.infer<typeof storedHealthSchema>;

/** An upgrade that was rolled back or left unfinished, and must not be repeated by accident. */
const rejectedUpgradeSchema = z.object({
  operation: z.string(),
  /** The digest of its changes. */
  target: z.string().optional(),
  /** The manifest that it led to. A plan that matches either is the same upgrade. */
  to: documentRefSchema.optional(),
  /** The hop that was left unfinished, and the last version of its way. */
  hop: z.object({ version: z.string(), toward: z.string().optional() }).optional(),
  outcome: z
    .enum(['rolled-back', 'rolled-back-by-hand', 'rolled-back-by-rollout', 'needs-attention'])
    .optional(),
});
export type RejectedUpgrade = z.infer<typeof rejectedUpgradeSchema>;

/** `version` is absent if the secret store has no versions. */
const vaultRefSchema = z.object({ version: z.string().optional() });
export type VaultRef = z.infer<typeof vaultRefSchema>;

/**
 * Everything that must change atomically. The record outlives its cluster, so that revisions and epochs never repeat.
 */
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
  /** The state to return to if the vendor turns out to have the cluster after all. */
  stateBeforeGone: z.enum(['ready', 'needs-attention']).optional(),
  marker: z.string(),
  power: powerSchema,
  /** Present while Slipway manages the cluster. */
  manifest: documentRefSchema.optional(),
  /** The last manifest of a cluster that was deleted or forgotten, for the labels of its last events. */
  formerManifest: documentRefSchema.optional(),
  /** The driver's state. */
  memory: documentRefSchema.optional(),
  vault: vaultRefSchema.optional(),
  vendorId: z.string().optional(),

  /** From the latest observation, which was made at `observedAt`. */
  outputs: documentRefSchema.optional(),
  runningVersion: z.string().optional(),
  supportEndsAt: instant.optional(),
  rollbackUntil: instant.optional(),
  observedAt: instant.optional(),
  health: storedHealthSchema.optional(),
  /** What the latest `health.changed` event said. */
  announcedHealth: z.object({ status: healthStatusSchema, needsAttention: z.boolean() }).optional(),
  /** The latest `support.ending` event: the end that it named, and which of the notices it was. */
  announcedSupport: z.object({ endsAt: instant, daysAhead: z.int() }).optional(),
  /** When the vendor began to say that the cluster does not exist. */
  missingSince: instant.optional(),

  /** When Slipway began to manage it. */
  since: instant.optional(),
  /** When earlier clusters of this name ended. Their backups expire by that. */
  endings: z.array(instant).optional(),
  agenda: scheduleSchema.optional(),
  drift: documentRefSchema.optional(),
  /** The outbox: events that may not have been published yet. */
  events: z.array(eventSchema).optional(),

  open: openOperationSchema.optional(),
  /** A waiting change, while a backup, a stop or a start has the lock. It gets the lock back when that ends. */
  aside: planningSchema.optional(),
  lastOperation: z.string().optional(),
  /** The manifests on either side of the upgrade that `rollback` would take back. */
  lastUpgrade: z.object({ from: documentRefSchema, to: documentRefSchema }).optional(),
  rejectedUpgrade: rejectedUpgradeSchema.optional(),
});

/** `state` and `open` change only through `transition`. */
export type ClusterRecord = Readonly<
  Omit<z.infer<typeof clusterRecordSchema>, 'open' | 'aside'> & { open?: OpenOperation; aside?: Planning }
>;
export type LockedRecord<Open extends OpenOperation = OpenOperation> = Omit<ClusterRecord, 'open'> & {
  readonly open: Open;
};
/** The record's references to the driver state and the vault. */
export type SavedState = Pick<ClusterRecord, 'memory' | 'vault'>;

export function isLocked(record: ClusterRecord | undefined): record is LockedRecord {
  return record?.open !== undefined;
}

export type WaitingRecord = LockedRecord<Planning & { readonly waiting: Waiting }>;

export function isRunning(record: ClusterRecord): record is LockedRecord {
  return isLocked(record) && !record.open.waiting;
}

/** The record as each open operation sees it, with itself as `open`. A change that is set aside comes first. */
export function openOperationsOf(record: ClusterRecord): LockedRecord[] {
  const { aside, open } = record;
  return [aside, open].flatMap((each) => (each ? { ...record, open: each } : []));
}

/** The open operation that approving, rejecting and cancelling are about. */
export function changeOf(record: ClusterRecord): LockedRecord | undefined {
  return openOperationsOf(record)[0];
}

export function waitingChangeOf(record: ClusterRecord): WaitingRecord | undefined {
  const change = changeOf(record);
  return change?.open.waiting ? (change as WaitingRecord) : undefined;
}

/** The record for a name that has never been stored. */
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
