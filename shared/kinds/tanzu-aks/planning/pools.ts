/** Pools are matched by name, and changed one at a time in an order that never leaves the cluster without a system pool. */
import { asChanges, type Difference } from '../../../sdk/compare.ts';
import { formatPath, type Change, type ExistingInput } from '../../../sdk/core.ts';
import { step, type TanzuStep } from '../actions/actions.ts';
import { differences, POOL_FIELDS } from '../fields/mappings.ts';
import { hasFailed, isBeingCreated, isReady } from '../phases.ts';
import { systemFirst, type Pool } from '../spec/pool.ts';
import type { TanzuAks } from '../types.ts';

const TEMPORARY_POOL = 'slipwaytmp';

function poolDifferences(current: Pool, wanted: Pool): Difference[] {
  // A system pool cannot be a spot pool, so there its priority is not left open.
  const implied = wanted.mode === 'SYSTEM' && { scale_set_priority: 'REGULAR' as const };
  return differences(POOL_FIELDS, { observed: current, wanted: { ...wanted, ...implied } });
}

export function needsRecreation(current: Pool, wanted: Pool): boolean {
  return poolDifferences(current, wanted).some(({ effect }) => effect === 'recreate');
}

export function planPools(
  { spec, previous = spec, observed }: ExistingInput<TanzuAks>,
  isUpgrading: boolean,
): { steps: TanzuStep[]; changes: Change[]; notes: string[] } {
  const { cluster, pools } = observed.facts;
  const [current, wanted] = [observed.spec.nodepool, spec.nodepool];
  const existing = new Map(current.map((pool) => [pool.name, pool]));
  const failed = new Set([...pools].filter(([, pool]) => hasFailed(pool)).map(([name]) => name));
  // An upgrade sends failed pools again in any case, and in a broken cluster it is not they that are at fault.
  const mayRepair = isReady(cluster) && !isUpgrading;
  const [added, updated, recreated, demoted]: [Pool[], Pool[], Pool[], Pool[]] = [[], [], [], []];
  for (const pool of systemFirst(wanted)) {
    const old = existing.get(pool.name);
    const needsRepair = mayRepair && failed.has(pool.name);
    if (!old) added.push(pool);
    else if (needsRecreation(old, pool)) recreated.push(pool);
    else if (old.mode === 'SYSTEM' && pool.mode === 'USER') demoted.push(pool);
    else if (needsRepair || settingDifferences(old, pool).length > 0) updated.push(pool);
  }
  const unwanted = [...existing.keys()].filter((name) => !wanted.some((pool) => pool.name === name));

  const working = [...current.filter(({ name }) => !failed.has(name)), ...added, ...updated];
  const updateOf = (pool: Pool): TanzuStep => update(existing.get(pool.name) ?? pool, pool, failed);
  const steps = [
    // A resumed create adds the missing pools itself.
    ...(isBeingCreated(cluster) ? [] : added.map((pool) => creation(pool, `Add node pool ${pool.name}`))),
    ...updated.map(updateOf),
    ...recreations(recreated, working, freeName([...current, ...wanted])),
    ...demoted.map(updateOf),
    ...unwanted.map((name) => deletion(name, `Delete node pool ${name}`)),
  ];

  const changes = wanted.flatMap((pool, index): Change[] => {
    const old = existing.get(pool.name);
    if (old) return asChanges(settingDifferences(old, pool), ['nodepool', index]);
    return [{ path: formatPath(['nodepool', index]), to: pool, effect: 'in-place' }];
  });
  const removals = unwanted.map((name): Change => ({ path: 'nodepool', from: { name }, effect: 'delete' }));
  const notes = unwanted
    .filter((name) => !previous.nodepool.some((pool) => pool.name === name))
    .map(
      (name) =>
        `Node pool ${name} is in neither this manifest nor the last one. Add it to spec.nodepool to keep it.`,
    );
  return { steps, changes: [...changes, ...removals], notes };
}

/** System pools come first, so by the time one is recreated as a user pool, its successor exists. */
function recreations(pools: readonly Pool[], working: readonly Pool[], temporary: string): TanzuStep[] {
  const systemPools = new Set(working.filter(({ mode }) => mode === 'SYSTEM').map(({ name }) => name));
  return pools.flatMap((pool) => {
    const { name } = pool;
    const steps = [
      deletion(name, `Delete node pool ${name}, to recreate it`),
      creation(pool, `Recreate node pool ${name}`),
    ];
    systemPools.delete(name);
    if (pool.mode === 'USER') return steps;
    systemPools.add(name);
    if (systemPools.size > 1) return steps;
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

function update(current: Pool, wanted: Pool, failed: ReadonlySet<string>): TanzuStep {
  const { name: pool, mode } = wanted;
  const verb = settingDifferences(current, wanted).length > 0 ? 'Update' : 'Repair';
  const title =
    current.mode === mode ? `${verb} node pool ${pool}` : `Make ${pool} a ${mode.toLowerCase()} pool`;
  // Azure takes up the work that failed, which may be a roll of the nodes.
  return { ...step('update-pool', pool, title, { pool }), ...(failed.has(pool) && { disruptive: true }) };
}

function deletion(pool: string, title: string): TanzuStep {
  return { ...step('delete-pool', pool, title, { pool }), destructive: true };
}
