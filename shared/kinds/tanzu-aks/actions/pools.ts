import * as z from 'zod';
import type { Difference } from '../../../sdk/compare.ts';
import { SlipwayError } from '../../../sdk/core.ts';
import type { WirePool } from '../api/schemas.ts';
import { POOL_FIELDS } from '../fields/pool.ts';
import { differences, inPlace } from '../fields/traits.ts';
import { editedPool, newPool, readPool } from '../fields/wire.ts';
import type { Pool } from '../spec/pool.ts';
import type { Spec } from '../spec/spec.ts';
import { change, existingPool, poolGoal } from './common.ts';
import { describeEdits } from './cluster.ts';

/** `like` names the pool of the spec to copy, which is how a temporary one is made. */
export const createPool = change({
  goal: poolGoal.extend({ like: z.string() }),
  unmet: ({ pools }, { pool }) => (pools.has(pool) ? undefined : 'the node pool does not exist'),
  send: (api, { place }, { pool, like }, spec) =>
    api.createPool(place, newPool({ ...wantedPool(spec, like), name: pool }, place)),
});

export const updatePool = change({
  goal: poolGoal,
  unmet: (live, { pool }, spec) => describeEdits(editsFor(existingPool(live, pool), spec)),
  send(api, live, { pool }, spec) {
    const fresh = existingPool(live, pool);
    return api.updatePool(live.place, pool, editedPool(fresh, editsFor(fresh, spec)));
  },
});

function editsFor(fresh: WirePool, spec: Spec): Difference[] {
  const wanted = wantedPool(spec, fresh.fullName.name);
  return inPlace(differences(POOL_FIELDS, { observed: readPool(fresh), wanted }));
}

function wantedPool({ nodepool }: Spec, name: string): Pool {
  const pool = nodepool.find((candidate) => candidate.name === name);
  if (!pool) throw new SlipwayError('internal', `The plan names a node pool ${name}, and the spec has none.`);
  return pool;
}
