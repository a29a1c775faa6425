/** After a failure or a cancel: let the dust settle, see what happened, and only then roll back or unlock. */
import { SlipwayError, TransientError } from '../../model/errors.ts';
import type { StepReport } from '../../model/operation.ts';
import type { LockedRecord, OpenOperation } from '../../store/records.ts';
import { secondsToRetry } from '../polling.ts';
import { enter, noteSighting, openSession, type Run } from '../run.ts';
import { readPlan } from '../stored.ts';
import { reportStep } from '../views.ts';
import { stoppedShort } from './endings.ts';
import { beginUpgrade } from './steps.ts';

/** How long to keep trying for the look that would resolve a doubt. */
const LOOK_DEADLINE_SECONDS = 10 * 60;

export async function settle(run: Run): Promise<number | undefined> {
  const { runtime, lease } = run;
  const { clock } = runtime;
  const { open } = lease.record;
  const quietAt = Math.max(open.intent?.settledAt ?? 0, open.quietAt ?? 0);
  if (clock.now() < quietAt) {
    await lease.update((record) => {
      record.open.progress = 'Waiting until the effect of the last call is certain.';
    });
    return clock.secondsUntil(quietAt);
  }

  const sighting = await look(run).catch((error: unknown) => {
    if (error instanceof SlipwayError) return error;
    throw error;
  });
  const waited = clock.secondsSince(Math.max(quietAt, open.phaseSince));
  if (sighting instanceof TransientError && open.intent && waited < LOOK_DEADLINE_SECONDS) {
    return Math.max(secondsToRetry(waited), sighting.retryAfterSeconds ?? 0);
  }

  const { steps } = await readPlan(runtime, lease.record);
  const unfinished = steps
    .slice(open.cursor)
    .map((step, index) => closed(reportStep(runtime, step, open.batch[index])));
  if (unfinished.length > 0)
    await runtime.store.operations.reportSteps(open.id, open.stepsReported, unfinished);

  await lease.update((record) => {
    // The invocation that sent the upgrade may have died before it could say so.
    if (open.intent && steps[open.cursor]?.phase === 'upgrade') beginUpgrade(record);
    if (!(sighting instanceof SlipwayError)) {
      sighting?.(record);
      record.open.intent = undefined;
    }
    const stepsReported = open.stepsReported + unfinished.length;
    Object.assign(record.open, { cursor: steps.length, batch: [], stepsReported, quietAt: undefined });
    if (shouldRollBack(record.open)) turnBack(record, clock.now());
    else stoppedShort(record, clock.now());
  });
  return undefined;
}

/** The look may be what finds a cluster whose create lost its reply, so that it is not orphaned. */
async function look(run: Run): Promise<((record: LockedRecord) => void) | undefined> {
  const { desired, changed, cursor, batch } = run.lease.record.open;
  if (desired === undefined || (!changed && cursor === 0 && batch.length === 0)) return undefined;
  const session = await openSession(run);
  return noteSighting(run, session, await session.observeOwn());
}

/** A step's report once nobody is going to run it further. */
export function closed(report: StepReport): StepReport {
  if (report.status === 'pending') return { ...report, status: 'skipped' };
  return report.status === 'running'
    ? { ...report, status: 'interrupted', expectedEndAt: undefined }
    : report;
}

function shouldRollBack({ upgrade, rollingBack, changed, failure, intent }: OpenOperation): boolean {
  if (!upgrade || upgrade.stage === 'committed' || rollingBack || intent) return false;
  return (
    (failure?.cause === 'error' || failure?.cause === 'cancel') && (changed || upgrade.stage === 'begun')
  );
}

function turnBack(record: LockedRecord, now: number): void {
  const { desired, previous } = record.open;
  Object.assign(record.open, {
    rollingBack: true,
    desired: previous,
    previous: desired,
    power: record.power,
  });
  enter(record, 'plan-rollback', now);
}
