/** Where an upgrade stops to ask whether it may go on: before its first step, in a bake, and between batches of nodes. */
import type { Manifest } from '../../model/manifest.ts';
import type { Step } from '../../model/plan.ts';
import type { Checkpoint, Failure } from '../../store/open-operation.ts';
import type { DriverSession } from '../drivers/session.ts';
import { readinessRefusal, scanForUpgrade, summaryOf } from '../readiness/upgrade.ts';
import { readManifest, requestOf } from '../stored.ts';
import { checksFor, secondsToFail, type AppliedCheck } from '../upgrade-checks/applicable.ts';
import { describeFailures, describeLatest } from '../upgrade-checks/tally.ts';
import type { Event } from '../workflow/events.ts';
import { checksOf, failureOf, runRound, type Round } from './checks.ts';
import { healthDeadline } from './gate-terms.ts';
import { gate } from './gate.ts';
import { sessionOf, type Run } from './session.ts';

export function firstCheckpoint(
  session: DriverSession,
  stored: Manifest | undefined,
): Checkpoint | undefined {
  if (session.driver.kubernetes) return 'readiness';
  return checksFor(session.manifest, stored).length > 0 ? 'before' : undefined;
}

/** After the last batch, the gate runs the checks. */
export async function checkpointAfter(
  run: Run,
  batch: Step[],
  next: Step | undefined,
): Promise<Event | undefined> {
  const upgraded = next?.phase === 'upgrade' ? batch.filter(({ phase }) => phase === 'upgrade') : [];
  if (upgraded.some(({ baked }) => baked)) return { type: 'checkpointSet', checkpoint: 'bake' };
  return upgraded.some(({ gated }) => gated) && (await checksOf(run)).length > 0
    ? { type: 'checkpointSet', checkpoint: 'batch' }
    : undefined;
}

export async function passCheckpoint(run: Run, checkpoint: Checkpoint): Promise<number | undefined> {
  if (checkpoint === 'bake') return gate(run);
  const [session, checks] = await Promise.all([sessionOf(run), checksOf(run)]);
  if (checkpoint === 'readiness') return scan(run, session, checks);

  const { runtime, lease } = run;
  const round = await runRound(run, session, checks, { stage: checkpoint, isDecisive: true });
  const deadline = healthDeadline(session.manifest) + secondsToFail(checks);
  const isLate = runtime.clock.secondsSince(lease.record.open.phaseSince) >= deadline;
  if (round.failed.length === 0 && round.notPassing.length === 0) {
    await lease.apply(round.event, { type: 'checkpointSet', checkpoint: undefined });
    return 0;
  }
  if (round.failed.length === 0 && !isLate) {
    const progress = `Waiting for the checks to pass. ${describeLatest(round.notPassing)}`;
    await lease.apply(round.event, { type: 'stillWaiting', progress: { progress } });
    return round.secondsToNext;
  }
  await round.keepDetails();
  const failure = checkpoint === 'before' ? refusalOf(run, round) : failureOf(round, deadline);
  await lease.apply(round.event, { type: 'failed', failure });
  return 0;
}

/** The scan of the preview may be a week old by now. */
async function scan(run: Run, session: DriverSession, checks: AppliedCheck[]): Promise<number> {
  const { runtime, lease } = run;
  const { name, open } = lease.record;
  const { manifest = '{}' } = await requestOf(runtime, open.id);
  const final = open.hops ? await readManifest(runtime, name, manifest) : session.manifest;
  const readiness = await scanForUpgrade(runtime, session, final.spec);
  const message = readiness && readinessRefusal(readiness, open.flags);
  await lease.apply(
    readiness && {
      type: 'scanned',
      readiness: await runtime.store.documents.put(name, summaryOf(readiness)),
    },
    message === undefined
      ? { type: 'checkpointSet', checkpoint: checks.length > 0 ? 'before' : undefined }
      : { type: 'failed', failure: { cause: 'error', code: 'refused', message } },
  );
  return 0;
}

function refusalOf({ lease }: Run, { failed, notPassing }: Round): Failure {
  const { name, power, open } = lease.record;
  const others = notPassing.filter((standing) => !failed.includes(standing));
  // A retry inherits no waiver.
  const names = [...(open.flags?.waive ?? []), ...[...failed, ...others].map((standing) => standing.name)];
  const waivers = names.map((each) => `--waive ${each}`).join(' ');
  const sentences = [
    'The upgrade is refused, as its checks do not pass before it.',
    describeFailures(failed, 'did not pass'),
    describeLatest(others),
    power === 'stopped' && `The cluster is stopped; \`slipway start ${name}\` starts it.`,
    `To upgrade all the same, run \`slipway retry ${name} ${waivers}\`.`,
  ];
  return { cause: 'error', code: 'refused', message: sentences.filter(Boolean).join(' ') };
}
