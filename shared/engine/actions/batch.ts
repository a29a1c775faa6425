/** An action for the clusters that match a selector. Each gets an ordinary operation, whatever the others do. */
import pLimit from 'p-limit';
import type { ClusterAction } from '../../model/action.ts';
import { attributionOf } from '../../model/attribution.ts';
import { digestOf } from '../../model/digest.ts';
import { shorten, SlipwayError } from '../../model/errors.ts';
import { sameJson } from '../../model/json.ts';
import type { Operation } from '../../model/operation.ts';
import { MAX_ROLLOUT_TARGETS } from '../../model/rollout.ts';
import { parseSelector } from '../../model/selector.ts';
import type { Batch, BatchMember } from '../../store/batches.ts';
import type { ClusterRecord } from '../../store/records.ts';
import { orError } from '../errors.ts';
import { findOperation, requireOperation } from '../operations/report.ts';
import { operationIdFor, type Caller } from '../operations/submit.ts';
import { AT_ONCE, MESSAGE_LIMIT, STARTS_PER_TASK } from '../rollouts/targets.ts';
import type { Runtime } from '../runtime.ts';
import { fleet, readManifest, requireCluster } from '../stored.ts';
import { parseAction } from './input.ts';
import { perform } from './perform.ts';

export function isAboutOpenOperation({ action }: ClusterAction): boolean {
  return action === 'cancel' || action === 'approve' || action === 'reject';
}

/** Returns the batch's id. */
export async function openBatch(runtime: Runtime, action: ClusterAction, caller: Caller): Promise<string> {
  const { batches } = runtime.store;
  const id = `batch-${digestOf(caller.idempotencyKey).slice(0, 20)}`;
  if (await batches.get(id)) return id;
  const records =
    'selector' in action && action.selector
      ? await selected(runtime, action, action.selector)
      : [await requireCluster(runtime, action.name ?? '')];
  const members = records.map(({ name, marker, open, aside }): BatchMember => ({
    marker,
    cluster: name,
    status: 'pending',
    operation: isAboutOpenOperation(action) ? ((aside ?? open)?.id ?? '') : undefined,
  }));
  await batches.save({
    id,
    revision: 0,
    action,
    requestedBy: caller.requestedBy,
    createdAt: runtime.clock.now(),
    members,
  });
  return id;
}

async function selected(runtime: Runtime, action: ClusterAction, selector: string): Promise<ClusterRecord[]> {
  const matching: ClusterRecord[] = [];
  for await (const record of fleet(runtime)) {
    if (await matches(runtime, record, selector)) matching.push(record);
  }
  if (matching.length === 0 && !('allow_empty' in action && action.allow_empty))
    throw new SlipwayError(
      'invalid',
      `No cluster matches "${selector}". If that is no error, add "allow_empty": true.`,
    );
  if (matching.length > MAX_ROLLOUT_TARGETS) {
    throw new SlipwayError(
      'too-large',
      `${matching.length} clusters match, past the limit of ${MAX_ROLLOUT_TARGETS}. Narrow the selector.`,
    );
  }
  const concerned = await pLimit(AT_ONCE).map(matching, (record) => concerns(runtime, action, record));
  return matching.filter((_record, index) => concerned[index]);
}

/** A cancel is for the clusters with an open operation, and a retry for those whose last one did not succeed. */
async function concerns(
  runtime: Runtime,
  { action }: ClusterAction,
  record: ClusterRecord,
): Promise<boolean> {
  if (action === 'cancel') return record.open !== undefined;
  if (action !== 'retry' || record.state === 'needs-attention') return true;
  return !record.open && (await findOperation(runtime, record.lastOperation ?? ''))?.status !== 'succeeded';
}

/** Starts some more of the batch's operations, and reads those that are open. */
export async function advanceBatch(runtime: Runtime, id: string): Promise<Batch & { action: ClusterAction }> {
  const batch = await runtime.store.batches.get(id);
  if (!batch) throw new Error(`${id} is missing from the table.`);
  const action = parseAction(batch.action, runtime.kinds) as ClusterAction;
  const asker = { ...attributionOf(action), requestedBy: batch.requestedBy, idempotencyKey: id };
  const starting = batch.members.filter(({ status }) => status === 'pending').slice(0, STARTS_PER_TASK);

  const members = await pLimit(AT_ONCE).map(batch.members, async (member): Promise<BatchMember> => {
    const { cluster, operation = '', status } = member;
    if (status === 'running' || status === 'waiting')
      return memberOf(await requireOperation(runtime, operation));
    if (!starting.includes(member)) return member;
    const result = await orError(start(runtime, action, member, asker));
    if (!result) return { cluster, status: 'skipped' };
    if (!(result instanceof SlipwayError)) return memberOf(result);
    return { cluster, status: 'rejected', error: shorten(result.message, MESSAGE_LIMIT) };
  });
  if (sameJson(members, batch.members) || (await runtime.store.batches.save({ ...batch, members })))
    return { ...batch, action, members };
  // Another delivery's execution wrote first, and both must end alike.
  return advanceBatch(runtime, id);
}

/** Returns undefined for a cluster that has been relabelled, removed or replaced by another while it waited its turn. */
async function start(
  runtime: Runtime,
  action: ClusterAction,
  member: BatchMember,
  asker: Caller,
): Promise<Operation | undefined> {
  const { cluster, marker, operation } = member;
  const named = { ...action, name: cluster };
  if (operation !== undefined) return perform(runtime, named, asker, operation);
  const earlier = await findOperation(runtime, operationIdFor(cluster, asker.idempotencyKey));
  if (earlier) return earlier;

  const record = await requireCluster(runtime, cluster);
  if (
    record.marker !== marker ||
    !(await matches(runtime, record, 'selector' in action ? action.selector : undefined))
  )
    return undefined;
  // The generation refuses it if the labels change between this check and the lock.
  return perform(runtime, named, { ...asker, planned: { generation: record.generation } });
}

async function matches(
  runtime: Runtime,
  { name, manifest }: ClusterRecord,
  selector: string = '',
): Promise<boolean> {
  return (
    manifest !== undefined &&
    parseSelector(selector)?.((await readManifest(runtime, name, manifest)).labels) === true
  );
}

function memberOf({ cluster, id, status, error }: Operation): BatchMember {
  return { cluster, operation: id, status, error: error && shorten(error, MESSAGE_LIMIT) };
}
