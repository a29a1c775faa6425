/** Starts one cluster's part of a rollout, which is an ordinary operation. */
import { shorten, SlipwayError } from '../../model/errors.ts';
import type { Manifest } from '../../model/manifest.ts';
import {
  ownerOfRollout,
  type RolloutPlan,
  type RolloutRecord,
  type TargetState,
} from '../../store/rollouts.ts';
import { refused } from '../errors.ts';
import { findOperation } from '../operations/report.ts';
import { operationIdFor, submit } from '../operations/submit.ts';
import { assertUnlocked } from '../policy/guards.ts';
import type { Runtime } from '../runtime.ts';
import { appliedManifest, noSuchCluster, readManifest, recordOf } from '../stored.ts';
import { patched } from './patch.ts';
import { MESSAGE_LIMIT, stateOf } from './progress.ts';
import { callerOf } from './record.ts';

type Entry = RolloutPlan['waves'][number][number];

/** Returns the state of the cluster's operation. If there is none yet, starts it, but only if `mayStart`. */
export async function launch(
  runtime: Runtime,
  rollout: RolloutRecord,
  plan: RolloutPlan,
  entry: Entry,
  mayStart: boolean,
): Promise<TargetState> {
  const { cluster } = entry;
  const caller = callerOf(rollout);
  const earlier = await findOperation(runtime, operationIdFor(cluster, caller.idempotencyKey));
  if (earlier) return stateOf(rollout, earlier);
  // A rejected upgrade may be retried only on a cluster that this rollout has tried before.
  const ownLast = new Map(rollout.targets).get(cluster)?.operation;
  if (!mayStart) return { status: 'pending', operation: ownLast };
  try {
    const operation = await submit(runtime, {
      cluster,
      ...(await manifestFor(runtime, rollout, plan, entry)),
      request: { verb: 'apply', retry: ownLast === undefined ? undefined : true },
      flags: rollout.now ? { now: true } : undefined,
      ...caller,
      onBehalfOf: rollout.requestedBy,
      coauthors: rollout.resumedBy,
    });
    return stateOf(rollout, operation);
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    const isBusy = error.code === 'locked' || error.code === 'stale-plan';
    const message = shorten(error.message, MESSAGE_LIMIT);
    if (!isBusy) return { status: 'failed', message };
    return { status: 'pending', operation: ownLast, message };
  }
}

/** The manifest to apply. It never undoes a change that someone has applied since the rollout began. */
async function manifestFor(
  runtime: Runtime,
  rollout: RolloutRecord,
  { set = {} }: RolloutPlan,
  { cluster, manifest, base }: Entry,
): Promise<{ manifest: Manifest; planned: { generation: number } }> {
  const record = await recordOf(runtime, cluster);
  // While an operation is open, the stored manifest may not match the generation.
  assertUnlocked(record);
  const planned = { generation: record.generation };
  if (manifest === undefined) {
    const applied = record.state !== 'gone' && (await appliedManifest(runtime, record));
    if (!applied) throw noSuchCluster(cluster);
    return { manifest: await patched(applied, set, runtime.kinds), planned };
  }

  const ownLast = new Map(rollout.targets).get(cluster)?.operation;
  if (record.manifest !== base && (ownLast === undefined || ownLast !== record.lastOperation)) {
    throw refused(
      'It was changed or deleted after the rollout began, and applying the manifest would undo that.',
    );
  }
  return { manifest: await readManifest(runtime, ownerOfRollout(rollout.id), manifest), planned };
}
