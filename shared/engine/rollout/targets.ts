/** One cluster's part in a rollout: an ordinary operation, and a look after the soak. */
import { shorten, SlipwayError, TransientError } from '../../model/errors.ts';
import { loadKinds } from '../../model/kind.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { Operation } from '../../model/operation.ts';
import { blankRecord } from '../../store/records.ts';
import {
  ownerOfRollout,
  type RolloutPlan,
  type RolloutRecord,
  type TargetState,
} from '../../store/rollouts.ts';
import { operationIdFor, submit } from '../admission.ts';
import type { Runtime } from '../runtime.ts';
import { openStored } from '../schedule/drift.ts';
import { appliedManifest, readManifest } from '../stored.ts';
import { findOperation, getOperation, noSuchCluster } from '../views.ts';
import { patched } from './patch.ts';

type Entry = RolloutPlan['waves'][number][number];

/** A thousand of these share one item. */
const MESSAGE_LIMIT = 200;

export function isUnderWay({ status }: TargetState): boolean {
  return status === 'running' || status === 'waiting';
}

export async function follow(runtime: Runtime, state: TargetState): Promise<TargetState> {
  return stateOf(await getOperation(runtime, state.operation ?? ''));
}

/** Finds the operation if it has been started before, and starts it only if `mayStart`. */
export async function launch(
  runtime: Runtime,
  rollout: RolloutRecord,
  plan: RolloutPlan,
  entry: Entry,
  mayStart: boolean,
): Promise<TargetState> {
  const { cluster } = entry;
  const idempotencyKey = `${rollout.id}:${rollout.attempt}`;
  const earlier = await findOperation(runtime, operationIdFor(cluster, idempotencyKey));
  if (earlier) return stateOf(earlier);
  if (!mayStart) return { status: 'pending' };
  try {
    const operation = await submit(runtime, {
      cluster,
      ...(await manifestFor(runtime, rollout, plan, entry)),
      request: { verb: 'apply', retry: rollout.attempt > 0 || undefined },
      flags: rollout.now ? { now: true } : undefined,
      requestedBy: `rollout:${rollout.id}`,
      onBehalfOf: rollout.requestedBy,
      idempotencyKey,
    });
    return stateOf(operation);
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    const isBusy = error.code === 'locked' || error.code === 'stale-plan';
    return { status: isBusy ? 'pending' : 'failed', message: shorten(error.message, MESSAGE_LIMIT) };
  }
}

/** What someone has applied since the rollout began is never undone. */
async function manifestFor(
  runtime: Runtime,
  rollout: RolloutRecord,
  { set = {} }: RolloutPlan,
  { cluster, manifest, base }: Entry,
): Promise<{ manifest: Manifest; planned: { generation: number } }> {
  const record = (await runtime.store.clusters.get(cluster)) ?? blankRecord(cluster);
  const planned = { generation: record.generation };
  if (manifest === undefined) {
    const applied = record.state !== 'gone' && (await appliedManifest(runtime, record));
    if (!applied) throw noSuchCluster(cluster);
    return { manifest: patched(applied, set, await loadKinds(runtime.kinds)), planned };
  }

  const ownLast = new Map(rollout.targets).get(cluster)?.operation;
  if (
    record.manifest !== base &&
    !record.open &&
    (ownLast === undefined || ownLast !== record.lastOperation)
  ) {
    throw new SlipwayError(
      'refused',
      'It was changed or deleted after the rollout began, which its manifest would undo.',
    );
  }
  return { manifest: await readManifest(runtime, ownerOfRollout(rollout.id), manifest), planned };
}

/** Why the cluster is not healthy, and whether that may yet pass. Undefined when it is healthy. */
export async function findSickness(
  runtime: Runtime,
  cluster: string,
): Promise<{ message: string; mayPass: boolean } | undefined> {
  const record = await runtime.store.clusters.get(cluster);
  const manifest = record && (await appliedManifest(runtime, record));
  // Someone has deleted it on purpose, which says nothing against the change.
  if (!manifest) return undefined;
  try {
    const session = await openStored(runtime, record, manifest);
    const observed = await session.observeOwn();
    if (!observed) return { message: 'The cluster is gone.', mayPass: false };
    const health = await session.call(() => session.driver.health({ ...session.context, observed }));
    if (health.status === 'done') return undefined;
    const message = shorten(
      session.message(health.status === 'failed' ? health.reason : health.progress),
      MESSAGE_LIMIT,
    );
    return { message, mayPass: health.status === 'pending' || record.open !== undefined };
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    return { message: shorten(error.message, MESSAGE_LIMIT), mayPass: error instanceof TransientError };
  }
}

function stateOf({ id, status, error }: Operation): TargetState {
  return { status, operation: id, message: error && shorten(error, MESSAGE_LIMIT) };
}
