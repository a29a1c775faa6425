import path from 'node:path';
import * as z from 'zod';
import { isRecord } from '../../../sdk/core.ts';
import { LaggingStore, type StoreOptions } from '../../../sdk/simulator/index.ts';
import { catchUp, fleetSchema, type Fleet } from './fleet.ts';

/** One Spot account's clusters. A record has no fleet once its cluster is deleted, while reads may still show it. */
export type Account = LaggingStore<{ id: string; fleet?: Fleet }, Fleet>;

export function openAccount(options: StoreOptions): Account {
  const folder = options.folder && path.join(options.folder, 'clusters');
  const account: Account = new LaggingStore(
    { ...options, folder },
    {
      schema: z.object({ id: z.string(), fleet: fleetSchema.optional() }),
      viewSchema: fleetSchema,
      viewOf(record) {
        if (!record.fleet) return undefined;
        const roll = record.fleet.rolls.at(-1);
        const batchesDone = roll?.batchesDone;
        catchUp(record.fleet, options.clock);
        // Replacement instances have been given ids, which must outlive a restart.
        if (roll?.batchesDone !== batchesDone) account.save(record);
        // A copy, so that a request that is refused halfway changes nothing.
        return structuredClone(record.fleet);
      },
    },
  );
  return account;
}

/** Objects merge, lists are replaced, what is left out stays, and null clears. */
export function merged(base: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const members = new Map(Object.entries(isRecord(base) ? base : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) members.delete(key);
    else members.set(key, merged(members.get(key), value));
  }
  return Object.fromEntries(members);
}
