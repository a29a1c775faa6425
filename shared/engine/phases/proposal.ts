/** What becomes of a plan that was made under the lock: it is refused, it waits, or it runs. */
import type { SlipwayError } from '../../model/errors.ts';
import type { DocumentRef } from '../../store/documents.ts';
import type { Goal } from '../../store/open-operation.ts';
import type { OperationRecord } from '../../store/records.ts';
import { reviewedDigest } from '../policy/reviewed.ts';
import { clearanceFor, type Proposed } from '../policy/waiting.ts';
import type { Event, Proposal } from '../workflow/events.ts';
import type { Run } from './session.ts';

export interface PlanningRun extends Run {
  readonly request: OperationRecord;
}

export async function storeProposal({ runtime, lease }: Run, proposed: Proposed): Promise<Proposal> {
  const { type, digest, hops: versions = [] } = proposed;
  const { name, open } = lease.record;
  const plan = await runtime.store.documents.put(name, proposed.plan);
  const [current] = versions;
  if (!open.hops?.committed.length)
    return {
      type,
      plan,
      hops: current === undefined ? undefined : { versions, current, committed: [], plan, digest },
    };
  return { type, plan, hops: { ...open.hops, current: current ?? open.hops.versions.at(-1) ?? '' } };
}

export async function refuse(run: Run, proposed: Proposed, error: SlipwayError): Promise<undefined> {
  const { message, code } = error;
  const proposal = await storeProposal(run, proposed);
  await run.lease.apply({ type: 'refused', proposal, failure: { cause: 'error', message, code } });
}

/** The plan, under the digest that was reviewed if only sleep has made it differ. */
export async function asReviewed({ runtime, lease: { record } }: Run, proposed: Proposed): Promise<Proposed> {
  const { type, plan, hops } = proposed;
  const digest = await reviewedDigest(runtime, record, { type, hops, ...plan });
  return digest === undefined ? proposed : { ...proposed, digest };
}

/**
 * Holds the operation if the stored lifecycle says so. Once released, it is planned again and comes back here.
 * `postponeExpiry` gives the manifest to store at once, if the window is all that it waits for.
 */
export async function holdIfNeeded(
  run: PlanningRun,
  planned: Proposed,
  postponeExpiry?: () => Promise<DocumentRef | undefined>,
): Promise<{ isHeld: boolean } & Pick<Goal, 'windowClosesAt'>> {
  const { runtime, lease, request } = run;
  const proposed = await asReviewed(run, planned);
  const { waiting, windowClosesAt } = await clearanceFor(runtime, lease.record, request, proposed);
  if (!waiting) return { isHeld: false, windowClosesAt };
  const laterExpiry = waiting.for === 'window' ? await postponeExpiry?.() : undefined;
  await lease.apply({ type: 'held', proposal: await storeProposal(run, proposed), waiting, laterExpiry });
  return { isHeld: true };
}

export async function begin(
  run: Run,
  proposed: Proposed,
  details: Pick<Event<'planned'>, 'goal' | 'checkpoint' | 'power' | 'saved' | 'laterExpiry'>,
): Promise<undefined> {
  const { steps } = proposed.plan;
  await run.lease.apply({ type: 'planned', proposal: await storeProposal(run, proposed), steps, ...details });
}
