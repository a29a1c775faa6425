import { SlipwayError, TransientError } from '../../model/errors.ts';
import type { Step } from '../../model/plan.ts';
import type { DriverSession, Observed } from '../drivers/session.ts';
import { upgradesOf } from '../drivers/upgrades.ts';
import { inPhase } from '../planning/plan.ts';
import { readManifest, readPlan } from '../stored.ts';
import type { RollbackOption } from '../workflow/events.ts';
import type { Run } from './run.ts';
import { forRollback, manifestsOf, pollCluster, sessionOf } from './session.ts';

type RollbackSteps = { readonly steps: Step[] } | { readonly impossible: string };

/** Plans the rollback from what is there now, which need not be where the upgrade was meant to stop. */
export async function planRollback(run: Run): Promise<number | undefined> {
  const { runtime, lease } = run;
  const session = await sessionOf(run);
  const { observed, wait } = await pollCluster(run, session);
  if (wait !== undefined) return wait;
  const found = await rollbackSteps(session, observed);
  if ('impossible' in found) {
    await lease.apply({
      type: 'failed',
      failure: { cause: 'error', code: 'refused', message: found.impossible },
    });
    return undefined;
  }

  const steps = session.concealSteps(found.steps);
  const { changes } = await readPlan(runtime, lease.record);
  const plan = await runtime.store.documents.put(lease.record.name, {
    driverVersion: session.driver.version,
    steps,
    changes,
  });
  await lease.apply({ type: 'rollbackPlanned', plan, steps });
  return undefined;
}

export async function rollbackSteps(
  session: DriverSession,
  observed: Observed | undefined,
): Promise<RollbackSteps> {
  if (!observed) return { impossible: `${session.kind.title} no longer has the cluster.` };
  const plan = await askDriver(session, observed, session.context.flags.restoreBackup);
  if ('impossible' in plan) return plan;
  const destructive = plan.steps.find((step) => step.destructive);
  if (destructive && session.context.lifecycle.deletion_protection)
    return { impossible: session.message(`Deletion protection rules out "${destructive.title}".`) };
  return { steps: inPhase('rollback', plan.steps) };
}

/** Asks the driver now, so that an error offers only a command that can work. */
export async function findRollbackOption(run: Run): Promise<RollbackOption> {
  try {
    const session = await openRollbackSession(run);
    const observed = await session.observeOwn();
    if (!observed) return 'unknown';
    const plain = await askDriver(session, observed, false);
    const isProtected = session.context.lifecycle.deletion_protection;
    if ('steps' in plain)
      return isProtected && plain.steps.some((step) => step.destructive) ? 'impossible' : 'possible';
    if ('impossible' in (await askDriver(session, observed, true))) return 'impossible';
    return isProtected ? 'needs-backup-and-is-protected' : 'needs-backup';
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    return 'unknown';
  }
}

/** As a `slipway rollback` would open it: under the stored lifecycle. */
async function openRollbackSession(run: Run): Promise<DriverSession> {
  const { name, open, manifest = '{}' } = run.lease.record;
  const { desired, previous = desired } = await manifestsOf(run);
  const from = open.upgrade?.from;
  const old = open.rollingBack
    ? desired
    : from === undefined
      ? previous
      : await readManifest(run.runtime, name, from);
  const { lifecycle } = await readManifest(run.runtime, name, manifest);
  const upgraded = open.rollingBack ? previous : desired;
  return sessionOf(run, forRollback({ ...old, lifecycle }, { ...upgraded, lifecycle }));
}

async function askDriver(
  session: DriverSession,
  observed: Observed,
  restoreBackup: boolean | undefined,
): Promise<RollbackSteps> {
  const { driver, context } = session;
  const flags = { ...context.flags, restoreBackup };
  try {
    const plan = await session.call(() => upgradesOf(driver).planRollback({ ...context, flags, observed }));
    return 'impossible' in plan ? { impossible: session.message(plan.impossible) } : plan;
  } catch (error) {
    if (!(error instanceof SlipwayError) || error instanceof TransientError) throw error;
    return { impossible: error.message };
  }
}
