/** What becomes of an operation whose execution is lost. */
import { shorten } from '../../model/errors.ts';
import type { LockedRecord } from '../../store/records.ts';
import type { Execution } from '../executions/executions.ts';
import { MAX_RESUMES, recover } from '../executions/recovery.ts';
import type { Runtime } from '../runtime.ts';
import type { Event } from '../workflow/events.ts';
import { recordAndUnlock } from './finish.ts';
import { saveEvents } from './record.ts';
import { executionOf } from './ticket.ts';

/** A cancelled operation gives up its lock sooner, unless it is in the middle of an upgrade. */
const MAX_RESUMES_WHEN_CANCELLED = 4;

/** Only spares calls. The list may be behind or refused, so nothing is concluded from a name's absence. */
export async function withoutExecution(runtime: Runtime, open: LockedRecord[]): Promise<LockedRecord[]> {
  const machines = [...new Set(open.map((record) => record.open.machine))];
  const lists = await Promise.all(
    machines.map((machine) => runtime.executions.running(machine).catch(() => undefined)),
  );
  return open.filter(({ open: { machine, execution } }) => !lists[machines.indexOf(machine)]?.has(execution));
}

export function recoverOperation(runtime: Runtime, record: LockedRecord): Promise<void> {
  const { resumes, resumeAt, cancelledBy, upgrade, ending, deletesVault } = record.open;
  const maxResumes =
    cancelledBy !== undefined && upgrade?.stage !== 'begun' ? MAX_RESUMES_WHEN_CANCELLED : MAX_RESUMES;
  // Only a step may delete a vault.
  const canFinish = ending && (!deletesVault || resumes >= maxResumes);
  async function handOver(event: Event): Promise<Execution | undefined> {
    const saved = await saveEvents(runtime, record, event);
    return saved && executionOf(saved);
  }
  async function finish(): Promise<void> {
    await recordAndUnlock(runtime, record);
  }
  return recover(runtime, {
    execution: executionOf(record),
    resumes,
    resumeAt,
    maxResumes,
    finish: canFinish ? finish : undefined,
    resume: (resumption) => handOver({ type: 'executionLost', ...resumption }),
    abort: ending ? undefined : (resumption) => handOver({ type: 'executionAborted', ...resumption }),
    giveUp: (cause) => giveUp(runtime, record, cause),
  });
}

async function giveUp(runtime: Runtime, record: LockedRecord, cause: string): Promise<void> {
  const { id, phase, intent, quietAt = 0, changed, resumes } = record.open;
  if (runtime.clock.now() < Math.max(intent?.settledAt ?? 0, quietAt)) return;

  const reason = 'Slipway gave up on an operation, and has not checked since.';
  const message = `The operation lost ${resumes + 1} executions in a row. The last: ${shorten(cause, 1000)}`;
  const saved = await saveEvents(
    runtime,
    record,
    intent && phase === 'upgrade' && { type: 'upgradeBegun' },
    changed && { type: 'pollFailed', reason },
    { type: 'abandoned', failure: { cause: changed ? 'unsafe' : 'error', message, code: 'internal' } },
  );
  if (!saved) return;
  runtime.log.error('Gave up on the operation', { cluster: record.name, operation: id });
  await recordAndUnlock(runtime, saved);
}
