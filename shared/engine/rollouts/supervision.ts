/** Cleans up after a rollout that has ended, and recovers one that has lost its execution. */
import type { RolloutRecord } from '../../store/rollouts.ts';
import { MAX_RESUMES, recover } from '../executions/recovery.ts';
import { withdraw } from '../operations/cancel.ts';
import { operationIdFor } from '../operations/submit.ts';
import { flush } from '../outbox.ts';
import type { Runtime } from '../runtime.ts';
import { callerOf, ended, executionOf, inNewExecution, planOf } from './record.ts';
import { requestRollbacks } from './rollbacks.ts';

/** Withdraws an ended rollout's waiting operations, which would otherwise apply the change when their windows open. */
export async function withdrawWaiting(runtime: Runtime, record: RolloutRecord): Promise<void> {
  if (record.status === 'running') return;
  const states = new Map(record.targets);
  const { idempotencyKey, requestedBy } = callerOf(record);
  // Go through the whole wave, as its latest operations may not be on the record yet.
  for (const { cluster } of (await planOf(runtime, record)).waves[record.wave] ?? []) {
    if (states.get(cluster)?.status !== 'succeeded')
      await withdraw(runtime, cluster, operationIdFor(cluster, idempotencyKey), requestedBy);
  }
}

/** Events are published last: until then the rollout stays due, so the tick repeats a clean-up that was interrupted. */
export async function cleanUp(runtime: Runtime, record: RolloutRecord): Promise<RolloutRecord> {
  await withdrawWaiting(runtime, record);
  return flush(runtime, await requestRollbacks(runtime, record), (changed) =>
    runtime.store.rollouts.save(changed),
  );
}

/** Called by the tick for each rollout that is due. */
export async function superviseRollout(runtime: Runtime, due: RolloutRecord): Promise<void> {
  const { store, clock } = runtime;
  const record = await cleanUp(runtime, due);
  if (record.status !== 'running') return;
  async function end(status: 'halted' | 'cancelled', error: string): Promise<undefined> {
    await store.rollouts.save(ended(record, status, clock.now(), error));
  }
  const abort = (): Promise<undefined> => end('cancelled', 'Its execution was stopped in Step Functions.');
  await recover(runtime, {
    execution: executionOf(record),
    resumes: record.resumes,
    resumeAt: record.resumeAt,
    maxResumes: MAX_RESUMES,
    async resume(resumption) {
      const saved = await store.rollouts.save(inNewExecution({ ...record, ...resumption }));
      return saved && executionOf(saved);
    },
    abort,
    giveUp: (cause, wasAborted) =>
      wasAborted ? abort() : end('halted', `It keeps losing its execution: ${cause}`),
  });
}
