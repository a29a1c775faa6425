/** Whether a plan that is made now is still the one that a waiting change was reviewed with. */
import { sameJson } from '../../model/json.ts';
import type { Change } from '../../model/plan.ts';
import type { LockedRecord, StoredPlan } from '../../store/records.ts';
import { addedDestruction, identityOf } from '../planning/plan.ts';
import type { Runtime } from '../runtime.ts';
import { readStoredPlan } from '../stored.ts';

interface Replanned extends Pick<StoredPlan, 'steps' | 'changes'> {
  readonly type: string;
  readonly hops?: readonly string[];
}

/**
 * A cluster that was stopped or started while its change waited needs other steps to get there. The plan keeps the
 * digest that was reviewed if it makes no other change and destroys nothing more.
 */
export async function reviewedDigest(
  runtime: Runtime,
  { name, power, open }: LockedRecord,
  { type, steps, changes, hops = [] }: Replanned,
): Promise<string | undefined> {
  const { reviewed } = open;
  if (!reviewed || reviewed.power === power || type !== open.type) return undefined;
  const before = await readStoredPlan(runtime, name, reviewed.plan);
  const goalOf = ({ path, to, effect }: Change): unknown[] => [path, to, effect];
  const isAsAgreed =
    changes.every((change) => before.changes.some((each) => sameJson(goalOf(each), goalOf(change)))) &&
    hops.every((version) => open.hops?.versions.includes(version)) &&
    !addedDestruction(before.steps, steps);
  return isAsAgreed ? reviewed.digest : undefined;
}

/** For a preview, whose manifest may lack the pins of the one that waits, so that the digests cannot be compared. */
export async function stillHolds(runtime: Runtime, change: LockedRecord, now: Replanned): Promise<boolean> {
  const { plan, reviewed, hops, waiting } = change.open;
  // What was agreed for the first hop holds for the whole way.
  if (hops?.committed.length || (await reviewedDigest(runtime, change, now)) === waiting?.digest) return true;
  const agreed = reviewed?.digest === waiting?.digest ? reviewed?.plan : plan;
  const { steps } = await readStoredPlan(runtime, change.name, agreed ?? '{}');
  return sameJson([steps.map(identityOf), hops?.versions], [now.steps.map(identityOf), now.hops]);
}
