import { SlipwayError } from '../../model/errors.ts';
import type { Step } from '../../model/plan.ts';
import type { Failure } from '../../store/open-operation.ts';
import type { StoredPlan } from '../../store/records.ts';
import { asNew, openSession, type DriverSession, type Poll } from '../drivers/session.ts';
import { orRefusal, refused } from '../errors.ts';
import { closeSteps } from '../operations/report.ts';
import { addedDestruction, inPhase, planSteps, removalSteps, taskSteps } from '../planning/plan.ts';
import { requestOf } from '../stored.ts';
import { OPERATION_TYPES } from '../workflow/operation-types.ts';
import { isBefore, PHASES, trackOf } from '../workflow/phases.ts';
import { rollbackSteps } from './rollback.ts';
import { manifestsOf, pollCluster, type Run } from './session.ts';

/** Slipway was redeployed mid-operation, and the new driver may not know the stored steps. */
export async function replanForNewDriver(run: Run, session: DriverSession, old: StoredPlan): Promise<number> {
  const { runtime, lease } = run;
  const { clock } = runtime;
  const { name, open } = lease.record;
  // A poll that does not yet show the last send would plan it a second time.
  if (clock.now() < (open.quietAt ?? 0)) return clock.secondsUntil(open.quietAt ?? 0);

  const poll = await pollCluster(run, session);
  if (typeof poll === 'number') return poll;
  const stop = async (failure: Failure): Promise<number> => {
    await lease.apply({ type: 'failed', failure });
    return 0;
  };

  const found = await orRefusal(remainingSteps(run, poll));
  if (found instanceof SlipwayError)
    return stop({ cause: 'error', message: found.message, code: found.code });
  const planned = keepBeforeGate(old.steps, session.concealSteps(found));
  const isAhead = ({ phase }: Step): boolean =>
    open.machine in PHASES[phase].states &&
    PHASES[phase].track === trackOf(open.phase) &&
    !isBefore(phase, open.phase);
  const steps = planned.filter(isAhead);
  const unapproved = addedDestruction(old.steps, planned);
  if (unapproved) {
    const message = `Slipway was upgraded meanwhile, and its new plan adds a destructive step: "${unapproved.title}".`;
    return stop({ cause: 'unsafe', message });
  }

  const driverVersion = session.driver.version;
  const plan = await runtime.store.documents.put(name, { ...old, driverVersion, steps });
  // Steps that were under way keep their start if the new plan goes on with them, and their place in history if not.
  const begun = old.steps.slice(open.cursor, open.cursor + open.batch.length);
  const goesOn = begun.every(
    ({ action, subject }, index) => action === steps[index]?.action && subject === steps[index]?.subject,
  );
  const reported = await closeSteps(runtime, open, goesOn ? [] : begun);
  const batch = goesOn ? open.batch.map(({ since }) => ({ since, downtime: clock.secondsSince(since) })) : [];
  await lease.apply(
    // The invocation that sent the upgrade may have died before it could say so.
    open.intent && open.phase === 'upgrade' && { type: 'upgradeBegun' },
    { type: 'replanned', plan, steps, batch, reported },
  );
  return 0;
}

/** Once the version is set, a driver may take the rest of the upgrade for an ordinary edit, which would skip the gate. */
function keepBeforeGate(old: readonly Step[], planned: readonly Step[]): Step[] {
  const has = (steps: readonly Step[], phase: Step['phase'], { action, subject }: Step): boolean =>
    steps.some((step) => step.phase === phase && step.action === action && step.subject === subject);
  const edits = planned.filter(({ phase }) => phase === 'configure');
  const slipped = edits.filter(
    (step) => has(old, 'upgrade', step) && !has(old, 'configure', step) && !has(planned, 'upgrade', step),
  );
  return [
    ...planned.filter(({ phase }) => phase !== 'configure'),
    ...inPhase('upgrade', slipped),
    ...edits.filter((step) => !slipped.includes(step)),
  ];
}

async function remainingSteps(run: Run, poll: Poll): Promise<Step[]> {
  const { session, observed } = poll;
  const { id, type, phase, rollingBack } = run.lease.record.open;
  if (rollingBack) {
    const plan = await rollbackSteps(poll);
    if ('impossible' in plan) throw refused(plan.impossible);
    return plan.steps;
  }
  if (phase === 'teardown') {
    const removal = await session.call(() => removalSteps(poll));
    const creation = OPERATION_TYPES[type].creates ? await creationSteps(run) : [];
    return [...inPhase('teardown', removal), ...creation];
  }
  if (!observed && phase !== 'provision')
    throw new SlipwayError('vendor', `${session.kind.title} no longer has the cluster.`);
  const { request } = await requestOf(run.runtime, id);
  if (observed && request.verb !== 'apply') return session.call(() => taskSteps(poll, request));
  return session.call(() => planSteps(poll).steps);
}

async function creationSteps(run: Run): Promise<Step[]> {
  const { desired } = await manifestsOf(run);
  const session = await openSession(run.runtime, asNew(run.lease.record), desired, { previous: undefined });
  return session.call(() => planSteps({ session, observed: undefined }).steps);
}
