/** Plans on request, with no lock and no change. The API asks, and a step answers. */
import { randomBytes } from 'node:crypto';
import { SlipwayError, TransientError } from '../model/errors.ts';
import type { Flags } from '../model/facilities.ts';
import type { Manifest } from '../model/manifest.ts';
import { planSchema, type Plan, type Preview } from '../model/plan.ts';
import { blankRecord, type ClusterRecord, type Request } from '../store/records.ts';
import { assertUnlocked } from './admission.ts';
import { planImport } from './adoption.ts';
import { assertConnectionServes } from './connections.ts';
import { assertAdmissible } from './guards.ts';
import { planApply } from './planning.ts';
import { STEP_TIMEOUT_SECONDS, type Runtime } from './runtime.ts';

export async function requestPreview(
  runtime: Runtime,
  manifest: Manifest,
  request: Request,
  flags?: Flags,
): Promise<Preview> {
  await assertConnectionServes(runtime, manifest);
  await plannableRecord(runtime, manifest, request);
  const preview: Preview = { id: `plan-${randomBytes(10).toString('hex')}`, status: 'pending' };
  await runtime.store.previews.put({
    createdAt: runtime.clock.now(),
    question: { manifest, request, flags },
    preview,
  });
  await runtime.startPreview(preview.id);
  return preview;
}

export async function getPreview(runtime: Runtime, id: string): Promise<Preview> {
  const stored = await runtime.store.previews.get(id);
  if (!stored) throw new SlipwayError('not-found', `There is no plan "${id}". Plans are kept for a day.`);
  const isOverdue = runtime.clock.now() - stored.createdAt > 2 * STEP_TIMEOUT_SECONDS * 1000;
  if (stored.preview.status !== 'pending' || !isOverdue) return stored.preview;
  return { id, status: 'failed', error: 'Planning was interrupted. Plan again.', errorCode: 'unavailable' };
}

export async function makePreview(runtime: Runtime, id: string): Promise<void> {
  const stored = await runtime.store.previews.get(id);
  if (!stored?.question) return;
  const { manifest, request, flags } = stored.question;
  const preview = await plan(runtime, manifest, request, flags).then(
    (found): Preview => ({ id, status: 'ready', plan: found }),
    (error: unknown) => failedPreview(runtime, id, error),
  );
  await runtime.store.previews.put({ createdAt: stored.createdAt, preview });
}

async function plan(runtime: Runtime, manifest: Manifest, request: Request, flags?: Flags): Promise<Plan> {
  const record = await plannableRecord(runtime, manifest, request);
  // A cluster that is yet to be created has no marker, and must match no resource.
  const subject = record.state === 'absent' ? { ...record, marker: randomBytes(10).toString('hex') } : record;
  const planned =
    request.verb === 'import'
      ? await planImport(runtime, subject, manifest, request.vendorId)
      : await planApply(runtime, subject, manifest, { ...request, verb: 'apply' }, flags);
  if (!planned.observed && record.vendorId !== undefined && record.state !== 'gone') {
    // If an operation has begun meanwhile, this write loses, and the operation finds out for itself.
    await runtime.store.clusters.save({ ...record, state: 'gone' });
  }
  return planSchema.parse(planned);
}

async function plannableRecord(
  runtime: Runtime,
  manifest: Manifest,
  request: Request,
): Promise<ClusterRecord> {
  const record = (await runtime.store.clusters.get(manifest.name)) ?? blankRecord(manifest.name);
  assertUnlocked(record);
  await assertAdmissible(runtime, record, request, manifest);
  return record;
}

function failedPreview({ log }: Runtime, id: string, error: unknown): Preview {
  if (error instanceof SlipwayError) {
    const retryAfterSeconds = error instanceof TransientError ? error.retryAfterSeconds : undefined;
    return { id, status: 'failed', error: error.message, errorCode: error.code, retryAfterSeconds };
  }
  log.error('Planning failed', { plan: id, stack: error instanceof Error ? error.stack : String(error) });
  return {
    id,
    status: 'failed',
    error: `Planning failed inside Slipway. Its log has more under ${id}.`,
    errorCode: 'internal',
  };
}
