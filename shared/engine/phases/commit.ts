import { kindNamed, load } from '../../model/kind.ts';
import { upgradesOf } from '../drivers/upgrades.ts';
import { readPlan } from '../stored.ts';
import type { Run } from './run.ts';
import { manifestsOf } from './session.ts';

/** Stores the upgraded version, without the apply's other edits. */
export async function commit(run: Run): Promise<undefined> {
  const { runtime, lease } = run;
  const { desired, previous = desired } = await manifestsOf(run);
  const driver = await load(kindNamed(runtime.kinds, desired.kind).driver);
  const upgraded = { ...previous, spec: upgradesOf(driver).specAfter(previous.spec, desired.spec) };
  const manifest = await runtime.store.documents.put(lease.record.name, upgraded);
  const { steps } = await readPlan(runtime, lease.record);
  await lease.apply({ type: 'committed', manifest, steps });
}
