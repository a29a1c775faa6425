/** What a gate does with a poll that was good: it runs the checks, earns soak time, and in the end lets go. */
import { formatSeconds } from '../../model/fields.ts';
import type { DriverSession } from '../drivers/session.ts';
import { readPlan } from '../stored.ts';
import { describeLatest } from '../upgrade-checks/tally.ts';
import type { Event } from '../workflow/events.ts';
import { failureOf, runRound, type Round } from './checks.ts';
import { isBaking, type Terms } from './gate-terms.ts';
import { hasVault, isRemoving, type Run } from './session.ts';

const SOAK_POLL_SECONDS = 30;
/** The most that two healthy polls in a row earn. Nobody watched the rest of a longer gap. */
const LONGEST_EARNED_SECONDS = 2 * SOAK_POLL_SECONDS;

/** What a poll leads to, and how long to wait if the gate stays open. */
export interface Outcome {
  /** The runs of checks that came with it. */
  readonly checked?: Event;
  readonly event: Event;
  readonly seconds: number;
}

/** The soak, if this poll counts. */
interface Soak {
  readonly earned: number;
  readonly healthyAt: number;
}

export async function afterGoodPoll(run: Run, session: DriverSession, terms: Terms): Promise<Outcome> {
  const { clock } = run.runtime;
  const { open } = run.lease.record;
  const { rollingBack, soak: before } = open;
  const now = clock.now();
  const gap = Math.min(clock.secondsSince(before?.healthyAt ?? now), LONGEST_EARNED_SECONDS);
  const soak = { earned: (before?.earned ?? 0) + gap, healthyAt: now };
  const stage = rollingBack ? 'rollback' : isBaking(open) ? 'bake' : 'soak';
  const round = await runRound(run, session, terms.checks, { stage, isDecisive: soak.earned >= terms.soak });
  const outcome = await (rollingBack ? afterRollback : afterUpgrade)(run, terms, round, soak);
  return {
    checked: round.event,
    event: outcome.event,
    seconds: Math.min(outcome.seconds, round.secondsToNext),
  };
}

/** A check that does not pass stops the soak's clock. It need not restart it, as failures add up. */
async function afterUpgrade(run: Run, terms: Terms, round: Round, soak: Soak): Promise<Outcome> {
  const { phaseSince, soak: before } = run.lease.record.open;
  if (round.failed.length === 0 && round.notPassing.length === 0)
    return soak.earned >= terms.soak ? passed(run) : soaking(terms, soak);

  if (round.failed.length === 0 && run.runtime.clock.secondsSince(phaseSince) < terms.deadline)
    return waiting(terms, { earned: before?.earned ?? 0 }, describeLatest(round.notPassing));
  await round.keepDetails();
  return { event: { type: 'failed', failure: failureOf(round, terms.deadline) }, seconds: 0 };
}

/** There is nothing further to go back to, so the checks cannot fail a rollback. They are reported beside it. */
async function afterRollback(run: Run, terms: Terms, round: Round, soak: Soak): Promise<Outcome> {
  const { notPassing, waived } = round;
  if (soak.earned < terms.soak) return soaking(terms, soak);
  if (notPassing.length > 0 && soak.earned < terms.soak + terms.recovery)
    return waiting(terms, soak, `The version is back. Waiting for the checks. ${describeLatest(notPassing)}`);
  if (notPassing.length + waived.length === 0) return passed(run);
  await round.keepDetails();
  return passed(run, {
    problem: describeLatest([...notPassing, ...waived]),
    isWaived: notPassing.length === 0,
  });
}

async function passed(run: Run, application?: Event<'gatePassed'>['application']): Promise<Outcome> {
  if (isBaking(run.lease.record.open))
    return { event: { type: 'checkpointSet', checkpoint: undefined }, seconds: 0 };
  const { steps } = await readPlan(run.runtime, run.lease.record);
  const deletesVault = isRemoving(run) && (await hasVault(run));
  return { event: { type: 'gatePassed', steps, deletesVault, application }, seconds: 0 };
}

function soaking(terms: Terms, soak: Soak): Outcome {
  const progress = `Healthy for ${formatSeconds(soak.earned)}; it has to stay so for ${formatSeconds(terms.soak)}.`;
  return {
    ...waiting(terms, soak, progress),
    seconds: Math.min(terms.soak - soak.earned, SOAK_POLL_SECONDS),
  };
}

function waiting(terms: Terms, soak: Pick<Soak, 'earned'>, text: string): Outcome {
  const progress = { progress: text, soak, soakSeconds: terms.soak, unhealthySince: undefined };
  return { event: { type: 'stillWaiting', progress }, seconds: SOAK_POLL_SECONDS };
}
