/** No lock stays stuck: every minute, each open operation is checked for an execution that is carrying it. */
import { shorten } from '../model/errors.ts';
import type { LockedRecord } from '../store/records.ts';
import { passToNewExecution, type ExecutionState } from './executions.ts';
import { recordAndUnlock } from './finish.ts';
import { stoppedShort } from './phases/endings.ts';
import { halt } from './run.ts';
import type { Runtime } from './runtime.ts';

/** Executions that may be lost in a row, with no step finished in between. */
export const MAX_RESUMES = 5;

/** Only spares calls. The list may be behind or refused, so nothing is concluded from a name's absence. */
export async function withoutExecution(
  { executions }: Runtime,
  open: LockedRecord[],
): Promise<LockedRecord[]> {
  const machines = [...new Set(open.map((record) => record.open.machine))];
  const lists = machines.map(
    async (machine) => [machine, await executions.running(machine).catch(() => undefined)] as const,
  );
  const running = new Map(await Promise.all(lists));
  return open.filter((record) => !running.get(record.open.machine)?.has(record.open.execution));
}

export async function recover(runtime: Runtime, record: LockedRecord): Promise<void> {
  const { executions, store, log } = runtime;
  const { open } = record;
  const execution = await executions.describe(open.machine, open.execution);
  if (execution.status === 'RUNNING') return;
  if (open.ending) {
    await recordAndUnlock(runtime, record);
    return;
  }

  const fields = {
    cluster: record.name,
    operation: open.id,
    execution: open.execution,
    status: execution.status,
  };
  if (execution.status === 'MISSING') {
    // Whoever stored the name may be about to start it. Starting the same name is safe either way.
    log.info('Starting the execution of an open operation', fields);
    return executions.start(record);
  }
  if (open.resumes >= MAX_RESUMES) return giveUp(runtime, record, execution);

  const resumed = structuredClone(record);
  resumed.open.resumes += 1;
  if (execution.status === 'ABORTED') abort(resumed, runtime.clock.now());
  passToNewExecution(resumed);
  const saved = await store.clusters.save(resumed);
  if (!saved) return;
  log.warn('Continuing the operation in a new execution', fields);
  await executions.start(saved);
}

/** Someone stopped the execution by hand, so nothing more is sent, not even a rollback. */
function abort(record: LockedRecord, now: number): void {
  const earlier =
    record.open.phase === 'settle' ? (record.open.rollbackFailure ?? record.open.failure) : undefined;
  const message = [earlier?.message, 'Its execution was stopped in Step Functions.']
    .filter(Boolean)
    .join(' ');
  halt(record, { cause: 'abort', message }, now);
}

async function giveUp(
  runtime: Runtime,
  record: LockedRecord,
  { status, cause }: ExecutionState,
): Promise<void> {
  const { clock, store, log } = runtime;
  const { intent, quietAt = 0, changed } = record.open;
  if (clock.now() < Math.max(intent?.settledAt ?? 0, quietAt)) return;

  const abandoned = structuredClone(record);
  const message = `The operation lost ${MAX_RESUMES + 1} executions in a row. The last: ${shorten(cause ?? status, 1000)}`;
  halt(abandoned, { cause: changed ? 'unsafe' : 'error', message, code: 'internal' }, clock.now());
  stoppedShort(abandoned, clock.now());
  abandoned.epoch += 1;
  const saved = await store.clusters.save(abandoned);
  if (!saved) return;
  log.error('Gave up on the operation', { cluster: record.name, operation: record.open.id });
  await recordAndUnlock(runtime, saved);
}
