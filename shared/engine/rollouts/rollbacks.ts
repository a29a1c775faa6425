/**
 * Rolls back the clusters whose checks failed in a soak. The failure is on the rollout's record first: a rollback
 * that came before a lost write would make the checks pass, and the rollout go on.
 */
import { shorten, SlipwayError } from '../../model/errors.ts';
import type { RolloutRecord, TargetState } from '../../store/rollouts.ts';
import { orError } from '../errors.ts';
import { findOperation } from '../operations/report.ts';
import { operationIdFor, submit } from '../operations/submit.ts';
import type { Runtime } from '../runtime.ts';
import { recordOf } from '../stored.ts';
import { authorshipOf, callerOf, requireRollout } from './record.ts';
import { isOwn, MESSAGE_LIMIT, OPERATIONS_SEARCHED, STARTS_PER_TASK, upgradeIn } from './targets.ts';

type Outcome = Pick<TargetState, 'rollback' | 'message'>;

/** Any that are left keep the rollout due, so the tick goes on with them. Returns the record as it is then. */
export async function requestRollbacks(runtime: Runtime, record: RolloutRecord): Promise<RolloutRecord> {
  const owed = record.owedRollbacks?.slice(0, STARTS_PER_TASK) ?? [];
  if (owed.length === 0) return record;
  const states = new Map(record.targets);
  for (const cluster of owed) {
    const state = states.get(cluster) ?? { status: 'unhealthy' };
    const { rollback, message = '' } = await rollBack(runtime, record, cluster, state.message);
    states.set(cluster, {
      ...state,
      rollback,
      message: `${state.message} ${shorten(message, MESSAGE_LIMIT)}`.trim(),
    });
  }
  const owedRollbacks = record.owedRollbacks?.slice(owed.length);
  const saved = await runtime.store.rollouts.save({ ...record, targets: [...states], owedRollbacks });
  return saved ?? requireRollout(runtime, record.id);
}

/** It is an ordinary rollback, which guards and approval apply to. Only the rollout's own upgrade is taken back. */
async function rollBack(
  runtime: Runtime,
  rollout: RolloutRecord,
  cluster: string,
  because: string | undefined,
): Promise<Outcome> {
  const own = callerOf(rollout);
  const idempotencyKey = `${own.idempotencyKey}:rollback`;
  // It is read first, so that a rollback that someone else submits meanwhile is not taken for another operation.
  const { lastOperation, generation } = await recordOf(runtime, cluster);
  const earlier = await findOperation(runtime, operationIdFor(cluster, idempotencyKey));
  const upgrade = await upgradeIn(runtime, rollout, cluster);
  const asked = (id: string): Outcome => ({
    rollback: id,
    message: `A rollback${upgrade?.hops ? ' of its last hop' : ''} was asked for: \`slipway wait ${id}\`.`,
  });
  if (earlier) return asked(earlier.id);
  if (!upgrade) return {};
  const history = await runtime.store.operations.history(cluster, OPERATIONS_SEARCHED);
  const since = history.slice(
    0,
    history.findIndex(({ id }) => id === upgrade.id),
  );
  const isUntouched = since.every((each) => each.type === 'backup' || isOwn(rollout, each));
  if (!isUntouched || ![upgrade, ...since].some(({ id }) => id === lastOperation))
    return { message: 'It is not rolled back, as it has had another operation since.' };

  const { scope, waive } = rollout;
  const started = await orError(
    submit(
      { ...runtime, scope },
      {
        ...own,
        idempotencyKey,
        cluster,
        request: { verb: 'rollback', because },
        flags: waive && { waive },
        planned: { generation },
        ...authorshipOf(rollout),
      },
    ),
  );
  return started instanceof SlipwayError
    ? { message: `It is not rolled back. ${started.message}` }
    : asked(started.id);
}
