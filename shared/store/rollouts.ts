import * as z from 'zod';
import { eventSchema } from '../model/events.ts';
import { rolloutStatusSchema, strategySchema, targetStateSchema } from '../model/rollout.ts';
import type { Page } from '../model/routes.ts';
import { scopeSchema } from '../model/scope.ts';
import { tallySchema } from './check-tally.ts';
import { documentRefSchema } from './documents.ts';
import { INDEXES, sortable, type Key } from './layout.ts';
import { soakSchema } from './open-operation.ts';
import { pack, unpackAs } from './packing.ts';
import { Repository } from './repository.ts';
import type { Item, OnUnreadable } from './table.ts';

const ALL = 'rollout';
const optionalRef = documentRefSchema.optional();

/** What a rollout is to do. It never changes. */
export const rolloutPlanSchema = z.object({
  set: z.record(z.string(), z.unknown()).optional(),
  version: z.string().optional(),
  waves: z.array(
    z.array(
      z.object({
        cluster: z.string(),
        stage: z.string().optional(),
        manifest: optionalRef,
        base: optionalRef,
      }),
    ),
  ),
  unchanged: z.array(z.string()),
  digest: z.string(),
});
export type RolloutPlan = z.infer<typeof rolloutPlanSchema>;

export type TargetState = z.infer<typeof targetStateSchema>;

export const rolloutRecordSchema = z.object({
  id: z.string(),
  revision: z.int(),
  epoch: z.int(),
  execution: z.string(),
  resumes: z.int(),
  resumeAt: z.number().optional(),
  /** Rises with each `resume`, so that a cluster tried again gets a new operation. */
  attempt: z.int(),

  status: rolloutStatusSchema.exclude(['preview']),
  description: z.string(),
  strategy: strategySchema,
  order: z.string().optional(),
  now: z.boolean().optional(),
  waive: z.array(z.string()).optional(),
  total: z.int(),
  plan: documentRefSchema,

  wave: z.int(),
  /** Present while the wave soaks. */
  soakEndsAt: z.number().optional(),
  soak: soakSchema
    .extend({
      /** Seconds spent waiting for a cluster to be healthy, or readable. */
      waited: z.number(),
      /** The clusters that the latest check found failed. */
      failing: z.array(z.string()),
      /** By cluster, for those whose checks have had a failure. */
      tallies: z.array(z.tuple([z.string(), tallySchema])).optional(),
    })
    .optional(),
  /** By cluster. One that is absent is pending. */
  targets: z.array(z.tuple([z.string(), targetStateSchema])),
  /** The clusters whose checks have failed in a soak, until their rollback has been asked for. */
  owedRollbacks: z.array(z.string()).optional(),
  error: z.string().optional(),
  events: z.array(eventSchema).optional(),

  requestedBy: z.string(),
  /** Of the scoped caller that last started or resumed it. Each operation is held to this when it is submitted. */
  scope: scopeSchema.optional(),
  onBehalfOf: z.string().optional(),
  message: z.string().optional(),
  /** Who last resumed it, and why. */
  resumption: z.string().optional(),
  resumedBy: z.array(z.string()).optional(),
  /** The digests of the latest cancels' and resumes' idempotency keys. */
  handled: z.array(z.string()).optional(),
  createdAt: z.number(),
  finishedAt: z.number().optional(),
});
export type RolloutRecord = z.infer<typeof rolloutRecordSchema>;

/** The name that a rollout's documents are filed under. No cluster can have it. */
export function ownerOfRollout(id: string): string {
  return `rollout:${id}`;
}

export class Rollouts extends Repository {
  async get(id: string): Promise<RolloutRecord | undefined> {
    const item = await this.table.get(keyOf(id));
    return item && unpackAs(rolloutRecordSchema, item.body);
  }

  /** Writes a changed copy of a record, unless the stored one has moved past its revision. */
  async save(changed: RolloutRecord): Promise<RolloutRecord | undefined> {
    const record = { ...changed, revision: changed.revision + 1 };
    const isDue = record.status === 'running' || record.events?.length || record.owedRollbacks?.length;
    const isSaved = await this.table.replace(changed.revision, {
      ...keyOf(record.id),
      revision: record.revision,
      body: pack(record),
      fleet: ALL,
      name: positionOf(record),
      ...(isDue && { due: ALL, dueAt: record.createdAt }),
    });
    return isSaved ? record : undefined;
  }

  /** Newest first. */
  async list(limit: number, before?: RolloutRecord): Promise<Page<RolloutRecord>> {
    const after = before && { ...keyOf(before.id), fleet: ALL, name: positionOf(before) };
    const range = { index: INDEXES.fleet, partition: ALL, after, descending: true, limit: limit + 1 };
    const keys = await this.table.query(range);
    const items = await this.table.readMany(keys.slice(0, limit), readRecord);
    return { items, next: keys.length > limit ? items.at(-1)?.id : undefined };
  }

  async due(onUnreadable: OnUnreadable): Promise<RolloutRecord[]> {
    const range = { index: INDEXES.due, partition: ALL, atMost: this.clock.now() };
    return this.table.readMany(await this.table.query(range), readRecord, onUnreadable);
  }
}

function readRecord({ body }: Item): RolloutRecord {
  return unpackAs(rolloutRecordSchema, body);
}

function keyOf(id: string): Key {
  return { pk: `rollout#${id}`, sk: 'state' };
}

function positionOf({ createdAt, id }: RolloutRecord): string {
  return `${sortable(createdAt)}#${id}`;
}
