/** What a preview says about a cluster whose change is waiting. */
import type { Manifest } from '../../model/manifest.ts';
import { planSchema, type Plan } from '../../model/plan.ts';
import type { Flags } from '../../model/services.ts';
import type { WaitingRecord } from '../../store/records.ts';
import { reportWait } from '../operations/report.ts';
import { describeWaiting, waysPast } from '../policy/guards.ts';
import type { Runtime } from '../runtime.ts';
import { readPlan, requestOf } from '../stored.ts';

const OUTDATED =
  'The cluster has changed since this plan was made. If it stays so, the operation will ask for approval again or, ' +
  'where none is needed, fail as stale. Apply with --supersede to plan it anew.';

/** The plan that is waiting, as it was reviewed. */
export async function planOfWaiting(
  runtime: Runtime,
  change: WaitingRecord,
  { kind }: Manifest,
  flags: Flags | undefined,
  isOutdated: boolean = false,
): Promise<Plan> {
  const { name, generation, open } = change;
  const { id, type, hops, waiting } = open;
  const { steps, changes } = await readPlan(runtime, change);
  const isHurried = flags?.now && !open.flags?.now;
  const effect = isHurried ? 'With --now it waits for no window.' : 'Applying it again changes nothing.';
  return planSchema.parse({
    name,
    kind,
    type,
    steps,
    changes,
    hops: hops?.versions.filter((version) => !hops.committed.includes(version)),
    notes: [`This is ${describeWaiting(change)}. ${effect}`, ...(isOutdated ? [OUTDATED] : [])],
    waiting: {
      operation: id,
      ...reportWait(waiting),
      isHurried: isHurried || undefined,
      isOutdated: isOutdated || undefined,
    },
    generation,
    digest: waiting.digest,
  });
}

/** The plan of another manifest than the one that is waiting. */
export async function besideWaiting(
  runtime: Runtime,
  change: WaitingRecord,
  plan: Plan,
  flags: Flags | undefined,
): Promise<Plan> {
  const { id } = change.open;
  const { request, origin } = await requestOf(runtime, id);
  const what = describeWaiting(change);
  // A file that goes back to what runs takes back someone's apply. It says nothing about a delete, a repair or a rollout.
  if (plan.type === 'none' && (request.verb !== 'apply' || origin.via !== 'person'))
    return { ...plan, notes: [...plan.notes, `The cluster has ${what}. It stays.`] };

  const type = plan.type === 'none' ? 'update' : plan.type;
  if (flags?.supersede)
    return { ...plan, type, supersedes: id, notes: [...plan.notes, `This withdraws ${what}.`] };
  const refusal = `The cluster has a different change: ${what}. ${waysPast(change.name)}`;
  return { ...plan, type, refusal: plan.refusal === undefined ? refusal : `${plan.refusal} ${refusal}` };
}
