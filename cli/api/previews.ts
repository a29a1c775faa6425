import { setTimeout as sleep } from 'node:timers/promises';
import { SlipwayError } from '../../shared/model/errors.ts';
import type { Plan, Preview } from '../../shared/model/plan.ts';
import { ROUTES, type QueryOf } from '../../shared/model/routes.ts';
import type { Api } from './client.ts';
import { pollDelay } from './polling.ts';

/** Someone is waiting for a plan, so a vendor that is unavailable gets only a moment to recover. */
const PAUSES_SECONDS = [0.5, 1, 2];
const LONGEST_PAUSE_SECONDS = 10;
/** No Lambda runs longer, so a plan that is still pending by then has been lost. */
const PLANNING_LIMIT_MS = 15 * 60_000;

/** Starts a preview and waits for its result, starting it again if the vendor is briefly unavailable. */
export async function requestPreview<Part extends 'plan' | 'drift' | 'readiness'>(
  api: Api,
  part: Part,
  start: () => Promise<Preview>,
): Promise<NonNullable<Preview[Part]>> {
  for (let attempt = 0; ; attempt += 1) {
    const preview = await settled(api, await start());
    const result = preview[part];
    if (result) return result;

    const { error, errorCode, existingId, existingVersion, retryAfterSeconds = 0 } = preview;
    const pause = PAUSES_SECONDS[attempt];
    if (errorCode !== 'unavailable' || pause === undefined || retryAfterSeconds > LONGEST_PAUSE_SECONDS) {
      throw new SlipwayError(errorCode ?? 'internal', error ?? "Planning failed. See the service's log.", {
        existingId,
        existingVersion,
      });
    }
    await sleep(Math.max(pause, retryAfterSeconds) * 1000);
  }
}

async function settled(api: Api, started: Preview): Promise<Preview> {
  const startedAt = Date.now();
  let preview = started;
  while (preview.status === 'pending') {
    if (Date.now() - startedAt > PLANNING_LIMIT_MS) {
      throw new SlipwayError('internal', "Planning never finished. See the service's log, and try again.");
    }
    await sleep(pollDelay(startedAt));
    preview = await api.call(ROUTES.getPlan, { id: preview.id });
  }
  return preview;
}

/** The parameters with which an apply runs this plan and no other. It withdraws only the change that the plan names. */
export function queryToRun({ digest, generation, type, supersedes }: Plan): Partial<QueryOf<'apply'>> {
  return { digest, generation, type, supersedes, supersede: supersedes === undefined ? undefined : true };
}
