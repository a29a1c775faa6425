/** A rollout's record: reading it, ending it, and passing it to the next execution. */
import { spellAuthor } from '../../model/attribution.ts';
import { SlipwayError } from '../../model/errors.ts';
import type { TargetStatus } from '../../model/rollout.ts';
import { hasCluster } from '../../model/scope.ts';
import {
  ownerOfRollout,
  rolloutPlanSchema,
  type RolloutPlan,
  type RolloutRecord,
} from '../../store/rollouts.ts';
import { executionName, type Execution } from '../executions/executions.ts';
import type { Caller, Submission } from '../operations/submit.ts';
import { withEvent } from '../outbox.ts';
import type { Runtime } from '../runtime.ts';

/** What one Task of a rollout works with. */
export interface RolloutRun {
  readonly runtime: Runtime;
  readonly record: RolloutRecord;
  readonly plan: RolloutPlan;
}

/** The record to save, and how long to wait if the stage goes on. */
export interface TaskResult {
  readonly after: RolloutRecord;
  readonly seconds?: number;
}

type EndStatus = Exclude<RolloutRecord['status'], 'running'>;

const NOT_FAILED: TargetStatus[] = ['pending', 'waiting', 'running', 'succeeded', 'skipped'];

export function failedAmong(targets: RolloutRecord['targets']): string[] {
  return targets.filter(([, { status }]) => !NOT_FAILED.includes(status)).map(([cluster]) => cluster);
}

export async function requireRollout(runtime: Runtime, id: string): Promise<RolloutRecord> {
  const record = await runtime.store.rollouts.get(id);
  if (!record) throw noSuchRollout(id);
  return record;
}

export function noSuchRollout(id: string): SlipwayError {
  return new SlipwayError('not-found', `There is no rollout "${id}". \`slipway rollout list\` shows them.`);
}

/** A scoped caller sees a rollout only if all its clusters are the caller's. */
export async function isInScope(runtime: Runtime, record: RolloutRecord): Promise<boolean> {
  const { scope } = runtime;
  if (!scope) return true;
  const { waves, unchanged } = await planOf(runtime, record);
  return [...waves.flat().map(({ cluster }) => cluster), ...unchanged].every((name) =>
    hasCluster(scope, name),
  );
}

export function planOf({ store }: Runtime, { id, plan }: RolloutRecord): Promise<RolloutPlan> {
  return store.documents.get(ownerOfRollout(id), plan, rolloutPlanSchema);
}

/** The identity under which a rollout submits operations. Each attempt submits one for each cluster. */
export function callerOf({ id, attempt }: RolloutRecord): Caller & { idempotencyKey: string } {
  return {
    origin: { via: 'rollout', rollout: id },
    requestedBy: `rollout:${id}`,
    idempotencyKey: `${id}:${attempt}`,
  };
}

/** The people behind a rollout's operations, none of whom may approve one, and their reason. */
export function authorshipOf(
  record: RolloutRecord,
): Pick<Submission, 'onBehalfOf' | 'coauthors' | 'message'> {
  const { requestedBy, onBehalfOf, resumedBy = [] } = record;
  const coauthors = [requestedBy, onBehalfOf ?? [], resumedBy].flat();
  return { onBehalfOf: spellAuthor(requestedBy, onBehalfOf), coauthors, message: reasonsOf(record) };
}

/** Why it was started, and who last resumed it. */
export function reasonsOf({
  message,
  resumption,
}: Pick<RolloutRecord, 'message' | 'resumption'>): string | undefined {
  return [message, resumption].filter(Boolean).join('\n') || undefined;
}

export function executionOf({ id, epoch, execution }: RolloutRecord): Execution {
  return { machine: 'rollout', name: execution, ticket: { rollout: id, epoch } };
}

export function inNewExecution(record: RolloutRecord): RolloutRecord {
  const epoch = record.epoch + 1;
  return { ...record, epoch, execution: executionName(record.id, epoch) };
}

export function ended(record: RolloutRecord, status: EndStatus, now: number, error?: string): RolloutRecord {
  const { id, epoch, description } = record;
  const final = { ...withoutSoak(record), status, error, finishedAt: now, epoch: epoch + 1 };
  const summary = `The rollout of ${description} ${status === 'cancelled' ? 'was cancelled' : status}.`;
  const needsPerson = status === 'halted';
  return withEvent(final, { type: 'rollout.finished', rollout: id, status, summary, needsPerson }, now);
}

export function withoutSoak(record: RolloutRecord): RolloutRecord {
  return { ...record, soakEndsAt: undefined, soak: undefined };
}
