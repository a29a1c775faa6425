/**
 * After a change, the API may show the new spec under the old READY, or no change at all. So each change is saved as
 * `lastWrite`, and reads count as stale until its subject shows another phase, or a settling period has passed.
 */
import { TransientError } from '../../sdk/core.ts';
import type { ActionContext, Context, Progress, StartContext } from '../../sdk/core.ts';
import { underWay, type UnderWay } from '../../sdk/ensure.ts';
import { placeOf, type WireCluster } from './api/schemas.ts';
import * as api from './api/client.ts';
import { hadNoEffect, Refusal } from '../../sdk/rejections.ts';
import { findOwn } from './ownership.ts';
import { hasFailed, isReady, NO_PHASE, phaseOf, readinessForChange, type Subject } from './phases.ts';
import { VENDOR, type LiveCluster, type TanzuAks } from './types.ts';

const SETTLING_SECONDS = 90;

export const UNCONFIRMED = `${VENDOR} does not show the last change yet.`;

/** Our cluster, if it exists. Check `mayBeStale` before relying on it. `pool` is one that the step is about. */
export async function readLive(context: Context<TanzuAks>, pool?: string): Promise<LiveCluster | undefined> {
  const cluster = await findOwn(context);
  // A not-found may be false, so it does not show that a change has begun.
  if (!cluster) return undefined;
  const live = await withPools(context, cluster, pool);
  const { lastWrite, restingVersion } = context.state;
  if (lastWrite && mayBeStale(context)) {
    const { phase } = stateOf(subjectIn(live, lastWrite.pool));
    const isWitnessed = phase !== lastWrite.phase && phase !== NO_PHASE;
    if (isWitnessed) await context.saveState({ lastWrite: { ...lastWrite, isWitnessed } });
  }
  const { version } = cluster.spec.config;
  if (version !== restingVersion && (isReady(cluster) || hasFailed(cluster)) && !mayBeStale(context))
    await context.saveState({ restingVersion: version });
  return live;
}

export function mayBeStale({ state: { lastWrite }, clock }: Context<TanzuAks>): boolean {
  return (
    lastWrite !== undefined && !lastWrite.isWitnessed && clock.secondsSince(lastWrite.at) < SETTLING_SECONDS
  );
}

/** The step's change arrived, though its response did not, or the cluster cannot take one now. */
export function reasonNotToSend(
  context: ActionContext<TanzuAks>,
  live: LiveCluster,
): UnderWay | Progress | undefined {
  const { lastWrite } = context.state;
  const { generation } = stateOf(subjectIn(live, lastWrite?.pool));
  // The spec cannot tell: an upgrade that has failed meanwhile leaves it as it was.
  if (lastWrite?.stepId === context.stepId && generation !== lastWrite.generation)
    return underWay('The change has arrived.');
  const readiness = readinessForChange(live);
  return readiness.status === 'done' ? undefined : readiness;
}

/** Sends one change to the named pool, or to the cluster itself. */
export async function write<Result>(
  context: StartContext<TanzuAks>,
  live: LiveCluster | undefined,
  pool: string | undefined,
  mutation: () => Promise<Result>,
): Promise<Result> {
  const { stepId, clock, state } = context;
  const note = { stepId, pool, ...stateOf(subjectIn(live, pool)) };
  await context.saveState({ lastWrite: { ...note, at: clock.now() } });
  const result = await context.send(mutation).catch(async (error: unknown) => {
    if (hadNoEffect(error)) await context.saveState({ lastWrite: state.lastWrite });
    // A concurrent edit, a running operation, or a new cluster of the name. The next poll tells which.
    const isConflict = error instanceof Refusal && error.status === 409;
    throw isConflict ? new TransientError(error.message, { hadNoEffect: true }) : error;
  });
  await context.saveState({ lastWrite: { ...note, at: clock.now() } });
  return result;
}

export function subjectIn(live: LiveCluster | undefined, pool: string | undefined): Subject | undefined {
  return pool === undefined ? live?.cluster : live?.pools.get(pool);
}

function stateOf(subject: Subject | undefined): { phase?: string; generation?: string } {
  if (!subject) return {};
  const { generation, resourceVersion } = subject.meta ?? {};
  return { phase: phaseOf(subject), generation: String(generation ?? resourceVersion) };
}

/** A pool that Slipway knows of is absent only if the list leaves it out and a read by its name finds nothing. */
async function withPools(
  context: Context<TanzuAks>,
  cluster: WireCluster,
  subject: string | undefined,
): Promise<LiveCluster> {
  const { spec, previous = spec } = context;
  const place = placeOf(cluster);
  const listed = await api.pools(context, place);
  const pools = new Map(listed?.map((pool) => [pool.fullName.name, pool]));
  // Its pools go before it does.
  if (phaseOf(cluster) === 'DELETING') return { place, cluster, pools };
  if (!listed) throw new TransientError(`${VENDOR} shows the cluster, but not its node pools.`);

  const known = [...spec.nodepool, ...previous.nodepool].map(({ name }) => name);
  for (const name of new Set(known.concat(subject ?? []))) {
    if (!pools.has(name) && (await api.pool(context, place, name)))
      throw new TransientError(`${VENDOR} has node pool ${name}, but leaves it out of its list.`);
  }
  return { place, cluster, pools };
}
