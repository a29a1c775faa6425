import * as z from 'zod';
import { isRecord } from '../../../sdk/core.ts';
import { folderIn, LaggingStore, type StoreOptions } from '../../../sdk/simulator/index.ts';
import { catchUp, fleetSchema, type Fleet, type RollOutcome } from './fleet.ts';

/** What Spot's users have reported, for a test to turn on. */
export interface Quirks {
  /** Reads mask user data, as the response to a create always does. */
  hidesUserData?: boolean;
  /** An update leaves the target as it is, and says nothing. */
  ignoresTarget?: boolean;
  /** Instances fail to register with ECS. */
  instancesCannotJoin?: boolean;
  /** AWS knows no instance profile before this instant. */
  profilesKnownFrom?: number;
  /** This many reads of one cluster get a 200 with no items. */
  emptyReads?: number;
  /** Starting a roll returns no items. */
  omitsRollId?: boolean;
  /** What becomes of the next rolls, in order. `refused` is a 400 with no code. */
  nextRolls?: (RollOutcome | 'refused')[];
  /** How many calls each route takes in a minute. */
  callsPerMinute?: number;
}

/** One Spot account's clusters. A record has no fleet once its cluster is deleted, while reads may still show it. */
export class Account extends LaggingStore<{ id: string; fleet?: Fleet }, Fleet> {
  readonly quirks: Quirks = {};

  constructor({ folder, ...options }: StoreOptions) {
    const schema = z.object({ id: z.string(), fleet: fleetSchema.optional() });
    super(
      { ...options, folder: folderIn(folder, 'clusters') },
      { schema, viewSchema: fleetSchema, viewOf: (record) => this.#caughtUp(record) },
    );
  }

  #caughtUp(record: { id: string; fleet?: Fleet }): Fleet | undefined {
    if (!record.fleet) return undefined;
    const roll = record.fleet.rolls.at(-1);
    const batchesDone = roll?.batchesDone;
    catchUp(record.fleet, this.clock);
    // Replacement instances have been given ids, which must outlive a restart.
    if (roll?.batchesDone !== batchesDone) this.save(record);
    // A copy, so that a request that is refused halfway changes nothing.
    return structuredClone(record.fleet);
  }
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
