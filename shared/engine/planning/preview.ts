/** Previews: plans that take no lock and change nothing. The API stores the request, and a step makes the plan. */
import { randomBytes } from 'node:crypto';
import type { Drift } from '../../model/drift.ts';
import { SlipwayError, TransientError } from '../../model/errors.ts';
import { withFallback } from '../../model/json.ts';
import type { Manifest } from '../../model/manifest.ts';
import { planSchema, type Plan, type Preview } from '../../model/plan.ts';
import type { Readiness } from '../../model/readiness.ts';
import type { Flags } from '../../model/services.ts';
import type { PreviewRecord } from '../../store/previews.ts';
import {
  isRunning,
  waitingChangeOf,
  type ClusterRecord,
  type Request,
  type WaitingRecord,
} from '../../store/records.ts';
import { checkCluster, saveFindings, withPoll } from '../checks/check.ts';
import { assertConnectionServes } from '../connections/checks.ts';
import { openSession } from '../drivers/session.ts';
import { orError } from '../errors.ts';
import { isSameChange } from '../operations/waiting-change.ts';
import { assertAdmissible, assertNotRunning } from '../policy/guards.ts';
import { stillHolds } from '../policy/reviewed.ts';
import { vouchForUploads } from '../policy/scope.ts';
import { readinessRefusal, scanForUpgrade, scanForVersion } from '../readiness/upgrade.ts';
import { STEP_TIMEOUT_SECONDS, type Runtime } from '../runtime.ts';
import { appliedManifest, noSuchCluster, recordOf } from '../stored.ts';
import { planApply } from './apply.ts';
import { planImport } from './import.ts';
import type { Planned } from './plan.ts';
import { besideWaiting, planOfWaiting } from './waiting.ts';

type Question = NonNullable<PreviewRecord['question']>;
type PlanQuestion = Extract<Question, { manifest: unknown }>;
type ScanQuestion = Extract<Question, { readinessOf: string }>;

export async function requestPreview(
  runtime: Runtime,
  manifest: Manifest,
  request: Request,
  flags?: Flags,
): Promise<Preview> {
  await assertConnectionServes(runtime, manifest);
  await admit(runtime, { manifest, request, flags });
  await vouchForUploads(runtime, manifest);
  return ask(runtime, { manifest, request, flags });
}

export async function requestDrift(runtime: Runtime, cluster: string): Promise<Preview> {
  await storedCluster(runtime, cluster);
  return ask(runtime, { driftOf: cluster });
}

/** It only reads, so it works while an operation holds the lock. */
export async function requestReadiness(
  runtime: Runtime,
  cluster: string,
  to: string,
  flags?: Flags,
): Promise<Preview> {
  await manifestOf(runtime, await recordOf(runtime, cluster));
  return ask(runtime, { readinessOf: cluster, to, flags });
}

async function ask(runtime: Runtime, question: Question): Promise<Preview> {
  const preview: Preview = { id: `plan-${randomBytes(10).toString('hex')}`, status: 'pending' };
  await runtime.store.previews.put({
    createdAt: runtime.clock.now(),
    question,
    preview,
    scope: runtime.scope?.id,
  });
  await runtime.startPreview(preview.id);
  return preview;
}

export async function getPreview(runtime: Runtime, id: string): Promise<Preview> {
  const stored = await runtime.store.previews.get(id);
  if (!stored || (runtime.scope && runtime.scope.id !== stored.scope))
    throw new SlipwayError('not-found', `There is no plan "${id}". Plans are kept for a day.`);
  const isOverdue = runtime.clock.now() - stored.createdAt > 2 * STEP_TIMEOUT_SECONDS * 1000;
  if (stored.preview.status !== 'pending' || !isOverdue) return stored.preview;
  return { id, status: 'failed', error: 'Planning was interrupted. Plan again.', errorCode: 'unavailable' };
}

export async function makePreview(runtime: Runtime, id: string): Promise<void> {
  const stored = await runtime.store.previews.get(id);
  if (!stored?.question) return;
  const preview = await answer(runtime, stored.question).then(
    (found): Preview => ({ id, status: 'ready', ...found }),
    (error: unknown): Preview => ({ id, status: 'failed', ...failureOf(runtime, id, error) }),
  );
  await runtime.store.previews.put({ ...stored, question: undefined, preview });
}

function answer(
  runtime: Runtime,
  question: Question,
): Promise<Pick<Preview, 'plan' | 'drift' | 'readiness'>> {
  if ('driftOf' in question) return drift(runtime, question.driftOf);
  return 'readinessOf' in question ? scan(runtime, question) : plan(runtime, question);
}

/** Throws if the cluster cannot be planned now. `same` is its waiting change, if that is what is asked for. */
async function admit(
  runtime: Runtime,
  question: PlanQuestion,
): Promise<{ record: ClusterRecord; same?: WaitingRecord }> {
  const record = await recordOf(runtime, question.manifest.name);
  const change = waitingChangeOf(record);
  if (change && (await isSameChange(runtime, change, question))) return { record, same: change };
  assertNotRunning(record);
  await assertAdmissible(runtime, record, question.request, question.manifest);
  return { record };
}

async function plan(runtime: Runtime, question: PlanQuestion): Promise<{ plan: Plan }> {
  const { manifest, flags } = question;
  const { record, same } = await admit(runtime, question);
  // The change that waits is shown even if the vendor cannot be asked whether its plan still holds.
  if (same && isRunning(record)) return { plan: await planOfWaiting(runtime, same, manifest, flags) };
  const planned = await orError(planAtVendor(runtime, record, question));
  if (planned instanceof SlipwayError) {
    if (!same) throw planned;
    const waiting = await planOfWaiting(runtime, same, manifest, flags);
    return {
      plan: {
        ...waiting,
        notes: [...waiting.notes, `It could not be planned again now: ${planned.message}`],
      },
    };
  }
  const change = waitingChangeOf(record);
  if (!change) return { plan: await scanned(runtime, planned, question) };

  const pinned = { ...manifest, spec: withFallback(manifest.spec, planned.desired.spec) };
  if (same || (await isSameChange(runtime, change, { ...question, manifest: pinned }))) {
    const isOutdated = !(await stillHolds(runtime, change, planned));
    if (!isOutdated || !flags?.supersede)
      return { plan: await planOfWaiting(runtime, change, manifest, flags, isOutdated) };
  }
  return { plan: await besideWaiting(runtime, change, await scanned(runtime, planned, question), flags) };
}

async function planAtVendor(
  runtime: Runtime,
  record: ClusterRecord,
  { manifest, request, flags }: PlanQuestion,
): Promise<Planned> {
  // A cluster that is not created yet has no marker. A random one matches nothing at the vendor.
  const subject = record.state === 'absent' ? { ...record, marker: randomBytes(10).toString('hex') } : record;
  if (request.verb === 'import') return planImport(runtime, subject, manifest, request.vendorId);

  const applied = await appliedManifest(runtime, record);
  const application = { runtime, record: subject, applied, manifest, flags };
  return planApply<never>({ ...application, request: { ...request, verb: 'apply' } }, async (poll) => {
    // Save the findings only if the poll used the cluster's own connection.
    if (applied?.connection === manifest.connection)
      await saveFindings(runtime, await withPoll(runtime, record, poll), applied);
    return undefined;
  });
}

/** The plan, with an upgrade's readiness. */
async function scanned(runtime: Runtime, planned: Planned, { manifest, flags }: PlanQuestion): Promise<Plan> {
  const session = planned.type === 'upgrade' ? planned.poll?.session : undefined;
  const readiness = session && (await scanForUpgrade(runtime, session, manifest.spec));
  const refusal = planned.refusal ?? (readiness && readinessRefusal(readiness, flags));
  return planSchema.parse({ ...planned, readiness, refusal });
}

async function scan(
  runtime: Runtime,
  { readinessOf, to, flags }: ScanQuestion,
): Promise<{ readiness: Readiness }> {
  const record = await recordOf(runtime, readinessOf);
  const session = await openSession(runtime, record, await manifestOf(runtime, record), { flags });
  return { readiness: await scanForVersion(runtime, session, to) };
}

async function drift(runtime: Runtime, cluster: string): Promise<{ drift: Drift }> {
  const { record, manifest } = await storedCluster(runtime, cluster);
  const checked = await checkCluster(runtime, record, manifest);
  // The `plan` grant allows a check but not a repair, so the repair is left to the next tick.
  const agenda = checked.needsRepair ? { ...record.agenda, driftAt: runtime.clock.now() } : record.agenda;
  await saveFindings(runtime, { ...checked.record, agenda }, manifest);
  return { drift: checked.drift };
}

async function storedCluster(
  runtime: Runtime,
  name: string,
): Promise<{ record: ClusterRecord; manifest: Manifest }> {
  const record = await recordOf(runtime, name);
  assertNotRunning(record);
  return { record, manifest: await manifestOf(runtime, record) };
}

async function manifestOf(runtime: Runtime, record: ClusterRecord): Promise<Manifest> {
  const manifest = await appliedManifest(runtime, record);
  if (!manifest) throw noSuchCluster(record.name);
  return manifest;
}

function failureOf({ log }: Runtime, id: string, error: unknown): Omit<Preview, 'id' | 'status'> {
  if (error instanceof SlipwayError) {
    const retryAfterSeconds = error instanceof TransientError ? error.retryAfterSeconds : undefined;
    const { existingId, existingVersion } = error.details;
    return { error: error.message, errorCode: error.code, retryAfterSeconds, existingId, existingVersion };
  }
  log.error('Planning failed', { plan: id, stack: error instanceof Error ? error.stack : String(error) });
  return { error: `Planning failed inside Slipway. Its log has more under ${id}.`, errorCode: 'internal' };
}
