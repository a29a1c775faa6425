import * as z from 'zod';
import { healthStatusSchema } from './health.ts';
import { finalStatusSchema, operationTypeSchema } from './operation.ts';

const common = {
  id: z.string().describe('The same in every delivery of this event.'),
  time: z.iso.datetime(),
  needsPerson: z.boolean().describe('Whether it goes to the notification topic.'),
  summary: z.string().describe('One sentence for a person.'),
};
const ofCluster = {
  ...common,
  cluster: z.string(),
  labels: z.record(z.string(), z.string()).optional().describe("The cluster's labels, up to 16 KB of them."),
};
const ofOperation = {
  ...ofCluster,
  operation: z.string(),
  operationType: operationTypeSchema,
};

export const eventSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('operation.started'), ...ofOperation, requestedBy: z.string() }),
  z.object({
    type: z.literal('operation.waiting'),
    ...ofOperation,
    waitingFor: z.enum(['approval', 'window']),
  }),
  z.object({
    type: z.literal('operation.finished'),
    ...ofOperation,
    status: finalStatusSchema,
    error: z.string().optional(),
  }),
  z.object({
    type: z.literal('drift.found'),
    ...ofCluster,
    status: z.enum(['drifted', 'gone']),
    paths: z.array(z.string()).describe('The first 20 fields that differ.'),
  }),
  z.object({
    type: z.literal('health.changed'),
    ...ofCluster,
    status: healthStatusSchema,
    previous: healthStatusSchema.describe('`unknown` again, when it has stayed so for 30 minutes.'),
    reason: z.string().optional(),
  }),
  z.object({
    type: z.literal('support.ending'),
    ...ofCluster,
    version: z.string(),
    endsAt: z.iso.datetime().describe('Announced 90 days ahead, 30 days ahead, and once it has passed.'),
  }),
  z.object({ type: z.literal('expiry.near'), ...ofCluster, expiresAt: z.iso.datetime() }),
  z.object({
    type: z.literal('expiry.held'),
    ...ofCluster,
    expiresAt: z.iso.datetime().describe('When it would have been deleted.'),
    waitsFor: z.string().describe('The waiting operation.'),
  }),
  z.object({
    type: z.literal('backup.missed'),
    ...ofCluster,
    scheduledAt: z.iso.datetime(),
    reason: z.string(),
  }),
  z.object({
    type: z.literal('rollout.finished'),
    ...common,
    rollout: z.string(),
    status: z.enum(['succeeded', 'halted', 'cancelled']),
  }),
]);
export type SlipwayEvent = z.infer<typeof eventSchema>;

/** The `source` of every event on the bus. Its `detail-type` is the event's `type`. */
export const EVENT_SOURCE = 'slipway';
export const METRIC_NAMESPACE = 'Slipway';
