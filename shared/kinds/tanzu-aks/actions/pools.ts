import * as z from 'zod';
import { done, failed, pending, type Action } from '../../../model/driver.ts';
import { SlipwayError } from '../../../model/errors.ts';
import type { WirePool } from '../api/answers.ts';
import { POOL_FIELDS } from '../fields/pool.ts';
import { differences, type Difference } from '../fields/traits.ts';
import { editedPool, newPool, readPool } from '../fields/wire.ts';
import { hasFailed, phaseOf, troubleOf } from '../phases.ts';
import type { Pool } from '../spec/pool.ts';
import type { Spec } from '../spec/spec.ts';
import type { Look, TanzuAks } from '../types.ts';
import { change, withLook } from './change.ts';
import { describeEdits } from './cluster.ts';

export const poolGoal = z.object({ pool: z.string() });
type PoolGoal = z.infer<typeof poolGoal>;

export const MISSING = 'the node pool does not exist';

/** `like` names the pool of the spec to copy, which is how a temporary one is made. */
export const createPool = change({
  goal: poolGoal.extend({ like: z.string() }),
  shortfall: ({ pools }, { pool }) => (pools.has(pool) ? undefined : MISSING),
  send: (api, { place }, { pool, like }, spec) =>
    api.createPool(place, newPool({ ...wantedPool(spec, like), name: pool }, place)),
});

export const updatePool = change({
  goal: poolGoal,
  shortfall({ pools }, { pool }, spec) {
    const fresh = pools.get(pool);
    return fresh ? describeEdits(editsFor(fresh, spec)) : MISSING;
  },
  send(api, look, { pool }, spec) {
    const fresh = existingPool(look, pool);
    return api.updatePool(look.place, pool, editedPool(fresh, editsFor(fresh, spec)));
  },
});

export const deletePool: Action<TanzuAks, PoolGoal> = {
  ...change({
    goal: poolGoal,
    shortfall: ({ pools }, { pool }) => (pools.has(pool) ? 'the node pool is still there' : undefined),
    send: (api, { place }, { pool }) => api.deletePool(place, pool),
  }),

  check: (context, { pool: name }) =>
    withLook(context, ({ pools }) => {
      const pool = pools.get(name);
      if (!pool) return done;
      if (hasFailed(pool)) return failed(`Node pool ${name} could not be deleted.${troubleOf(pool)}`);
      return pending(`Node pool ${name} is ${phaseOf(pool)}.`);
    }),
};

export function existingPool({ pools }: Look, name: string): WirePool {
  const pool = pools.get(name);
  if (!pool) throw new SlipwayError('vendor', `Node pool ${name} has disappeared.`);
  return pool;
}

function editsFor(fresh: WirePool, spec: Spec): Difference[] {
  const wanted = wantedPool(spec, fresh.fullName.name);
  return differences(POOL_FIELDS, readPool(fresh), wanted).filter(({ effect }) => effect === 'in-place');
}

function wantedPool({ nodepool }: Spec, name: string): Pool {
  const pool = nodepool.find((candidate) => candidate.name === name);
  if (!pool) throw new SlipwayError('internal', `The plan names a node pool ${name}, and the spec has none.`);
  return pool;
}
