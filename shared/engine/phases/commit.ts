import { kindNamed } from '../../model/kind.ts';
import { isLastHop } from '../../store/open-operation.ts';
import { loadDriver } from '../drivers/results.ts';
import { readPlan } from '../stored.ts';
import { manifestsOf, type Run } from './session.ts';

/** Stores the upgraded version, without the apply's other edits. */
export async function commit(run: Run): Promise<undefined> {
  const { runtime, lease } = run;
  const { documents } = runtime.store;
  const { name, open } = lease.record;
  const { desired, previous = desired } = await manifestsOf(run);
  const driver = await loadDriver(kindNamed(runtime.kinds, desired.kind));
  const upgraded = { ...previous, spec: driver.upgrade.specAfter(previous.spec, desired.spec) };
  const manifest = await documents.put(name, upgraded);
  const plan = await readPlan(runtime, lease.record);
  if (isLastHop(open.hops)) return lease.apply({ type: 'committed', manifest, steps: plan.steps });

  const rest = await documents.put(name, { ...plan, steps: plan.steps.slice(open.cursor) });
  return lease.apply({ type: 'hopCommitted', manifest, rest });
}
