/** Requests on a rollout: preview, start, cancel and resume. */
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { spellAuthor } from '../../model/attribution.ts';
import { isoTime } from '../../model/clock.ts';
import { digestOf } from '../../model/digest.ts';
import { shorten, SlipwayError } from '../../model/errors.ts';
import { mapStrings } from '../../model/json.ts';
import { assertWithinLimits, LIMITS } from '../../model/limits.ts';
import {
  rolloutRequestSchema,
  strategySchema,
  type Rollout,
  type RolloutRequest,
  type Strategy,
} from '../../model/rollout.ts';
import { parse } from '../../model/validation.ts';
import { ownerOfRollout, type RolloutPlan, type RolloutRecord } from '../../store/rollouts.ts';
import { refused } from '../errors.ts';
import { executionName, startOrLeaveToTick } from '../executions/executions.ts';
import type { Caller } from '../operations/submit.ts';
import type { Runtime } from '../runtime.ts';
import { checkPaths } from './paths.ts';
import { planRollout } from './planning.ts';
import { ended, executionOf, failedAmong, inNewExecution, planOf, requireRollout } from './record.ts';
import { requestRollbacks } from './rollbacks.ts';
import { withdrawWaiting } from './supervision.ts';
import { refreshed } from './targets.ts';

/** A thousand clusters' changes have to fit one response. */
const CHANGES_SHOWN = 10;
const KEYS_KEPT = 50;

export async function previewRollout(runtime: Runtime, document: unknown, caller: Caller): Promise<Rollout> {
  const request = parseRequest(document);
  const { waves, ...planned } = await planRollout(runtime, request);
  const paths = await checkPaths(
    runtime,
    waves.flat().map(({ desired }) => desired),
    request,
  );
  return {
    ...planned,
    id: '',
    status: 'preview',
    strategy: strategyOf(request, waves),
    order: request.order,
    wave: 0,
    total: waves.flat().length,
    succeeded: 0,
    failed: 0,
    requestedBy: caller.requestedBy,
    createdAt: isoTime(runtime.clock.now()),
    waves: waves.map((wave) =>
      wave.map(({ cluster, stage, changes }) => ({
        cluster,
        stage,
        status: 'pending',
        message:
          changes.length > CHANGES_SHOWN
            ? `${changes.length - CHANGES_SHOWN} more changes are not shown.`
            : undefined,
        ...paths.get(cluster),
        changes: mapStrings(changes.slice(0, CHANGES_SHOWN), (text) => shorten(text, 120)),
      })),
    ),
  };
}

/** Clients rely on `canary` being a count. The first wave has the names. */
function strategyOf(request: RolloutRequest, [first]: unknown[][]): Strategy {
  const { canary } = request;
  const count = typeof canary === 'number' ? canary : (first ?? canary).length;
  return strategySchema.strip().parse({ ...request, canary: count });
}

export interface RolloutSubmission extends Caller {
  readonly document: unknown;
  /** The digest of the preview that the caller agreed to. */
  readonly digest?: string;
  /** An execution that is already running, and will run the rollout itself. */
  readonly execution?: string;
}

export async function submitRollout(runtime: Runtime, submission: RolloutSubmission): Promise<RolloutRecord> {
  const { rollouts, documents } = runtime.store;
  const request = parseRequest(submission.document);
  const id = `ro-${digestOf([request, (runtime.scope?.id ?? '') + (submission.idempotencyKey ?? randomUUID())]).slice(0, 20)}`;
  const earlier = await rollouts.get(id);
  if (earlier) return earlier;

  const { description, waves, unchanged, digest } = await planRollout(runtime, request);
  if (submission.digest !== undefined && submission.digest !== digest) {
    throw new SlipwayError(
      'stale-plan',
      runtime.scope
        ? 'The fleet has changed since the preview, or the preview had clusters that you may not change. Nothing was started. Preview again, with only your own.'
        : 'The fleet has changed since the preview. Nothing was started. Preview again.',
    );
  }
  const limit = pLimit(16);
  const stored = waves.map((wave) =>
    limit.map(wave, async ({ cluster, stage, base, desired }) => ({
      cluster,
      stage,
      base: request.manifests && base,
      manifest: request.manifests && (await documents.put(ownerOfRollout(id), desired)),
    })),
  );
  const plan: RolloutPlan = {
    set: request.set,
    version: request.version,
    waves: await Promise.all(stored),
    unchanged,
    digest,
  };
  const record = await rollouts.save({
    id,
    revision: 0,
    epoch: 1,
    execution: submission.execution ?? executionName(id, 1),
    resumes: 0,
    attempt: 0,
    status: 'running',
    description,
    strategy: strategyOf(request, waves),
    order: request.order,
    now: request.now,
    waive: request.waive,
    total: waves.flat().length,
    plan: await documents.put(ownerOfRollout(id), plan),
    wave: 0,
    targets: [],
    requestedBy: submission.requestedBy,
    onBehalfOf: submission.onBehalfOf,
    message: submission.message,
    scope: runtime.scope,
    createdAt: runtime.clock.now(),
  });
  if (record && submission.execution === undefined) await startOrLeaveToTick(runtime, executionOf(record));
  return record ?? requireRollout(runtime, id);
}

/** Running operations are left to finish. Each can be cancelled separately. */
export async function cancelRollout(runtime: Runtime, id: string, caller: Caller): Promise<RolloutRecord> {
  for (;;) {
    const record = await requireRollout(runtime, id);
    if (record.status === 'cancelled' || hasHandled(record, caller)) return record;
    if (record.status === 'succeeded') throw refused(`Rollout ${id} is not running: it succeeded.`);
    const saved = await runtime.store.rollouts.save(
      ended(handling(record, caller), 'cancelled', runtime.clock.now(), spellAct('Cancelled', caller)),
    );
    if (!saved) continue;
    await withdrawWaiting(runtime, saved);
    return saved;
  }
}

export async function resumeRollout(
  runtime: Runtime,
  id: string,
  skipsFailed: boolean,
  caller: Caller,
): Promise<RolloutRecord> {
  for (;;) {
    const stored = await requireRollout(runtime, id);
    if (stored.status === 'running' || hasHandled(stored, caller)) return stored;
    if (stored.owedRollbacks?.length) {
      await requestRollbacks(runtime, stored);
      continue;
    }
    await withdrawWaiting(runtime, stored);
    const record = await refreshed(runtime, stored);
    const failed = new Set(failedAmong(record.targets));
    if (record.status === 'succeeded' && (skipsFailed || failed.size === 0))
      throw refused(`Rollout ${id} has nothing left to do.`);
    const { waves } = await planOf(runtime, record);
    const firstFailed = skipsFailed
      ? -1
      : waves.findIndex((wave) => wave.some(({ cluster }) => failed.has(cluster)));
    const saved = await runtime.store.rollouts.save(
      inNewExecution({
        ...handling(record, caller),
        status: 'running',
        error: undefined,
        finishedAt: undefined,
        resumes: 0,
        resumeAt: undefined,
        scope: runtime.scope ?? record.scope,
        resumedBy: [
          ...new Set([
            ...(record.resumedBy ?? []),
            caller.requestedBy,
            caller.onBehalfOf ?? caller.requestedBy,
          ]),
        ],
        resumption: spellAct('Resumed', caller),
        attempt: record.attempt + 1,
        wave: firstFailed < 0 ? record.wave : firstFailed,
        targets: record.targets.map(([cluster, target]) => [
          cluster,
          failed.has(cluster) ? { ...target, status: skipsFailed ? 'skipped' : 'pending' } : target,
        ]),
      }),
    );
    if (!saved) continue;
    await startOrLeaveToTick(runtime, executionOf(saved));
    return saved;
  }
}

function spellAct(verb: string, { requestedBy, onBehalfOf, message }: Caller): string {
  return `${verb} by ${spellAuthor(requestedBy, onBehalfOf)}${message === undefined ? '.' : `: ${message}`}`;
}

/** A repeated resume must not resume a rollout that has halted again, nor a repeated cancel undo a resume. */
function hasHandled({ handled = [] }: RolloutRecord, { idempotencyKey }: Caller): boolean {
  return idempotencyKey !== undefined && handled.includes(digestOf(idempotencyKey));
}

function handling(record: RolloutRecord, { idempotencyKey }: Caller): RolloutRecord {
  if (idempotencyKey === undefined) return record;
  return { ...record, handled: [...(record.handled ?? []), digestOf(idempotencyKey)].slice(-KEYS_KEPT) };
}

export function parseRequest(document: unknown): RolloutRequest {
  assertWithinLimits(document, 'The rollout', LIMITS.manifestFileBytes);
  const request = parse(rolloutRequestSchema, document, 'The rollout');
  assertWithinLimits(request.set, 'The change', LIMITS.manifestBytes);
  return request;
}
