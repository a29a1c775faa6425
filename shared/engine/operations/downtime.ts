/** Slipway's own outage is never charged to a cluster: every deadline stands still while no Task runs. */
import type { Run } from '../phases/run.ts';

/** A Task this late is only slow. Charging this much also keeps a deadline finite under repeated outages. */
const TOLERANCE_SECONDS = 60;
/** A time scale does not speed up the Tasks themselves. */
const TOLERANCE_MS = 5000;

/** A new execution has no `dueAt`, and counts from the last write. That errs in the cluster's favour. */
export async function excuseDowntime({ runtime: { clock }, lease }: Run, dueAt: number = 0): Promise<void> {
  const now = clock.now();
  const since = Math.max(dueAt, lease.record.open.workedAt ?? lease.record.updatedAt);
  const seconds = clock.secondsSince(since) - TOLERANCE_SECONDS;
  if (seconds <= 0 || now - since < TOLERANCE_MS) return;

  const later = (instant: number): number => Math.min(now, clock.after(seconds, instant));
  await lease.update(({ open }) => {
    open.phaseSince = later(open.phaseSince);
    open.troubleSince &&= later(open.troubleSince);
    open.missingSince &&= later(open.missingSince);
    open.unhealthySince &&= later(open.unhealthySince);
    for (const step of open.batch) {
      step.downtime = (step.downtime ?? 0) + seconds;
      step.troubleSince &&= later(step.troubleSince);
      step.errorSince &&= later(step.errorSince);
    }
  });
}
