import type { RollOutcome } from './fleet.ts';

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
