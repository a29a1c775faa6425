import type { Fate } from './fleet.ts';

/** What Spot's users have reported, for a test to turn on. */
export interface Quirks {
  /** Reads mask user data, as the answer to a create always does. */
  hidesUserData?: boolean;
  /** An update leaves the target as it is, and says nothing. */
  ignoresTarget?: boolean;
  /** Instances fail to register with ECS. */
  instancesCannotJoin?: boolean;
  /** AWS knows no instance profile before this instant. */
  profilesKnownFrom?: number;
  /** So many reads of one cluster are answered 200 with no items. */
  emptyReads?: number;
  /** Starting a roll answers no items. */
  omitsRollId?: boolean;
  /** What becomes of the next rolls, in order. `refused` is a 400 with no code. */
  nextRolls?: (Fate | 'refused')[];
  /** How many calls each route takes in a minute. */
  callsPerMinute?: number;
}
