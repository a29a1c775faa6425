import type { Step } from '../../model/plan.ts';
import type { StoredPlan } from '../../store/records.ts';
import { DriverSession } from '../driver-session.ts';
import { errandSteps, inPhase, planSteps } from '../planning.ts';
import { enterNextPhase, halt, manifestsOf, trackOf, type Run } from '../run.ts';
import { requestOf } from '../views.ts';
import { rollbackSteps } from './rollback.ts';

/** Slipway was redeployed mid-operation, and the new driver may not know the stored steps. */
export async function replanForNewDriver(run: Run, session: DriverSession, old: StoredPlan): Promise<number> {
  const { runtime, lease } = run;
  const { clock } = runtime;
  const { name, open } = lease.record;
  // A look that does not yet show the last send would plan it a second time.
  if (clock.now() < (open.quietAt ?? 0)) return clock.secondsUntil(open.quietAt ?? 0);

  const ahead = trackOf(open).slice(trackOf(open).indexOf(open.phase));
  const planned = session.concealSteps(await remainingSteps(run, session));
  const steps = planned.filter(({ phase }) => ahead.includes(phase));
  const approved = new Set(old.steps.filter(({ destructive }) => destructive).map(({ subject }) => subject));
  const unapproved = planned.find(({ destructive, subject }) => destructive && !approved.has(subject));
  if (unapproved) {
    const message = `Slipway was upgraded meanwhile, and its new plan adds a destructive step: "${unapproved.title}".`;
    await lease.update((record) => halt(record, { cause: 'unsafe', message }, clock.now()));
    return 0;
  }

  const plan = await runtime.store.documents.put(name, {
    ...old,
    driverVersion: session.driver.version,
    steps,
  });
  await lease.update((record) => {
    Object.assign(record.open, { plan, cursor: 0, batch: [], intent: undefined });
    if (steps[0]?.phase !== open.phase) enterNextPhase(record, steps, clock.now());
  });
  return 0;
}

async function remainingSteps(run: Run, session: DriverSession): Promise<Step[]> {
  const { id, type, phase, rollingBack } = run.lease.record.open;
  if (rollingBack) return rollbackSteps(session);
  const { driver, context } = session;
  const observed = await session.observeOwn();
  if (phase === 'teardown') {
    const removal = observed ? await session.call(() => driver.planDelete({ ...context, observed })) : [];
    return [...inPhase('teardown', removal), ...(type === 'replace' ? await creationSteps(run) : [])];
  }
  const { request } = await requestOf(run.runtime, id);
  if (observed && request.verb !== 'apply')
    return session.call(() => errandSteps(session, observed, request));
  return session.call(() => planSteps(session, observed).steps);
}

async function creationSteps(run: Run): Promise<Step[]> {
  const { desired } = await manifestsOf(run);
  const subject = { manifest: desired, previous: undefined, marker: run.lease.record.marker, memory: {} };
  const session = await DriverSession.open(run.runtime, { ...subject, power: 'running' });
  return session.call(() => planSteps(session, undefined).steps);
}
