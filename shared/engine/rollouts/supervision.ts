/** Starting, ending and recovering a rollout's execution. */
import { messageOf } from '../../model/errors.ts';
import type { RolloutRecord } from '../../store/rollouts.ts';
import { operationIdFor } from '../operations/submit.ts';
import { emit, flush } from '../events.ts';
import { withdraw } from '../operations/intervention.ts';
import { MAX_RESUMES, nextResumeAt } from '../operations/recovery.ts';
import type { Runtime } from '../runtime.ts';
import { idempotencyKeyOf } from './targets.ts';
import { planOf } from '../queries/rollouts.ts';

export function inNewExecution(record: RolloutRecord): RolloutRecord {
  return { ...record, epoch: record.epoch + 1, execution: `${record.id}-${record.epoch + 1}` };
}

/** The execution's name is stored, so the tick can start what fails to start here. */
export async function startExecution(
  { executions, log }: Runtime,
  { id, epoch, execution }: RolloutRecord,
): Promise<void> {
  await executions.startNamed('rollout', execution, { rollout: id, epoch }).catch((error: unknown) => {
    log.warn('The execution did not start; the tick will start it', { rollout: id, error: messageOf(error) });
  });
}

export function ended(
  record: RolloutRecord,
  status: 'succeeded' | 'halted' | 'cancelled',
  now: number,
  error?: string,
): RolloutRecord {
  const final = {
    ...record,
    status,
    error,
    finishedAt: now,
    soakEndsAt: undefined,
    soak: undefined,
    epoch: record.epoch + 1,
  };
  const summary = `The rollout of ${record.description} ${status === 'cancelled' ? 'was cancelled' : status}.`;
  emit(
    final,
    { type: 'rollout.finished', rollout: record.id, status, summary, needsPerson: status === 'halted' },
    now,
  );
  return final;
}

/** Left waiting, an operation would apply the change when its window opens, long after the rollout has ended. */
export async function withdrawWaiting(runtime: Runtime, record: RolloutRecord): Promise<void> {
  if (record.status === 'running') return;
  const states = new Map(record.targets);
  // The whole wave, as its latest operations may not be on the record yet.
  for (const { cluster } of (await planOf(runtime, record)).waves[record.wave] ?? []) {
    if (states.get(cluster)?.status === 'succeeded') continue;
    await withdraw(
      runtime,
      cluster,
      operationIdFor(cluster, idempotencyKeyOf(record)),
      `rollout:${record.id}`,
    );
  }
}

/** The last event is sent last, as that is what keeps an ended rollout due for the tick. */
export async function windUp(runtime: Runtime, record: RolloutRecord): Promise<RolloutRecord> {
  await withdrawWaiting(runtime, record);
  return flush(runtime, record, (changed) => runtime.store.rollouts.save(changed));
}

/** The tick's part. */
export async function superviseRollout(runtime: Runtime, due: RolloutRecord): Promise<void> {
  const { executions, store, clock } = runtime;
  const record = await windUp(runtime, due);
  if (record.status !== 'running') return;
  const { status, cause } = await executions.describe('rollout', record.execution);
  if (status === 'RUNNING') return;
  if (status === 'MISSING') return startExecution(runtime, record);

  if (status === 'ABORTED') {
    await store.rollouts.save(
      ended(record, 'cancelled', clock.now(), 'Its execution was stopped in Step Functions.'),
    );
  } else if (clock.now() < (record.resumeAt ?? 0)) {
    return;
  } else if (record.resumes >= MAX_RESUMES) {
    await store.rollouts.save(
      ended(record, 'halted', clock.now(), `It keeps losing its execution: ${cause ?? status}`),
    );
  } else {
    const resumes = record.resumes + 1;
    const resumed = await store.rollouts.save(
      inNewExecution({ ...record, resumes, resumeAt: nextResumeAt(resumes, clock) }),
    );
    if (resumed) await startExecution(runtime, resumed);
  }
}
