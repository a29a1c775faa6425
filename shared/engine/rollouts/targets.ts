/** One cluster's part of a rollout is an ordinary operation. It may outlive its rollout, or be retried by hand. */
import pLimit from 'p-limit';
import { shorten, SlipwayError } from '../../model/errors.ts';
import { sameJson } from '../../model/json.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { Operation } from '../../model/operation.ts';
import {
  ownerOfRollout,
  type RolloutPlan,
  type RolloutRecord,
  type TargetState,
} from '../../store/rollouts.ts';
import { refused } from '../errors.ts';
import { findOperation, historyOf } from '../operations/report.ts';
import { operationIdFor, submit } from '../operations/submit.ts';
import { assertUnlocked } from '../policy/guards.ts';
import type { Runtime } from '../runtime.ts';
import { appliedManifest, readManifest, recordOf, requireCluster } from '../stored.ts';
import { storedWithChange } from './patch.ts';
import { authorshipOf, callerOf, type RolloutRun } from './record.ts';

/** Up to a thousand of these messages must fit in one table item. */
export const MESSAGE_LIMIT = 200;
export const AT_ONCE = 8;
/** Operations started by one Task, so that many reach their vendor gradually. */
export const STARTS_PER_TASK = 15;
export const OPERATIONS_SEARCHED = 20;

/** Statuses that no operation can change. */
const SETTLED: TargetState['status'][] = ['pending', 'succeeded', 'unhealthy', 'unverified', 'skipped'];

type Entry = RolloutPlan['waves'][number][number];

/** Returns the state of the cluster's operation. If there is none yet, starts it, but only if `mayStart`. */
export async function launch(run: RolloutRun, entry: Entry, mayStart: boolean): Promise<TargetState> {
  const { runtime, record: rollout } = run;
  const { cluster } = entry;
  const caller = callerOf(rollout);
  const earlier = await findOperation(runtime, operationIdFor(cluster, caller.idempotencyKey));
  if (earlier) return stateOf(rollout, earlier);
  // A rejected upgrade may be retried only on a cluster that this rollout has tried before.
  const { operation: tried, rollback } = new Map(rollout.targets).get(cluster) ?? {};
  const ownLast = rollback ?? tried;
  if (!mayStart) return { status: 'pending', operation: tried, rollback };
  try {
    const operation = await submit(
      { ...runtime, scope: rollout.scope },
      {
        cluster,
        ...(await manifestFor(run, entry, ownLast)),
        request: {
          verb: 'apply',
          retry: ownLast === undefined ? undefined : true,
          mustExist: entry.manifest === undefined || undefined,
        },
        flags:
          rollout.now || rollout.waive ? { now: rollout.now || undefined, waive: rollout.waive } : undefined,
        ...caller,
        ...authorshipOf(rollout),
      },
    );
    return stateOf(rollout, operation);
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    const isBusy = error.code === 'locked' || error.code === 'stale-plan';
    const message = shorten(error.message, MESSAGE_LIMIT);
    if (!isBusy) return { status: 'failed', message };
    return { status: 'pending', operation: tried, rollback, message };
  }
}

/** The manifest to apply. It never undoes a change that someone has applied since the rollout began. */
async function manifestFor(
  { runtime, record: rollout, plan }: RolloutRun,
  { cluster, manifest, base }: Entry,
  ownLast: string | undefined,
): Promise<{ manifest: Manifest; planned: { generation: number } }> {
  if (manifest === undefined) return storedWithChange(runtime, cluster, plan);
  const record = await recordOf(runtime, cluster);
  assertUnlocked(record);
  const planned = { generation: record.generation };
  const wanted = await readManifest(runtime, ownerOfRollout(rollout.id), manifest);
  const isUntouched = record.manifest === base || (ownLast !== undefined && ownLast === record.lastOperation);
  // Someone may have applied this very manifest meanwhile.
  if (!isUntouched && !sameJson(wanted, await appliedManifest(runtime, record))) {
    throw refused(
      'It was changed or deleted after the rollout began, and applying the manifest would undo that.',
    );
  }
  return { manifest: wanted, planned };
}

/** Returns the record with each cluster's current status. */
export async function refreshed(runtime: Runtime, record: RolloutRecord): Promise<RolloutRecord> {
  const targets = await pLimit(AT_ONCE).map(
    record.targets,
    async ([cluster, state]): Promise<[string, TargetState]> => {
      if (SETTLED.includes(state.status) || state.operation === undefined) return [cluster, state];
      const operation = await findOperation(runtime, state.operation);
      return [cluster, operation ? stateOf(record, await latestRetry(runtime, operation)) : state];
    },
  );
  return { ...record, targets };
}

async function latestRetry(runtime: Runtime, operation: Operation): Promise<Operation> {
  if (['waiting', 'running', 'succeeded'].includes(operation.status)) return operation;
  const record = await requireCluster(runtime, operation.cluster);
  const items = await historyOf(runtime, record, OPERATIONS_SEARCHED);
  return items.reduceRight((latest, later) => (later.continues === latest.id ? later : latest), operation);
}

/** The upgrade that the rollout made. After a resume it need not be the cluster's latest operation in the rollout. */
export async function upgradeIn(
  runtime: Runtime,
  rollout: RolloutRecord,
  cluster: string,
): Promise<Operation | undefined> {
  const history = await runtime.store.operations.history(cluster, OPERATIONS_SEARCHED);
  return history.find(
    (each) => each.type === 'upgrade' && each.status === 'succeeded' && isOwn(rollout, each),
  );
}

/** A retry by hand stands in for the rollout's operation. */
export function isOwn(rollout: RolloutRecord, { id, cluster, requestedBy }: Operation): boolean {
  return (
    requestedBy === callerOf(rollout).requestedBy || id === new Map(rollout.targets).get(cluster)?.operation
  );
}

/** An operation that its own rollout withdrew has not failed: resuming the rollout submits it again. */
function stateOf(rollout: RolloutRecord, { id, status, error, cancelledBy }: Operation): TargetState {
  const isWithdrawn = status === 'cancelled' && cancelledBy === callerOf(rollout).requestedBy;
  if (isWithdrawn) return { status: 'pending', operation: id };
  return { status, operation: id, message: error && shorten(error, MESSAGE_LIMIT) };
}
