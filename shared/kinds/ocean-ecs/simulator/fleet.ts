/** One cluster's instances and rolls. Nothing runs by itself: `catchUp` does whatever has fallen due. */
import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import { digestOf, isoTime, type Clock } from '../../../sdk/core.ts';
import { settingsSchema, type RollRequest, type Settings } from './shapes.ts';

const JOIN_SECONDS = 12;
const DRAIN_SECONDS = 8;
const ROLL_SECONDS = 20;
/** A larger target is stored, and no more instances than this are simulated for it. */
const MAX_INSTANCES = 1000;

const instanceSchema = z.object({
  id: z.string(),
  imageId: z.string(),
  tags: z.array(z.object({ tagKey: z.string(), tagValue: z.string() })),
  joinsAt: z.number(),
  leavesAt: z.number().optional(),
});
export type Instance = z.infer<typeof instanceSchema>;

/** `partial` leaves the last instance behind and still completes; `stalled` never gets past its first batch. */
const outcomeSchema = z.enum(['success', 'failure', 'partial', 'stalled']);
export type RollOutcome = z.infer<typeof outcomeSchema>;

const rollSchema = z.object({
  id: z.string(),
  comment: z.string().optional(),
  fate: outcomeSchema,
  status: z.enum(['IN_PROGRESS', 'COMPLETED', 'FAILED', 'STOPPED']),
  /** Tells a roll back from another try at the same specification. */
  launchDigest: z.string(),
  createdAt: z.number(),
  batches: z.array(z.object({ endsAt: z.number(), instanceIds: z.array(z.string()) })),
  batchesDone: z.number(),
  outcomes: z.record(z.string(), z.enum(['REPLACED', 'COULD_NOT_BE_REPLACED'])),
});
export type Roll = z.infer<typeof rollSchema>;

export const fleetSchema = z.object({
  id: z.string(),
  settings: settingsSchema,
  createdAt: z.number(),
  updatedAt: z.number(),
  instances: z.array(instanceSchema),
  /** None of its instances can register with ECS. */
  isCutOff: z.boolean().optional(),
  rolls: z.array(rollSchema),
  log: z.array(z.object({ at: z.number(), severity: z.string(), message: z.string() })),
});
export type Fleet = z.infer<typeof fleetSchema>;

export function newId(prefix: string): string {
  return `${prefix}-${randomBytes(4).toString('hex')}`;
}

export function activeInstances({ instances }: Fleet): Instance[] {
  return instances.filter(({ leavesAt }) => leavesAt === undefined);
}

export function runningRoll({ rolls }: Fleet): Roll | undefined {
  return rolls.find(({ status }) => status === 'IN_PROGRESS');
}

/** Launches or drains instances to meet the target. */
export function resize(fleet: Fleet, clock: Clock): void {
  const active = activeInstances(fleet);
  const target = Math.min(fleet.settings.capacity.target, MAX_INSTANCES);
  for (const instance of active.slice(target)) instance.leavesAt = clock.after(DRAIN_SECONDS);
  for (let size = active.length; size < target; size += 1) {
    fleet.instances.push(launch(fleet.settings, clock.after(JOIN_SECONDS)));
  }
}

export function beginRoll(fleet: Fleet, request: RollRequest, fate: RollOutcome, clock: Clock): Roll {
  const ids = activeInstances(fleet).map(({ id }) => id);
  const size = Math.max(1, Math.ceil((ids.length * request.batchSizePercentage) / 100));
  const count = Math.ceil(ids.length / size);
  const roll: Roll = {
    id: newId('scr'),
    comment: request.comment,
    fate,
    status: 'IN_PROGRESS',
    launchDigest: digestOf(fleet.settings.compute),
    createdAt: clock.now(),
    batches: Array.from({ length: count }, (_, index) => ({
      endsAt: clock.after((ROLL_SECONDS * (index + 1)) / count),
      instanceIds: ids.slice(index * size, (index + 1) * size),
    })),
    batchesDone: 0,
    outcomes: {},
  };
  fleet.rolls.push(roll);
  return roll;
}

export function catchUp(fleet: Fleet, clock: Clock): void {
  const now = clock.now();
  const roll = runningRoll(fleet);
  for (const batch of roll?.batches.slice(roll.batchesDone) ?? []) {
    const isStalled = roll?.fate === 'stalled' && roll.batchesDone >= Math.min(1, roll.batches.length - 1);
    if (roll?.status === 'IN_PROGRESS' && batch.endsAt <= now && !isStalled) endBatch(fleet, roll, batch);
  }
  fleet.instances = fleet.instances.filter(({ leavesAt = Infinity }) => now < leavesAt);
}

/** A failing roll gets through its first batch if it has several, so that it leaves a mixed fleet. */
function endBatch(fleet: Fleet, roll: Roll, { endsAt, instanceIds }: Roll['batches'][number]): void {
  roll.batchesDone += 1;
  const isLast = roll.batchesDone === roll.batches.length;
  const fails = roll.fate === 'failure' && (isLast || roll.batchesDone === 2);
  for (const id of instanceIds) {
    const stays = fails || (roll.fate === 'partial' && isLast && id === instanceIds.at(-1));
    roll.outcomes[id] = stays ? 'COULD_NOT_BE_REPLACED' : 'REPLACED';
    const old = stays ? undefined : activeInstances(fleet).find((instance) => instance.id === id);
    if (old) Object.assign(old, launch(fleet.settings, endsAt));
  }
  if (fails) {
    const message = `Batch ${roll.batchesDone} of roll ${roll.id} failed: its new instances did not become healthy.`;
    fleet.log.unshift({ at: endsAt, severity: 'ERROR', message });
  }
  if (fails || isLast) roll.status = fails ? 'FAILED' : 'COMPLETED';
}

function launch({ compute }: Settings, joinsAt: number): Instance {
  const { imageId, tags = [] } = compute.launchSpecification;
  return { id: newId('i'), imageId, tags, joinsAt };
}

export function showRoll({ id: oceanId }: Fleet, roll: Roll): object {
  const oldInstances = roll.batches
    .flatMap(({ instanceIds }) => instanceIds)
    .map((instanceId) => ({ instanceId, status: roll.outcomes[instanceId] ?? 'TO_BE_REPLACED' }));
  return {
    id: roll.id,
    oceanId,
    scope: 'Cluster',
    status: roll.status,
    comment: roll.comment,
    currentBatch: roll.batchesDone + (roll.status === 'IN_PROGRESS' ? 1 : 0),
    numOfBatches: roll.batches.length,
    createdAt: isoTime(roll.createdAt),
    progress: {
      unit: 'percentage',
      value: Math.floor((100 * roll.batchesDone) / roll.batches.length),
      detailedStatus: { oldInstances },
    },
  };
}
