/** What moves between two services with `slipway state`. */
import * as z from 'zod';
import { logEntrySchema } from './logs.ts';
import { nameSchema } from './fields.ts';

export const vaultContentsSchema = z.record(z.string(), z.string());
export type VaultContents = z.infer<typeof vaultContentsSchema>;

export const stateKeySchema = z.object({ type: z.enum(['cluster', 'rollout']), name: nameSchema });
export type StateKey = z.infer<typeof stateKeySchema>;

/** A cluster, a deleted cluster or a rollout. */
export const stateEntrySchema = stateKeySchema.extend({
  format: z.int().describe("The store's format."),
  record: z.record(z.string(), z.unknown()).describe('As it is stored. Only a service reads it.'),
  managed: z
    .object({ kind: z.string(), connection: z.string(), mayHaveVault: z.boolean() })
    .optional()
    .describe('Absent for a deleted cluster and for a rollout.'),
  isBusy: z.boolean().describe('An operation is open, or the rollout is running.'),
  fingerprint: z.string().describe('Changes with the entry, but not with a check of its health.'),
});
export type StateEntry = z.infer<typeof stateEntrySchema>;

/** One of an entry's documents, or one of a cluster's finished operations. */
export const stateItemSchema = z.union([
  z.object({ json: z.string(), storedAt: z.number() }),
  z.object({
    request: z.record(z.string(), z.unknown()),
    outcome: z.record(z.string(), z.unknown()),
    logs: z.record(z.string().max(40), z.array(logEntrySchema)).optional(),
  }),
]);
export type StateItem = z.infer<typeof stateItemSchema>;

/** An upload or a backup. */
export const stateFileSchema = z.object({
  key: z.string().max(300),
  bytes: z.int().min(0),
  backup: z
    .object({ cluster: nameSchema, id: z.string(), isScheduled: z.boolean(), takenAt: z.number().min(0) })
    .optional(),
});
export type StateFile = z.infer<typeof stateFileSchema>;

export const verdictSchema = z.object({
  verdict: z
    .enum(['free', 'present', 'skipped', 'refused'])
    .describe('`present`: it is here already. `skipped`: it is history, and its name is in use here.'),
  reason: z.string().optional(),
  isOutdated: z
    .boolean()
    .optional()
    .describe('This service changed or deleted the cluster after the export.'),
});
export type Verdict = z.infer<typeof verdictSchema>;

export const PAGE_ITEMS = 100;
/** The most JSON in one page. With one more item, and escaped again by Lambda, it still fits a request. */
const PAGE_BYTES = 1024 * 1024;

/** How many of the leading items fit one page. The first always does. */
export function countFitting(items: readonly unknown[]): number {
  let bytes = 0;
  const overflow = items.findIndex((item) => (bytes += Buffer.byteLength(JSON.stringify(item))) > PAGE_BYTES);
  return overflow < 0 ? items.length : Math.max(1, overflow);
}
