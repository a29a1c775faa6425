/** Planning a rollout of a thousand clusters may outlast the API's 29 seconds, so a step does it. */
import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { digestOf } from '../../model/digest.ts';
import { SlipwayError, TransientError } from '../../model/errors.ts';
import type { Rollout } from '../../model/rollout.ts';
import { scopeSchema } from '../../model/scope.ts';
import { orError } from '../errors.ts';
import type { Caller } from '../operations/submit.ts';
import { STEP_TIMEOUT_SECONDS, type Runtime } from '../runtime.ts';
import { parseRequest, previewRollout, submitRollout } from './requests.ts';
import { viewRollout } from './view.ts';

const jobSchema = z.object({
  id: z.string(),
  document: z.unknown(),
  isPreview: z.boolean(),
  digest: z.string().optional(),
  requestedBy: z.string(),
  onBehalfOf: z.string().optional(),
  message: z.string().optional(),
  idempotencyKey: z.string(),
  scope: scopeSchema.optional(),
});

type Asked = Pick<z.infer<typeof jobSchema>, 'document' | 'isPreview' | 'digest'> & Caller;

/** Runs in the API function. A repeat with the same idempotency key picks up the same job. */
export async function requestRollout(runtime: Runtime, asked: Asked): Promise<Rollout> {
  const { store, clock, scope } = runtime;
  parseRequest(asked.document);
  const request = { ...asked, idempotencyKey: asked.idempotencyKey ?? randomUUID(), scope };
  const id = digestOf(request);
  if (await store.jobs.begin(id)) {
    await runtime.runRolloutJob({ ...request, id }).catch(async (error: unknown) => {
      await store.jobs.delete(id);
      throw error;
    });
  }

  const { result, createdAt = 0 } = (await store.jobs.get(id)) ?? {};
  const isLost = clock.now() - createdAt > (STEP_TIMEOUT_SECONDS + 60) * 1000;
  if (!result && !isLost) throw stillPlanning(asked);
  await store.jobs.delete(id);
  if (!result) throw new TransientError('Planning the rollout was interrupted. Ask again.');
  if ('error' in result) throw new SlipwayError(result.code, result.error);
  return result.rollout;
}

function stillPlanning({ isPreview, idempotencyKey }: Asked): SlipwayError {
  const advice = idempotencyKey
    ? 'A repeat of the request gets the result.'
    : isPreview
      ? 'Send it with an Idempotency-Key, and repeat it until it has a result.'
      : 'Do not repeat a request that had no Idempotency-Key: `slipway rollout list` shows the rollout if it starts.';
  const message = `The rollout is still being planned. ${advice}`;
  return idempotencyKey
    ? new TransientError(message, { retryAfterSeconds: 2 })
    : new SlipwayError('unavailable', message);
}

/** Runs in the step function. */
export async function runRolloutJob(base: Runtime, job: unknown): Promise<void> {
  const { id, scope, isPreview, ...submission } = jobSchema.parse(job);
  const runtime = { ...base, scope };
  const rollout = await orError(
    isPreview
      ? previewRollout(runtime, submission.document, submission)
      : submitRollout(runtime, submission).then((record) => viewRollout(runtime, record)),
  );
  const result =
    rollout instanceof SlipwayError ? { error: rollout.message, code: rollout.code } : { rollout };
  await runtime.store.jobs.end(id, result);
}
