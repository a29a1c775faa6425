import { SlipwayError } from '../../model/errors.ts';
import type { Step } from '../../model/plan.ts';
import type { DriverSession } from '../driver-session.ts';
import { inPhase } from '../planning.ts';
import { enterNextPhase, openSession, type Run } from '../run.ts';
import { readPlan } from '../stored.ts';

/** Plans the way back from what is there now, which need not be where the upgrade was meant to stop. */
export async function planRollback(run: Run): Promise<undefined> {
  const { runtime, lease } = run;
  const session = await openSession(run);
  const steps = session.concealSteps(await rollbackSteps(session));
  const { changes } = await readPlan(runtime, lease.record);
  const plan = await runtime.store.documents.put(lease.record.name, {
    driverVersion: session.driver.version,
    steps,
    changes,
  });
  await lease.update((record) => {
    Object.assign(record.open, { plan, cursor: 0 });
    enterNextPhase(record, steps, runtime.clock.now());
  });
}

export async function rollbackSteps(session: DriverSession): Promise<Step[]> {
  const observed = await session.observeOwn();
  if (!observed) throw new SlipwayError('vendor', `${session.kind.title} no longer has the cluster.`);
  const plan = await session.call(() => session.driver.planRollback({ ...session.context, observed }));
  if ('impossible' in plan) throw new SlipwayError('refused', session.message(plan.impossible));
  return inPhase('rollback', plan.steps);
}
