/** An execution from outside ends as its work does. Until then it polls, less and less often. */
import pLimit from 'p-limit';
import { shorten } from '../../model/errors.ts';
import type { BatchMember } from '../../store/batches.ts';
import { CAUSE_LIMIT, following, type Following, type Result, type Subject } from '../executions/control.ts';
import { requireOperation } from '../operations/report.ts';
import { secondsToFollow, type Pace } from '../polling.ts';
import { requireRollout } from '../rollouts/record.ts';
import { AT_ONCE } from '../rollouts/targets.ts';
import type { Runtime } from '../runtime.ts';
import { readMapping } from '../stored.ts';
import { advanceBatch } from './batch.ts';

/** Step Functions ends an execution after a year, with no word of its work. */
const LONGEST_SECONDS = 360 * 86_400;
/** An execution's output holds 256 KiB. */
const OUTPUT_BYTES = 240 * 1024;

type Ended = Result & Record<string, unknown>;
type Entry = Pick<BatchMember, 'cluster' | 'operation'> & { readonly status: string };

export async function follow(runtime: Runtime, { subject, since }: Following): Promise<Result> {
  const found = await poll(runtime, subject);
  if (typeof found !== 'string') return found;
  const elapsed = runtime.clock.secondsSince(since);
  if (elapsed < LONGEST_SECONDS) return following(subject, since, secondsToFollow(elapsed, found));
  return {
    status: 'still-open',
    error: `${Object.values(subject)[0]} has not ended in a year. It goes on without this execution.`,
  };
}

function poll(runtime: Runtime, subject: Subject): Promise<Ended | Pace> {
  if ('operation' in subject) return pollOperation(runtime, subject.operation);
  if ('rollout' in subject) return pollRollout(runtime, subject.rollout, subject.isCancel);
  return pollBatch(runtime, subject.batch);
}

async function pollOperation(runtime: Runtime, id: string, isCancel: boolean = false): Promise<Ended | Pace> {
  const { cluster, type, status, error, createdAt } = await requireOperation(runtime, id);
  if (status === 'running' || status === 'waiting') return status;
  if (isAsWanted(status, isCancel)) {
    const [entry] = await withOutputs(runtime, [{ cluster, operation: id, status }], Date.parse(createdAt));
    return { ...entry, type, status: 'succeeded', ...(isCancel && { operationStatus: status }) };
  }
  if (status === 'succeeded')
    return {
      status: 'too-late',
      error: `Operation ${id}, the ${type} of ${cluster}, succeeded before the cancel could stop it.`,
    };
  const cause = `Operation ${id}, the ${type} of ${cluster}, ended as ${status}. ${error ?? ''}`;
  return { cluster, operation: id, status, error: shorten(cause, CAUSE_LIMIT) };
}

function isAsWanted(status: string, isCancel: boolean): boolean {
  return isCancel ? status === 'cancelled' || status === 'rolled-back' : status === 'succeeded';
}

async function pollRollout(runtime: Runtime, id: string, isCancel: boolean = false): Promise<Ended | Pace> {
  const { status, error, targets, finishedAt = 0 } = await requireRollout(runtime, id);
  if (isCancel) return { rollout: id, status: 'succeeded' };
  if (status === 'running')
    return targets.some(([, target]) => target.status === 'waiting') ? 'waiting' : 'running';
  if (status !== 'succeeded')
    return { rollout: id, status, error: `Rollout ${id} ended as ${status}. ${error ?? ''}` };
  const entries = targets.map(([cluster, target]) => ({
    cluster,
    operation: target.operation,
    status: target.status,
  }));
  return { rollout: id, status, operations: await withOutputs(runtime, entries, finishedAt) };
}

async function pollBatch(runtime: Runtime, id: string): Promise<Ended | Pace> {
  const { action, members, createdAt } = await advanceBatch(runtime, id);
  const isCancel = action.action === 'cancel' || action.action === 'reject';
  const has = (status: BatchMember['status']): boolean => members.some((member) => member.status === status);
  if (has('pending')) return 'starting';
  if (has('running')) return 'running';
  if (has('waiting')) return 'waiting';

  const [first] = members;
  if (first && action.name !== undefined)
    return first.operation
      ? pollOperation(runtime, first.operation, isCancel)
      : { status: 'rejected', error: first.error };
  const failures = members
    .filter(({ status }) => status !== 'skipped' && !isAsWanted(status, isCancel))
    .map(
      ({ cluster, operation, status, error = '' }) =>
        `${cluster}: ${status}${operation ? ` (${operation})` : ''}. ${error}`,
    );
  if (failures.length === 0) {
    const entries = members.map(({ cluster, operation, status }) => ({ cluster, operation, status }));
    return { status: 'succeeded', operations: await withOutputs(runtime, entries, createdAt) };
  }
  const heading = `The ${action.action} did not succeed on ${failures.length} of ${members.length} clusters.`;
  return { status: 'failed', error: shorten([heading, ...failures].join('\n'), CAUSE_LIMIT) };
}

/** Adds each cluster's outputs, unless they would not all fit. One that took the name after `asOf` is another cluster. */
async function withOutputs(runtime: Runtime, entries: Entry[], asOf: number): Promise<object[]> {
  const whole = await pLimit(AT_ONCE).map(entries, async (entry) => {
    const record = await runtime.store.clusters.get(entry.cluster);
    const isSame = (record?.since ?? 0) <= asOf;
    return {
      ...entry,
      outputs: await readMapping(runtime, entry.cluster, isSame ? record?.outputs : undefined),
    };
  });
  return Buffer.byteLength(JSON.stringify(whole)) <= OUTPUT_BYTES ? whole : entries;
}
