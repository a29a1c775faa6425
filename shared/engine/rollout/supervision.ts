/** Starting, ending and recovering a rollout's execution. */
import { messageOf } from '../../model/errors.ts';
import type { RolloutRecord } from '../../store/rollouts.ts';
import { emit, flush } from '../events.ts';
import { cancel } from '../intervention.ts';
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
  // What is still waiting will be withdrawn, and a resume asks for it again.
  const targets = record.targets.map(([cluster, target]): RolloutRecord['targets'][number] => [
    cluster,
    target.status === 'waiting' ? { ...target, status: 'pending' } : target,
  ]);
  const final = {
    ...record,
    targets,
    status,
    error,
    finishedAt: now,
    soakEndsAt: undefined,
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
export async function withdrawWaiting(
  runtime: Runtime,
  { id, status, targets }: RolloutRecord,
): Promise<void> {
  if (status === 'running') return;
  for (const [cluster, { status: standing, operation }] of targets) {
    if (standing === 'succeeded' || operation === undefined) continue;
    const open = (await runtime.store.clusters.get(cluster))?.open;
    if (open?.id === operation && open.waiting)
      await cancel(runtime, cluster, { requestedBy: `rollout:${id}` });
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
  } else if (record.resumes >= MAX_RESUMES) {
    await store.rollouts.save(
      ended(record, 'halted', clock.now(), `It keeps losing its execution: ${cause ?? status}`),
    );
  } else {
    const resumed = await store.rollouts.save(inNewExecution({ ...record, resumes: record.resumes + 1 }));
    if (resumed) await startExecution(runtime, resumed);
  }
}
