/** Gates make outcomes true: nothing is called done until a poll shows the cluster healthy and in its desired state. */
import { done, failed, pending, type DriverPlan, type Progress } from '../../model/driver.ts';
import { SlipwayError } from '../../model/errors.ts';
import { formatSeconds } from '../../model/fields.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { Failure, PhaseProgress } from '../../store/open-operation.ts';
import type { Poll, Present } from '../drivers/session.ts';
import { orRefusal } from '../errors.ts';
import {
  CONFIRM_SECONDS,
  secondsLeft,
  secondsToNextPoll,
  SETTLE_SECONDS,
  UNHEALTHY_SECONDS,
} from '../polling.ts';
import { mayHaveRotatedSince } from '../secrets/rotation.ts';
import type { Event } from '../workflow/events.ts';
import type { Criterion } from '../workflow/operation-types.ts';
import { criterionOf, termsOf } from './gate-terms.ts';
import { keepCutMessages } from './logs.ts';
import { eventOfPoll, isRemoving, pollCluster, sessionOf, type Run } from './session.ts';
import { afterGoodPoll, type Outcome } from './soak.ts';

/** The work of the gate phases, of a bake, and of a teardown that has run its steps. */
export async function gate(run: Run): Promise<number | undefined> {
  const { lease } = run;
  const { open } = lease.record;
  // An upgrade may have no step in the upgrade phase.
  await lease.apply(open.phase === 'gate' && { type: 'upgradeBegun' });
  const [session, terms] = await Promise.all([sessionOf(run), termsOf(run)]);
  const { deadline } = terms;
  const poll = await pollCluster(run, session);
  if (typeof poll === 'number') return poll;

  const test = await testOf(run, session.manifest);
  const found = await orRefusal(session.call(() => test(poll)));
  // A fault in the driver says nothing about the cluster.
  if (found instanceof SlipwayError && found.code === 'internal') throw found;
  // A driver that refuses to plan for what it sees has seen something wrong.
  const verdict = found instanceof SlipwayError ? failed(found.message) : found;
  const polled = await eventOfPoll(run, poll);
  let outcome: Outcome;
  if (verdict.status === 'done') outcome = await afterGoodPoll(run, session, terms);
  else if (verdict.status === 'failed')
    outcome = afterBadPoll(run, session.message(verdict.reason), deadline, true);
  else if (verdict.isBusy) outcome = afterBusyPoll(run, session.message(verdict.progress), deadline);
  else outcome = afterBadPoll(run, session.message(verdict.progress), deadline, false);
  if (outcome.event.type === 'failed' && !outcome.checked) await keepCutMessages(run, session);
  await lease.apply(polled, outcome.checked, outcome.event);
  return outcome.seconds;
}

/** The event for a poll that was not good, and not the last. Just after the last step, a poll may still lag. */
export function stillWaiting({ runtime, lease }: Run, progress: Partial<PhaseProgress>): Event {
  const { phase, phaseSince } = lease.record.open;
  const mayLag = phase === 'verify' && runtime.clock.secondsSince(phaseSince) < SETTLE_SECONDS;
  return { type: 'stillWaiting', progress, mayLag };
}

/** A secret that was rotated under an upgrade says nothing against it. What still holds the old value is drift. */
async function testOf({ runtime, lease }: Run, manifest: Manifest): Promise<Test> {
  const { open } = lease.record;
  const criterion = criterionOf(open);
  const wasRotated =
    criterion === 'version' && (await mayHaveRotatedSince(runtime, manifest, open.createdAt));
  return wasRotated ? healthyAnd((poll) => upgradesLeft(poll, { exceptSecrets: true })) : CRITERIA[criterion];
}

/** The soak starts again, and the gate fails once the problem is confirmed. */
function afterBadPoll(run: Run, problem: string, deadline: number, hasFailed: boolean): Outcome {
  const { clock } = run.runtime;
  const { phaseSince, unhealthySince = clock.now() } = run.lease.record.open;
  const elapsed = clock.secondsSince(phaseSince);
  const toDeadline = hasFailed ? Math.min(0, deadline - elapsed) : deadline - elapsed;
  const left = secondsLeft(toDeadline, clock.secondsSince(unhealthySince), UNHEALTHY_SECONDS);
  if (left > 0) {
    const seconds = Math.min(left, hasFailed ? CONFIRM_SECONDS : secondsToNextPoll(elapsed, undefined));
    return { event: stillWaiting(run, { progress: problem, soak: undefined, unhealthySince }), seconds };
  }
  const missed = isRemoving(run) ? 'was not gone' : 'did not become healthy';
  const late = `The cluster ${missed} within ${formatSeconds(deadline)}. Last seen: ${problem}`;
  return fail('error', hasFailed ? `The cluster is not healthy. ${problem}` : late);
}

/** The vendor is at work, which is no verdict. It earns no soak time, costs none, and is no reason to roll back. */
function afterBusyPoll(run: Run, progress: string, deadline: number): Outcome {
  const { phaseSince, soak } = run.lease.record.open;
  const elapsed = run.runtime.clock.secondsSince(phaseSince);
  const left = deadline + SETTLE_SECONDS - elapsed;
  const late = `The cluster was not seen healthy within ${formatSeconds(deadline)}. Last seen: ${progress}`;
  if (left <= 0) return fail('unknown', late);
  const event = stillWaiting(run, {
    progress,
    unhealthySince: undefined,
    soak: soak && { earned: soak.earned },
  });
  return { event, seconds: Math.min(left, secondsToNextPoll(elapsed, undefined)) };
}

function fail(cause: Failure['cause'], message: string): Outcome {
  return { event: { type: 'failed', failure: { cause, code: 'vendor', message } }, seconds: 0 };
}

/** What a gate has to see of a poll. No observation means a confirmed absence. */
type Test = (poll: Poll) => Progress;

export const CRITERIA: Readonly<Record<Criterion, Test>> = {
  gone: ({ session, observed }) =>
    observed ? pending(`${session.kind.title} still shows the cluster.`) : done,
  exists: ({ session, observed }) => (observed ? done : failed(`${session.kind.title} no longer has it.`)),
  health: healthyAnd(() => []),
  power: healthyAnd(({ session: { driver, context }, observed }) =>
    driver.plan.power?.({ ...context, observed }).map(({ title }) => title),
  ),
  version: healthyAnd((poll) => upgradesLeft(poll, { exceptSecrets: false })),
  spec: healthyAnd((poll) => planAgain(poll).steps.map(({ title }) => title)),
};

function upgradesLeft(poll: Present, { exceptSecrets }: { exceptSecrets: boolean }): string[] {
  return planAgain(poll)
    .changes.filter(({ effect }) => effect === 'upgrade')
    .filter(({ to }) => !exceptSecrets || poll.session.masking.secretsIn(to).length === 0)
    .map(({ path }) => `change ${path}`);
}

function planAgain({ session: { driver, context }, observed }: Present): DriverPlan {
  return driver.plan.apply({ ...context, previous: context.spec, observed });
}

function healthyAnd(leftToDo: (poll: Present) => string[] | undefined): Test {
  return ({ session, observed }) => {
    if (!observed) return failed(`${session.kind.title} no longer has it.`);
    const health = session.driver.health({ ...session.context, observed });
    if (health.status !== 'done') return health;
    const left = leftToDo({ session, observed }) ?? [];
    return left.length === 0
      ? done
      : pending(`It does not match its manifest yet. Left to do: ${left.join('; ')}.`);
  };
}
