import { SlipwayError, TransientError } from '../../model/errors.ts';
import type { Step } from '../../model/plan.ts';
import type { Failure, StoredPlan } from '../../store/records.ts';
import { DriverSession, type Observed } from '../drivers/session.ts';
import { errandSteps, inPhase, planSteps, removalSteps } from '../planning/plan.ts';
import { confirmAbsence, manifestsOf } from './session.ts';
import { beginUpgrade, enterNextPhase, halt, trackOf, type Run } from './run.ts';
import { closed, reportStep, requestOf } from '../queries/views.ts';
import { rollbackSteps } from './rollback.ts';

/** Slipway was redeployed mid-operation, and the new driver may not know the stored steps. */
export async function replanForNewDriver(run: Run, session: DriverSession, old: StoredPlan): Promise<number> {
  const { runtime, lease } = run;
  const { clock } = runtime;
  const { name, open } = lease.record;
  // A look that does not yet show the last send would plan it a second time.
  if (clock.now() < (open.quietAt ?? 0)) return clock.secondsUntil(open.quietAt ?? 0);

  const observed = await session.observeOwn();
  const unconfirmed = await confirmAbsence(run, session, observed);
  if (unconfirmed !== undefined) return unconfirmed;
  const stop = async (failure: Failure): Promise<number> => {
    await lease.update((record) => halt(record, failure, clock.now()));
    return 0;
  };

  let planned: Step[];
  try {
    planned = session.concealSteps(await remainingSteps(run, session, observed));
  } catch (error) {
    if (!(error instanceof SlipwayError) || error instanceof TransientError) throw error;
    return stop({ cause: 'error', message: error.message, code: error.code });
  }
  const ahead = trackOf(open).slice(trackOf(open).indexOf(open.phase));
  const steps = planned.filter(({ phase }) => ahead.includes(phase));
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
    : begun.map((step, index) => closed(reportStep(runtime, step, open.batch[index])));
  if (dropped.length > 0) await runtime.store.operations.reportSteps(open.id, open.stepsReported, dropped);
  await lease.update((record) => {
    record.open.stepsReported += dropped.length;
    // The invocation that sent the upgrade may have died before it could say so.
    if (open.intent && open.phase === 'upgrade') beginUpgrade(record);
    Object.assign(record.open, {
      plan,
      cursor: 0,
      batch: goesOn ? open.batch.map(({ since }) => ({ since, downtime: clock.secondsSince(since) })) : [],
      intent: undefined,
      missingSince: undefined,
    });
    if (steps[0]?.phase !== open.phase) enterNextPhase(record, steps, clock.now());
  });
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
    return [...inPhase('teardown', removal), ...(type === 'replace' ? await creationSteps(run) : [])];
  }
  if (!observed && phase !== 'provision')
    throw new SlipwayError('vendor', `${session.kind.title} no longer has the cluster.`);
  const { request } = await requestOf(run.runtime, id);
  if (observed && request.verb !== 'apply')
    return session.call(() => errandSteps(session, observed, request));
  return session.call(() => planSteps(session, observed).steps);
}

async function creationSteps(run: Run): Promise<Step[]> {
  const { desired } = await manifestsOf(run);
  const subject = { manifest: desired, previous: undefined, record: { marker: run.lease.record.marker } };
  const session = await DriverSession.open(run.runtime, { ...subject, power: 'running' });
  return session.call(() => planSteps(session, undefined).steps);
}
