/** The phases that make outcomes true: nothing is called done until a look shows it healthy and as wanted. */
import { done, failed, pending, type Progress } from '../../model/driver.ts';
import { SlipwayError } from '../../model/errors.ts';
import { formatSeconds, secondsOf } from '../../model/fields.ts';
import { loadKind } from '../../model/kind.ts';
import type { OperationType } from '../../model/operation.ts';
import type { LockedRecord } from '../../store/records.ts';
import type { DriverSession, Observed } from '../driver-session.ts';
import { secondsToNextLook } from '../polling.ts';
import {
  conclude,
  emptyVault,
  enterNextPhase,
  letGo,
  manifestsOf,
  noteSighting,
  openSession,
  storeDesired,
  type Run,
} from '../run.ts';
import { readPlan } from '../stored.ts';
import { rolledBack } from './endings.ts';
import { beginUpgrade } from './steps.ts';

const HEALTH_DEADLINE_SECONDS = 15 * 60;
const SOAK_LOOK_SECONDS = 30;

/** After the last step of any machine. */
export function verify(run: Run): Promise<number | undefined> {
  const { type } = run.lease.record.open;
  const judge = JUDGE_OF[type] ?? matchesSpec;
  return watch(run, judge, (record) => {
    if (type === 'delete') {
      record.open.changed = true;
      letGo(record);
    } else {
      storeDesired(record);
      // Stopping, starting or a task says nothing about the rest of the spec.
      if (judge === matchesSpec) record.state = 'ready';
      record.open.isInSync = judge === matchesSpec;
    }
    conclude(record, { status: 'succeeded' }, run.runtime.clock.now());
  });
}

/** Between an upgrade's steps and its commit. */
export async function gate(run: Run): Promise<number | undefined> {
  await run.lease.update(beginUpgrade);
  const { steps } = await readPlan(run.runtime, run.lease.record);
  return watch(run, hasVersion, (record) => enterNextPhase(record, steps, run.runtime.clock.now()));
}

export function rollbackGate(run: Run): Promise<number | undefined> {
  return watch(run, hasVersion, (record) => {
    storeDesired(record);
    rolledBack(record, run.runtime.clock.now());
  });
}

/** From here on the upgrade stands, whatever becomes of the apply's other edits. */
export async function commit(run: Run): Promise<undefined> {
  const { runtime, lease } = run;
  const { desired, previous = desired } = await manifestsOf(run);
  const driver = await (await loadKind(runtime.kinds, desired.kind)).loadDriver();
  const upgraded = { ...previous, spec: driver.upgradedSpec(previous.spec, desired.spec) };
  const manifest = await runtime.store.documents.put(lease.record.name, upgraded);
  const { steps } = await readPlan(runtime, lease.record);
  await lease.update((record) => {
    Object.assign(record, { manifest, rejectedUpgrade: undefined });
    record.open.changed = true;
    if (record.open.upgrade) record.open.upgrade.stage = 'committed';
    enterNextPhase(record, steps, runtime.clock.now());
  });
}

/** How long a gate may take: the time to become healthy, and the time to stay so. */
export async function gateSeconds(run: Run): Promise<{ soak: number; deadline: number }> {
  const { desired, previous } = await manifestsOf(run);
  const soaks = [desired, previous].map((manifest) => secondsOf(manifest?.lifecycle.upgrade.soak ?? '0s'));
  // The longer of the two, so that a manifest cannot shorten the soak of its own upgrade.
  const soak = run.lease.record.open.phase === 'verify' ? 0 : Math.max(...soaks);
  const health = desired.lifecycle.deadlines?.health;
  return { soak, deadline: soak + (health === undefined ? HEALTH_DEADLINE_SECONDS : secondsOf(health)) };
}

type Judge = (session: DriverSession, observed: Observed | undefined) => Progress;

async function watch(
  run: Run,
  judge: Judge,
  pass: (record: LockedRecord) => void,
): Promise<number | undefined> {
  const { runtime, lease } = run;
  const { clock } = runtime;
  const [session, { soak, deadline }] = await Promise.all([openSession(run), gateSeconds(run)]);
  const observed = await session.observeOwn();
  const verdict = await session.call(() => judge(session, observed));
  if (verdict.status === 'failed') {
    throw new SlipwayError('vendor', `The cluster is not healthy. ${session.message(verdict.reason)}`);
  }

  const { phaseSince, healthySince = clock.now() } = lease.record.open;
  if (verdict.status === 'pending') {
    const progress = session.message(verdict.progress);
    if (clock.secondsSince(phaseSince) >= deadline) {
      throw new SlipwayError(
        'vendor',
        `The cluster did not become healthy within ${formatSeconds(deadline)}. Last seen: ${progress}`,
      );
    }
    await lease.update(({ open }) => void Object.assign(open, { progress, healthySince: undefined }));
    return secondsToNextLook(clock.secondsSince(phaseSince), undefined);
  }

  const soakLeft = soak - clock.secondsSince(healthySince);
  if (soakLeft > 0) {
    const progress = `Healthy; it has to stay so for ${formatSeconds(soak)}.`;
    await lease.update(({ open }) => void Object.assign(open, { progress, healthySince }));
    return Math.min(soakLeft, SOAK_LOOK_SECONDS);
  }

  if (!observed) await emptyVault(run);
  const sighting = await noteSighting(run, session, observed);
  await lease.update((record) => {
    sighting(record);
    pass(record);
  });
  return undefined;
}

const isGone: Judge = ({ kind }, observed) =>
  observed ? pending(`${kind.title} still shows the cluster.`) : done;

const hasPower = healthyAnd(({ driver, context }, observed) =>
  driver.planPower?.({ ...context, observed }).map(({ title }) => title),
);

const matchesSpec = healthyAnd(({ driver, context }, observed) =>
  driver.plan({ ...context, previous: context.spec, observed }).steps.map(({ title }) => title),
);

const hasVersion = healthyAnd(({ driver, context }, observed) =>
  driver
    .plan({ ...context, previous: context.spec, observed })
    .changes.filter(({ effect }) => effect === 'upgrade')
    .map(({ path }) => `change ${path}`),
);

const isHealthy = healthyAnd(() => []);

const JUDGE_OF: Partial<Record<OperationType, Judge>> = {
  delete: isGone,
  stop: hasPower,
  start: hasPower,
  restore: isHealthy,
  rotate: isHealthy,
  // A sick cluster's backup is still a backup.
  backup: ({ kind }, observed) => (observed ? done : failed(`${kind.title} no longer has it.`)),
};

function healthyAnd(leftToDo: (session: DriverSession, observed: Observed) => string[] | undefined): Judge {
  return (session, observed) => {
    if (!observed) return failed(`${session.kind.title} no longer has it.`);
    const health = session.driver.health({ ...session.context, observed });
    if (health.status !== 'done') return health;
    const left = leftToDo(session, observed) ?? [];
    return left.length === 0 ? done : pending(`It is not yet as wanted. Left to do: ${left.join('; ')}.`);
  };
}
