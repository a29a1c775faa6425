import { play, type Script } from '../../../sdk/simulator/index.ts';
import { checkPoolChange, completePool } from './azure.ts';
import { ensure } from './protobuf.ts';
import type { Entry, Place } from './organization.ts';
import { inPhase, type Pool } from './schemas.ts';
import { DRAIN_FAILURE, ensureChanged, ensureIdle, existing, firstMeta, hasFailed } from './work.ts';
import { nextMeta, ORG_ID, SECONDS, type World } from './work.ts';

export function createPool(world: World, request: Pool): Pool {
  const { clock, settings } = world;
  const { entry, cluster, pools } = existing(world, clusterOf(request));
  const { name } = request.fullName;
  const isFirst = entry.kubeconfigFrom === undefined;
  ensure(!pools.some(({ fullName }) => fullName.name === name), `node pool ${name} already exists`, 409);
  ensure(!isFirst || request.spec.mode === 'SYSTEM', 'the first node pool must be a system pool');
  // Pools can be created side by side, but not beside other work.
  if (!isFirst && !pools.some(({ status }) => status?.phase === 'CREATING')) ensureIdle(world, entry);

  const pool: Pool = {
    fullName: { ...request.fullName, orgId: ORG_ID },
    meta: firstMeta(world, request, 'np'),
    spec: completePool(request, cluster.spec.config),
    ...inPhase('CREATING'),
  };
  const seconds = cluster.status?.phase === 'READY' ? SECONDS.change : SECONDS.create;
  const startOfCluster = isFirst && {
    cluster: play({ ...cluster, ...inPhase('CREATING') }, [[seconds, inPhase('READY')]], clock),
    kubeconfigFrom: clock.after(seconds + settings.kubeconfigSeconds),
  };
  run(world, { ...entry, ...startOfCluster }, pool, [[seconds, phaseUnderQuota(world, pool)]]);
  return pool;
}

export function updatePool(world: World, request: Pool): Pool {
  const { faults, settings } = world;
  const { entry, cluster, pools } = existing(world, clusterOf(request));
  const old = named(pools, request.fullName.name);
  ensureIdle(world, entry);
  const pool = {
    ...old,
    meta: nextMeta(world, old, request),
    spec: completePool(request, cluster.spec.config),
  };
  checkPoolChange(old.spec, pool.spec);
  if (!hasFailed(old)) ensureChanged(world, old, pool);
  if (pool.spec.mode !== 'SYSTEM') ensureAnotherSystemPool(pools, old);

  const { echoSeconds } = settings;
  if (pool.spec.nodeImageVersion === old.spec.nodeImageVersion) {
    run(world, entry, pool, [
      [echoSeconds, inPhase(pool.spec.count === old.spec.count ? 'UPDATING' : 'RESIZING')],
      [echoSeconds + SECONDS.change, phaseUnderQuota(world, pool)],
    ]);
  } else {
    const fails = faults.take(hasFailed(old) ? 'fail-rollback' : 'fail-upgrade');
    run(world, entry, pool, [
      [echoSeconds, inPhase('UPGRADING')],
      [
        echoSeconds + settings.upgradeSeconds,
        fails ? inPhase('UPGRADE_FAILED', DRAIN_FAILURE) : inPhase('READY'),
      ],
    ]);
  }
  return pool;
}

export function deletePool(world: World, place: Place, name: string): void {
  const { entry, pools } = existing(world, place);
  const pool = named(pools, name);
  ensureIdle(world, entry);
  ensureAnotherSystemPool(pools, pool);
  run(world, entry, { ...pool, ...inPhase('DELETING') }, [[SECONDS.delete, null]]);
}

export function named(pools: Pool[], name: string): Pool {
  const pool = pools.find(({ fullName }) => fullName.name === name);
  ensure(pool, `node pool ${name} was not found`, 404);
  return pool;
}

function ensureAnotherSystemPool(pools: Pool[], leaving: Pool): void {
  const remains = pools.some((pool) => pool !== leaving && pool.spec.mode === 'SYSTEM');
  ensure(remains, 'there has to be at least one system node pool');
}

function phaseUnderQuota({ settings }: World, { spec }: Pool): Partial<Pool> {
  const isOver = settings.sizesOutOfQuota.includes(spec.vmSize);
  return isOver ? inPhase('ERROR', `The quota for ${spec.vmSize} is used up.`) : inPhase('READY');
}

function run({ organization, clock }: World, entry: Entry, pool: Pool, script: Script<Pool>): void {
  const { name } = pool.fullName;
  const timeline = play(pool, script, clock);
  organization.accept({
    ...entry,
    pools: [...entry.pools.filter((other) => other.name !== name), { name, timeline }],
    busyUntil: Math.max(entry.busyUntil, timeline.at(-1)?.from ?? 0),
  });
}

function clusterOf({ fullName }: Pool): Place {
  return { ...fullName, name: fullName.aksClusterName };
}
