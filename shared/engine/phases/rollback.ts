import { SlipwayError } from '../../model/errors.ts';
import type { Step } from '../../model/plan.ts';
import type { DriverSession, Poll, Present } from '../drivers/session.ts';
import { orRefusal } from '../errors.ts';
import { inPhase } from '../planning/plan.ts';
import { readManifest, readOptionalManifest, readPlan } from '../stored.ts';
import type { RollbackOption } from '../workflow/events.ts';
import { forRollback, manifestsOf, pollCluster, sessionOf, type Run } from './session.ts';

type RollbackSteps = { readonly steps: Step[] } | { readonly impossible: string };

/** Plans the rollback from what is there now, which need not be where the upgrade was meant to stop. */
export async function planRollback(run: Run): Promise<number | undefined> {
  const { runtime, lease } = run;
  const session = await sessionOf(run);
  const poll = await pollCluster(run, session);
  if (typeof poll === 'number') return poll;
  const found = await rollbackSteps(poll);
  if ('impossible' in found)
    return lease.apply({
      type: 'failed',
      failure: { cause: 'error', code: 'refused', message: found.impossible },
    });

  const steps = session.concealSteps(found.steps);
  const { changes } = await readPlan(runtime, lease.record);
  const driverVersion = session.driver.version;
  const plan = await runtime.store.documents.put(lease.record.name, { driverVersion, steps, changes });
  return lease.apply({ type: 'rollbackPlanned', plan, steps });
}

export async function rollbackSteps(poll: Poll): Promise<RollbackSteps> {
  const { session, observed } = poll;
  if (!observed) return { impossible: `${session.kind.title} no longer has the cluster.` };
  const plan = await askDriver(poll, session.context.flags.restoreBackup);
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
    const poll = await session.poll();
    if (!poll.observed) return 'unknown';
    const plain = await askDriver(poll, false);
    const isProtected = session.context.lifecycle.deletion_protection;
    if ('steps' in plain)
      return isProtected && plain.steps.some((step) => step.destructive) ? 'impossible' : 'possible';
    if ('impossible' in (await askDriver(poll, true))) return 'impossible';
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
  const from = open.rollingBack ? undefined : open.upgrade?.from;
  const [before, upgraded] = open.rollingBack ? [desired, previous] : [previous, desired];
  const old = (await readOptionalManifest(run.runtime, name, from)) ?? before;
  const { lifecycle } = await readManifest(run.runtime, name, manifest);
  return sessionOf(run, forRollback({ ...old, lifecycle }, { ...upgraded, lifecycle }));
}

async function askDriver({ session, observed }: Present, restoreBackup?: boolean): Promise<RollbackSteps> {
  const { driver, context } = session;
  const input = { ...context, flags: { ...context.flags, restoreBackup }, observed };
  const plan = await orRefusal(session.call(() => driver.upgrade.planRollback(input)));
  if (plan instanceof SlipwayError) return { impossible: plan.message };
  return 'impossible' in plan ? { impossible: session.message(plan.impossible) } : plan;
}
