/** Pools are matched by name, and changed one at a time in an order that never leaves the cluster without a system pool. */
import { asChanges, type Difference } from '../../../sdk/compare.ts';
import { formatPath, type Change } from '../../../sdk/core.ts';
import { step, type TanzuStep } from '../actions/actions.ts';
import { POOL_FIELDS } from '../fields/pool.ts';
import { differences } from '../fields/traits.ts';
import { systemFirst, type Pool } from '../spec/pool.ts';

const TEMPORARY_POOL = 'slipwaytmp';

export interface Reconciliation {
  readonly current: readonly Pool[];
  readonly wanted: readonly Pool[];
  /** The pools that are in a failed phase. They do not count as system pools. */
  readonly failed: ReadonlySet<string>;
  /** Those of them that are to be sent again even if nothing differs. */
  readonly toRepair: ReadonlySet<string>;
}

function poolDifferences(current: Pool, wanted: Pool): Difference[] {
  // A system pool cannot be a spot pool, so there its priority is not left open.
  const implied = wanted.mode === 'SYSTEM' && { scale_set_priority: 'REGULAR' as const };
  return differences(POOL_FIELDS, { observed: current, wanted: { ...wanted, ...implied } });
}

export function needsRecreation(current: Pool, wanted: Pool): boolean {
  return poolDifferences(current, wanted).some(({ effect }) => effect === 'recreate');
}

export function planPools(input: Reconciliation): { steps: TanzuStep[]; changes: Change[] } {
  const { current, wanted, failed, toRepair } = input;
  const existing = new Map(current.map((pool) => [pool.name, pool]));
  const groups = {
    added: [] as Pool[],
    updated: [] as Pool[],
    recreated: [] as Pool[],
    demoted: [] as Pool[],
  };
  for (const pool of systemFirst(wanted)) {
    const old = existing.get(pool.name);
    if (!old) groups.added.push(pool);
    else if (needsRecreation(old, pool)) groups.recreated.push(pool);
    else if (old.mode === 'SYSTEM' && pool.mode === 'USER') groups.demoted.push(pool);
    else if (toRepair.has(pool.name) || settingDifferences(old, pool).length > 0) groups.updated.push(pool);
  }
  const unwanted = current.filter(({ name }) => !wanted.some((pool) => pool.name === name));

  const working = [...current.filter(({ name }) => !failed.has(name)), ...groups.added, ...groups.updated];
  const systemPools = new Set(working.filter(({ mode }) => mode === 'SYSTEM').map(({ name }) => name));
  const updateOf = (pool: Pool): TanzuStep => ({
    ...update(existing.get(pool.name) ?? pool, pool),
    // Azure takes up the work that failed, which may be a roll of the nodes.
    ...(failed.has(pool.name) && { disruptive: true }),
  });
  const steps = [
    ...groups.added.map((pool) => creation(pool, `Add node pool ${pool.name}`)),
    ...groups.updated.map(updateOf),
    ...recreations(groups.recreated, systemPools, freeName([...current, ...wanted])),
    ...groups.demoted.map(updateOf),
    ...unwanted.map(({ name }) => deletion(name, `Delete node pool ${name}`)),
  ];

  const changes = wanted.flatMap((pool, index): Change[] => {
    const old = existing.get(pool.name);
    if (old) return asChanges(settingDifferences(old, pool), ['nodepool', index]);
    return [{ path: formatPath(['nodepool', index]), to: pool, effect: 'in-place' }];
  });
  const removals = unwanted.map(({ name }): Change => ({
    path: 'nodepool',
    from: { name },
    effect: 'delete',
  }));
  return { steps, changes: [...changes, ...removals] };
}

/** System pools come first, so by the time one is recreated as a user pool, its successor exists. */
function recreations(
  pools: readonly Pool[],
  systemPoolsBefore: ReadonlySet<string>,
  temporary: string,
): TanzuStep[] {
  const systemPools = new Set(systemPoolsBefore);
  return pools.flatMap((pool) => {
    const { name } = pool;
    const steps = [
      deletion(name, `Delete node pool ${name}, to recreate it`),
      creation(pool, `Recreate node pool ${name}`),
    ];
    systemPools.delete(name);
    if (pool.mode === 'USER') return steps;
    const isAlone = systemPools.size === 0;
    systemPools.add(name);
    if (!isAlone) return steps;
    return [
      creation(pool, `Add the temporary system pool ${temporary}`, temporary),
      ...steps,
      deletion(temporary, `Delete the temporary system pool ${temporary}`),
    ];
  });
}

/** An interrupted run may have left a temporary pool behind. */
function freeName(pools: readonly Pool[]): string {
  for (let count = 0; ; count += 1) {
    const name = count === 0 ? TEMPORARY_POOL : `tmp${count}`;
    if (!pools.some((pool) => pool.name === name)) return name;
  }
}

/** Node images belong to the upgrade. */
function settingDifferences(current: Pool, wanted: Pool): Difference[] {
  return poolDifferences(current, wanted).filter(({ effect }) => effect !== 'upgrade');
}

function creation(like: Pool, title: string, pool: string = like.name): TanzuStep {
  return step('create-pool', pool, title, { pool, like: like.name });
}

function update(current: Pool, wanted: Pool): TanzuStep {
  const { name: pool, mode } = wanted;
  const verb = settingDifferences(current, wanted).length > 0 ? 'Update' : 'Repair';
  const title =
    current.mode === mode ? `${verb} node pool ${pool}` : `Make ${pool} a ${mode.toLowerCase()} pool`;
  return step('update-pool', pool, title, { pool });
}

function deletion(pool: string, title: string): TanzuStep {
  return { ...step('delete-pool', pool, title, { pool }), destructive: true };
}
