/**
 * After a change, the API may show the new spec under the old READY, or no change at all. So each change is noted,
 * and no read is believed until its subject has been seen in another phase, or a settling period has passed.
 */
import { SlipwayError, TransientError, type Context, type StartContext } from '../../sdk/core.ts';
import { placeOf, type WireCluster, type WirePool } from './api/answers.ts';
import { TanzuApi } from './api/client.ts';
import { VENDOR } from './api/http.ts';
import { Refusal } from './api/transport.ts';
import { findOwn } from './ownership.ts';
import { hasFailed, isReady, NO_PHASE, phaseOf } from './phases.ts';
import type { Look, TanzuAks } from './types.ts';

const SETTLING_SECONDS = 90;

export const UNCONFIRMED = `${VENDOR} does not show the last change yet.`;

/** Our cluster, if it exists. Ask `mayBeStale` before believing the answer. `pool` is one that the step is about. */
export async function takeLook(context: Context<TanzuAks>, pool?: string): Promise<Look | undefined> {
  const cluster = await findOwn(context);
  // A not-found may be false, so it is no witness of a change.
  if (!cluster) return undefined;
  const look = await withPools(context, cluster, pool);
  const { lastWrite, restingVersion } = context.state;
  if (lastWrite && mayBeStale(context)) {
    const { phase } = stateOf(look, lastWrite.pool);
    const isWitnessed = phase !== lastWrite.phase && phase !== NO_PHASE;
    if (isWitnessed) await context.saveState({ lastWrite: { ...lastWrite, isWitnessed } });
  }
  const { version } = cluster.spec.config;
  if (version !== restingVersion && (isReady(cluster) || hasFailed(cluster)) && !mayBeStale(context))
    await context.saveState({ restingVersion: version });
  return look;
}

export function mayBeStale({ state: { lastWrite }, clock }: Context<TanzuAks>): boolean {
  return (
    lastWrite !== undefined && !lastWrite.isWitnessed && clock.secondsSince(lastWrite.at) < SETTLING_SECONDS
  );
}

/**
 * Whether this step's change arrived, though its reply did not. The spec cannot tell: an upgrade that has failed
 * meanwhile leaves it as it was.
 */
export function hasArrived({ state: { lastWrite }, stepId }: StartContext<TanzuAks>, look: Look): boolean {
  return lastWrite?.stepId === stepId && stateOf(look, lastWrite.pool).generation !== lastWrite.generation;
}

/** Sends one change to the named pool, or to the cluster itself. */
export async function write<Result>(
  context: StartContext<TanzuAks>,
  look: Look | undefined,
  pool: string | undefined,
  mutation: (api: TanzuApi) => Promise<Result>,
): Promise<Result> {
  const { stepId, clock, state } = context;
  const note = { stepId, pool, ...stateOf(look, pool) };
  await context.saveState({ lastWrite: { ...note, at: clock.now() } });
  const result = await context
    .send(() => mutation(new TanzuApi(context)))
    .catch(async (error: unknown) => {
      const hadNoEffect = error instanceof TransientError ? error.hadNoEffect : error instanceof SlipwayError;
      if (hadNoEffect) await context.saveState({ lastWrite: state.lastWrite });
      // Someone got in between, with an edit, an operation or a cluster of the name. The next look tells which.
      const isConflict = error instanceof Refusal && error.status === 409;
      throw isConflict ? new TransientError(error.message, { hadNoEffect: true }) : error;
    });
  await context.saveState({ lastWrite: { ...note, at: clock.now() } });
  return result;
}

export function subjectIn(
  look: Look | undefined,
  pool: string | undefined,
): WireCluster | WirePool | undefined {
  return pool === undefined ? look?.cluster : look?.pools.get(pool);
}

function stateOf(look: Look | undefined, pool: string | undefined): { phase?: string; generation?: string } {
  const subject = subjectIn(look, pool);
  if (!subject) return {};
  return {
    phase: phaseOf(subject),
    generation: String(subject.meta?.generation ?? subject.meta?.resourceVersion),
  };
}

/** A pool that Slipway knows of is absent only if the list leaves it out and a read by its name finds nothing. */
async function withPools(
  context: Context<TanzuAks>,
  cluster: WireCluster,
  subject: string | undefined,
): Promise<Look> {
  const { spec, previous = spec } = context;
  const api = new TanzuApi(context);
  const place = placeOf(cluster);
  const listed = await api.pools(place);
  const pools = new Map(listed?.map((pool) => [pool.fullName.name, pool]));
  // Its pools go before it does.
  if (phaseOf(cluster) === 'DELETING') return { place, cluster, pools };
  if (!listed) throw new TransientError(`${VENDOR} shows the cluster, but not its node pools.`);

  const known = new Set(
    [...spec.nodepool, ...previous.nodepool].map(({ name }) => name).concat(subject ?? []),
  );
  for (const name of known) {
    if (!pools.has(name) && (await api.pool(place, name)))
      throw new TransientError(`${VENDOR} has node pool ${name}, but leaves it out of its list.`);
  }
  return { place, cluster, pools };
}
