/** Starting, ending and recovering a rollout's execution. */
import { messageOf } from '../../model/errors.ts';
import type { RolloutRecord } from '../../store/rollouts.ts';
import { emit, flush } from '../events.ts';
import { MAX_RESUMES } from '../recovery.ts';
import type { Runtime } from '../runtime.ts';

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
  const final = { ...record, status, error, finishedAt: now, soakEndsAt: undefined, epoch: record.epoch + 1 };
  const summary = `The rollout of ${record.description} ${status === 'cancelled' ? 'was cancelled' : status}.`;
  emit(
    final,
    { type: 'rollout.finished', rollout: record.id, status, summary, needsPerson: status === 'halted' },
    now,
  );
  return final;
}

export function flushRollout(runtime: Runtime, record: RolloutRecord): Promise<RolloutRecord> {
  return flush(runtime, record, (changed) => runtime.store.rollouts.save(changed));
}

/** The tick's part. */
export async function superviseRollout(runtime: Runtime, due: RolloutRecord): Promise<void> {
  const { executions, store, clock } = runtime;
  const record = await flushRollout(runtime, due);
  if (record.status !== 'running') return;
  const { status, cause } = await executions.describe('rollout', record.execution);
  if (status === 'RUNNING') return;
  if (status === 'MISSING') return startExecution(runtime, record);

  if (status === 'ABORTED') {
    await store.rollouts.save(
      ended(record, 'cancelled', clock.now(), 'Its execution was stopped in Step Functions.'),
    );
  } else if (record.resumes >= MAX_RESUMES) {
    await store.rollouts.save(
      ended(record, 'halted', clock.now(), `It keeps losing its execution: ${cause ?? status}`),
    );
  } else {
    const resumed = await store.rollouts.save(inNewExecution({ ...record, resumes: record.resumes + 1 }));
    if (resumed) await startExecution(runtime, resumed);
  }
}
