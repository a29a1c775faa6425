/** The phases that make outcomes true: nothing is called done until a look shows it healthy and as wanted. */
import type { Clock } from '../../model/clock.ts';
import { upgradesOf } from '../drivers/upgrades.ts';
import { failed, type Progress } from '../../model/driver.ts';
import { SlipwayError, TransientError } from '../../model/errors.ts';
import { formatSeconds, secondsOf } from '../../model/fields.ts';
import { kindNamed, load } from '../../model/kind.ts';
import type { Phase } from '../../model/phases.ts';
import type { Step } from '../../model/plan.ts';
import type { Failure, LockedRecord, OpenOperation } from '../../store/records.ts';
import type { DriverSession, Observed } from '../drivers/session.ts';
import {
  CONFIRM_SECONDS,
  secondsLeft,
  secondsToNextLook,
  SETTLE_SECONDS,
  UNHEALTHY_SECONDS,
} from './polling.ts';
import { confirmAbsence, manifestsOf, noteObservation, openSession } from './session.ts';
import {
  beginUpgrade,
  cancellation,
  conclude,
  enterNextPhase,
  halt,
  hasVault,
  letGo,
  storeDesired,
  type Run,
} from './run.ts';
import { readPlan } from '../stored.ts';
import { rolledBack } from './endings.ts';
import { hasVersion, isGone, JUDGE_OF, matchesSpec, type Judge } from './judges.ts';

const HEALTH_DEADLINE_SECONDS = 15 * 60;
const SOAK_POLL_SECONDS = 30;
/** The most that two healthy polls in a row earn. Nobody watched the rest of a longer gap. */
const LONGEST_EARNED_SECONDS = 2 * SOAK_POLL_SECONDS;

export function isGate(phase: Phase): boolean {
  return phase === 'gate' || phase === 'verify' || phase === 'rollback-gate';
}

/** After the last step of any machine. A cancel comes too late for a cluster that is already as wanted. */
export async function verify(run: Run): Promise<number | undefined> {
  const { type } = run.lease.record.open;
  const judge = JUDGE_OF[type] ?? matchesSpec;
  const deletesVault = type === 'delete' && (await hasVault(run));
  return watch(run, judge, (record) => {
    if (type === 'delete') {
      record.open.changed = true;
      letGo(record, deletesVault);
    } else {
      storeDesired(record);
      // Stopping, starting or a task says nothing about the rest of the spec.
      if (judge === matchesSpec) record.state = 'ready';
      record.open.isInSync = judge === matchesSpec;
      if (record.open.finishesUpgrade) record.rejectedUpgrade = undefined;
    }
    conclude(record, { status: 'succeeded' }, run.runtime.clock.now());
  });
}

/** Between the two halves of a replace. */
export function confirmTeardown(run: Run, steps: Step[]): Promise<number | undefined> {
  return watch(run, isGone, (record) => enterNextPhase(record, steps, run.runtime.clock.now()));
}

/** Between an upgrade's steps and its commit. */
export async function gate(run: Run): Promise<number | undefined> {
  await run.lease.update(beginUpgrade);
  const { steps } = await readPlan(run.runtime, run.lease.record);
  return watch(run, hasVersion, (record) => {
    // Whoever cancelled during this poll was promised a rollback.
    if (!cancellation(record.open)) enterNextPhase(record, steps, run.runtime.clock.now());
  });
}

export function rollbackGate(run: Run): Promise<number | undefined> {
  return watch(run, hasVersion, (record) => {
    // An upgrade that was never committed leaves the stored manifest as it was.
    if (record.open.type === 'rollback') storeDesired(record);
    rolledBack(record, run.runtime.clock.now());
  });
}

/** From here on the upgrade stands, whatever becomes of the apply's other edits. */
export async function commit(run: Run): Promise<undefined> {
  const { runtime, lease } = run;
  const { desired, previous = desired } = await manifestsOf(run);
  const driver = await load(kindNamed(runtime.kinds, desired.kind).driver);
  const upgraded = { ...previous, spec: upgradesOf(driver).specAfter(previous.spec, desired.spec) };
  const manifest = await runtime.store.documents.put(lease.record.name, upgraded);
  const { steps } = await readPlan(runtime, lease.record);
  await lease.update((record) => {
    Object.assign(record, { manifest, rejectedUpgrade: undefined });
    record.open.changed = true;
    if (record.open.upgrade) record.open.upgrade.stage = 'committed';
    enterNextPhase(record, steps, runtime.clock.now());
  });
}

/** How long a gate may take: the time to become healthy, and the time to stay so. */
export async function gateSeconds(run: Run): Promise<{ soak: number; deadline: number }> {
  const { desired, previous } = await manifestsOf(run);
  const soaks = [desired, previous].map((manifest) => secondsOf(manifest?.lifecycle.upgrade.soak ?? '0s'));
  // The longer of the two, so that a manifest cannot shorten the soak of its own upgrade.
  const { phase, finishesUpgrade } = run.lease.record.open;
  const soak = phase === 'gate' || phase === 'rollback-gate' || finishesUpgrade ? Math.max(...soaks) : 0;
  const health = desired.lifecycle.deadlines?.health;
  return { soak, deadline: soak + (health === undefined ? HEALTH_DEADLINE_SECONDS : secondsOf(health)) };
}

async function watch(
  run: Run,
  judge: Judge,
  pass: (record: LockedRecord) => void,
): Promise<number | undefined> {
  const { runtime, lease } = run;
  const { clock } = runtime;
  const [session, { soak, deadline }] = await Promise.all([openSession(run), gateSeconds(run)]);
  const observed = await session.observeOwn();
  const unconfirmed = await confirmAbsence(run, session, observed);
  if (unconfirmed !== undefined) return unconfirmed;
  const verdict = await verdictOf(session, judge, observed);
  const note = await noteObservation(run, session, observed);
  if (verdict.status !== 'done') {
    const problem = session.message(verdict.status === 'failed' ? verdict.reason : verdict.progress);
    if (verdict.status === 'pending' && verdict.isBusy) return waitOutWork(run, note, problem, deadline);
    return waitOrHalt(run, note, { problem, hasFailed: verdict.status === 'failed', deadline });
  }

  const now = clock.now();
  const { earned: before = 0, healthyAt = now } = lease.record.open.soak ?? {};
  const earned = before + Math.min(clock.secondsSince(healthyAt), LONGEST_EARNED_SECONDS);
  await lease.update((record) => {
    note(record);
    if (earned >= soak) return pass(record);
    const cancelled = cancellation(record.open);
    if (cancelled) return halt(record, cancelled, now);
    const progress = `Healthy for ${formatSeconds(earned)}; it has to stay so for ${formatSeconds(soak)}.`;
    Object.assign(record.open, { progress, soak: { earned, healthyAt: now }, unhealthySince: undefined });
  });
  return Math.min(soak - earned, SOAK_POLL_SECONDS);
}

/** A driver that refuses to plan for what it sees has seen something wrong. */
function verdictOf(session: DriverSession, judge: Judge, observed: Observed | undefined): Promise<Progress> {
  return session
    .call(() => judge(session, observed))
    .catch((error: unknown) => {
      if (!(error instanceof SlipwayError) || error instanceof TransientError) throw error;
      return failed(error.message);
    });
}

/** A poll that was not good. The soak starts again, and the gate fails once that is confirmed. */
async function waitOrHalt(
  { runtime: { clock }, lease }: Run,
  note: (record: LockedRecord) => void,
  { problem, hasFailed, deadline }: { problem: string; hasFailed: boolean; deadline: number },
): Promise<number> {
  const { open } = lease.record;
  const now = clock.now();
  const unhealthySince = open.unhealthySince ?? now;
  const elapsed = clock.secondsSince(open.phaseSince);
  const toDeadline = hasFailed ? Math.min(0, deadline - elapsed) : deadline - elapsed;
  const left = secondsLeft(toDeadline, clock.secondsSince(unhealthySince), UNHEALTHY_SECONDS);
  const missed =
    open.type === 'delete' || open.phase === 'teardown' ? 'was not gone' : 'did not become healthy';
  const message = hasFailed
    ? `The cluster is not healthy. ${problem}`
    : `The cluster ${missed} within ${formatSeconds(deadline)}. Last seen: ${problem}`;

  await lease.update((record) => {
    note(record);
    const failure: Failure | undefined =
      left > 0 ? cancellationAtGate(record.open, clock) : { cause: 'error', code: 'vendor', message };
    if (failure) halt(record, failure, now);
    else Object.assign(record.open, { progress: problem, soak: undefined, unhealthySince });
  });
  return Math.min(left, hasFailed ? CONFIRM_SECONDS : secondsToNextLook(elapsed, undefined));
}

/** The vendor is at work, which is no verdict. It earns no soak time, costs none, and is no reason to roll back. */
async function waitOutWork(
  { runtime: { clock }, lease }: Run,
  note: (record: LockedRecord) => void,
  progress: string,
  deadline: number,
): Promise<number> {
  const elapsed = clock.secondsSince(lease.record.open.phaseSince);
  const left = deadline + SETTLE_SECONDS - elapsed;
  const message = `The cluster was not seen healthy within ${formatSeconds(deadline)}. Last seen: ${progress}`;
  await lease.update((record) => {
    const { open } = record;
    note(record);
    const failure: Failure | undefined =
      left > 0 ? cancellationAtGate(open, clock) : { cause: 'unknown', code: 'vendor', message };
    if (failure) return halt(record, failure, clock.now());
    Object.assign(open, {
      progress,
      unhealthySince: undefined,
      soak: open.soak && { earned: open.soak.earned },
    });
  });
  return Math.min(left, secondsToNextLook(elapsed, undefined));
}

/** Just after the last step a poll may still lag, and a cancel must not mark a sound cluster as failed for that. */
export function cancellationAtGate(open: OpenOperation, clock: Clock): Failure | undefined {
  const isSettling = open.phase === 'verify' && clock.secondsSince(open.phaseSince) < SETTLE_SECONDS;
  return isSettling ? undefined : cancellation(open);
}
