import * as z from 'zod';
import { flagsSchema } from '../model/services.ts';
import { manifestSchema } from '../model/manifest.ts';
import { previewSchema } from '../model/plan.ts';
import type { Key } from './layout.ts';
import { pack, unpackAs } from './packing.ts';
import { requestSchema } from './records.ts';
import { Repository } from './repository.ts';

const KEPT_SECONDS = 86_400;
/** A saved plan may be applied long after it was made. */
const NAMED_SECONDS = 30 * 86_400;

const previewRecordSchema = z.object({
  createdAt: z.number(),
  /** What to plan. It is removed once the preview has a result. */
  question: z
    .union([
      z.object({ manifest: manifestSchema, request: requestSchema, flags: flagsSchema.optional() }),
      z.object({ driftOf: z.string() }),
      z.object({ readinessOf: z.string(), to: z.string(), flags: flagsSchema.optional() }),
    ])
    .optional(),
  preview: previewSchema,
  /** The id of the scope that asked. No other scope may read it. */
  scope: z.string().optional(),
});
export type PreviewRecord = z.infer<typeof previewRecordSchema>;

export class Previews extends Repository {
  async put(record: PreviewRecord): Promise<void> {
    const expiresAt = Math.floor(record.createdAt / 1000) + KEPT_SECONDS;
    await this.table.put({ ...keyOf(record.preview.id), body: pack(record), expiresAt });
  }

  async get(id: string): Promise<PreviewRecord | undefined> {
    const item = await this.table.get(keyOf(id));
    return item && unpackAs(previewRecordSchema, item.body);
  }

  /** Notes that a plan for this cluster has named this upload. */
  async noteNamed(cluster: string, sha256: string): Promise<void> {
    const expiresAt = Math.floor(this.clock.now() / 1000) + NAMED_SECONDS;
    await this.table.put({ ...uploadKeyOf(cluster, sha256), expiresAt });
  }

  async hasNamed(cluster: string, sha256: string): Promise<boolean> {
    return (await this.table.get(uploadKeyOf(cluster, sha256))) !== undefined;
  }
}

function keyOf(id: string): Key {
  return { pk: `preview#${id}`, sk: 'preview' };
}

function uploadKeyOf(cluster: string, sha256: string): Key {
  return { pk: `uploads#${cluster}`, sk: sha256 };
}
