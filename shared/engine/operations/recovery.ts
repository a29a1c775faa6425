/** No lock stays stuck: every minute, each open operation is checked for an execution that is carrying it. */
import type { Clock } from '../../model/clock.ts';
import { shorten } from '../../model/errors.ts';
import type { LockedRecord } from '../../store/records.ts';
import { passToNewExecution, type ExecutionState } from './executions.ts';
import { recordAndUnlock } from './finish.ts';
import { noteHealth } from '../checks/health.ts';
import { stoppedShort } from '../phases/endings.ts';
import { beginUpgrade, halt } from '../phases/run.ts';
import type { Runtime } from '../runtime.ts';

/** Executions that may be lost in a row, with no progress in between. With the pauses, that is six hours. */
export const MAX_RESUMES = 27;
/** Once cancelled, an operation that is not in the middle of an upgrade does not hold its lock for that long. */
const MAX_RESUMES_WHEN_CANCELLED = 4;
const LONGEST_PAUSE_MINUTES = 15;

/** When the execution after this one may start, should it be lost too: at once, then in 2, 4, 8 and 15 minutes. */
export function nextResumeAt(resumes: number, clock: Clock): number | undefined {
  return resumes < 2 ? undefined : clock.after(60 * Math.min(2 ** (resumes - 1), LONGEST_PAUSE_MINUTES));
}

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
  const { executions, store, clock, log } = runtime;
  const { open } = record;
  const execution = await executions.describe(open.machine, open.execution);
  if (execution.status === 'RUNNING') return;
  const mayResume =
    open.cancelledBy !== undefined && open.upgrade?.stage !== 'begun'
      ? MAX_RESUMES_WHEN_CANCELLED
      : MAX_RESUMES;
  // Only a step may delete a vault.
  if (open.ending && (!open.deletesVault || open.resumes >= mayResume)) {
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
  const isAborted = execution.status === 'ABORTED' && !open.ending;
  if (!isAborted && clock.now() < (open.resumeAt ?? 0)) return;
  if (open.resumes >= mayResume) return giveUp(runtime, record, execution);

  const resumed = structuredClone(record);
  if (isAborted) abort(resumed, clock.now());
  resumed.open.resumes = open.resumes + 1;
  resumed.open.resumeAt = nextResumeAt(resumed.open.resumes, clock);
  resumed.open.workedAt ??= record.updatedAt;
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
  const message = `The operation lost ${record.open.resumes + 1} executions in a row. The last: ${shorten(cause ?? status, 1000)}`;
  if (intent && record.open.phase === 'upgrade') beginUpgrade(abandoned);
  if (changed)
    noteHealth(
      abandoned,
      'unknown',
      'Slipway gave up on an operation, and has not checked since.',
      clock.now(),
    );
  halt(abandoned, { cause: changed ? 'unsafe' : 'error', message, code: 'internal' }, clock.now());
  stoppedShort(abandoned, clock.now(), { wayBack: 'unknown' });
  abandoned.epoch += 1;
  const saved = await store.clusters.save(abandoned);
  if (!saved) return;
  log.error('Gave up on the operation', { cluster: record.name, operation: record.open.id });
  await recordAndUnlock(runtime, saved);
}
