import { SlipwayError, TransientError } from '../../model/errors.ts';
import type { Step } from '../../model/plan.ts';
import type { Failure } from '../../store/open-operation.ts';
import type { StoredPlan } from '../../store/records.ts';
import { asNew, openSession, type DriverSession, type Observed } from '../drivers/session.ts';
import { closed, reportStep } from '../operations/report.ts';
import { inPhase, planSteps, removalSteps, taskSteps } from '../planning/plan.ts';
import { requestOf } from '../stored.ts';
import { OPERATION_TYPES } from '../workflow/operation-types.ts';
import { isBefore, PHASES, trackOf } from '../workflow/phases.ts';
import { rollbackSteps } from './rollback.ts';
import type { Run } from './run.ts';
import { manifestsOf, pollCluster } from './session.ts';

/** Slipway was redeployed mid-operation, and the new driver may not know the stored steps. */
export async function replanForNewDriver(run: Run, session: DriverSession, old: StoredPlan): Promise<number> {
  const { runtime, lease } = run;
  const { clock } = runtime;
  const { name, open } = lease.record;
  // A poll that does not yet show the last send would plan it a second time.
  if (clock.now() < (open.quietAt ?? 0)) return clock.secondsUntil(open.quietAt ?? 0);

  const { observed, wait } = await pollCluster(run, session);
  if (wait !== undefined) return wait;
  const stop = async (failure: Failure): Promise<number> => {
    await lease.apply({ type: 'failed', failure });
    return 0;
  };

  let planned: Step[];
  try {
    planned = session.concealSteps(await remainingSteps(run, session, observed));
  } catch (error) {
    if (!(error instanceof SlipwayError) || error instanceof TransientError) throw error;
    return stop({ cause: 'error', message: error.message, code: error.code });
  }
  const isAhead = ({ phase }: Step): boolean =>
    open.machine in PHASES[phase].states &&
    PHASES[phase].track === trackOf(open.phase) &&
    !isBefore(phase, open.phase);
  const steps = planned.filter(isAhead);
  const approved = new Set(old.steps.filter(({ destructive }) => destructive).map(({ subject }) => subject));
  const unapproved = planned.find(({ destructive, subject }) => destructive && !approved.has(subject));
  if (unapproved) {
    const message = `Slipway was upgraded meanwhile, and its new plan adds a destructive step: "${unapproved.title}".`;
    return stop({ cause: 'unsafe', message });
  }

  const plan = await runtime.store.documents.put(name, {
    ...old,
    driverVersion: session.driver.version,
    steps,
  });
  // Steps that were under way keep their start if the new plan goes on with them, and their place in history if not.
  const begun = old.steps.slice(open.cursor, open.cursor + open.batch.length);
  const goesOn = begun.every(
    ({ action, subject }, index) => action === steps[index]?.action && subject === steps[index]?.subject,
  );
  const dropped = goesOn
    ? []
    : begun.map((step, index) => closed(reportStep(clock, step, open.batch[index])));
  if (dropped.length > 0) await runtime.store.operations.reportSteps(open.id, open.stepsReported, dropped);
  const batch = goesOn ? open.batch.map(({ since }) => ({ since, downtime: clock.secondsSince(since) })) : [];
  await lease.apply(
    // The invocation that sent the upgrade may have died before it could say so.
    open.intent && open.phase === 'upgrade' && { type: 'upgradeBegun' },
    { type: 'replanned', plan, steps, batch, reported: dropped.length },
  );
  return 0;
}

async function remainingSteps(
  run: Run,
  session: DriverSession,
  observed: Observed | undefined,
): Promise<Step[]> {
  const { id, type, phase, rollingBack } = run.lease.record.open;
  if (rollingBack) {
    const plan = await rollbackSteps(session, observed);
    if ('impossible' in plan) throw new SlipwayError('refused', plan.impossible);
    return plan.steps;
  }
  if (phase === 'teardown') {
    const removal = await session.call(() => removalSteps(session, observed));
    return [
      ...inPhase('teardown', removal),
      ...(OPERATION_TYPES[type].creates ? await creationSteps(run) : []),
    ];
  }
  if (!observed && phase !== 'provision')
    throw new SlipwayError('vendor', `${session.kind.title} no longer has the cluster.`);
  const { request } = await requestOf(run.runtime, id);
  if (observed && request.verb !== 'apply') return session.call(() => taskSteps(session, observed, request));
  return session.call(() => planSteps(session, observed).steps);
}

async function creationSteps(run: Run): Promise<Step[]> {
  const { desired } = await manifestsOf(run);
  const session = await openSession(run.runtime, asNew(run.lease.record), desired, { previous: undefined });
  return session.call(() => planSteps(session, undefined).steps);
}
