import type { Operation } from '../../model/operation.ts';
import { waitingChangeOf } from '../../store/records.ts';
import { refused } from '../errors.ts';
import { assertWaitingPlanIs } from '../policy/guards.ts';
import type { Runtime } from '../runtime.ts';
import { requireCluster } from '../stored.ts';
import { decide, deciderOf, type Caller } from './record.ts';
import { findOperation, reportChange, requireOperation } from './report.ts';

/** Ends the waiting change, with the caller's message as the reason. `expected` is as for a cancel. */
export async function reject(
  runtime: Runtime,
  name: string,
  digest: string | undefined,
  caller: Caller,
  expected?: string,
): Promise<Operation> {
  for (;;) {
    const record = await requireCluster(runtime, name);
    const change = waitingChangeOf(record);
    if (expected && change?.open.id !== expected) return requireOperation(runtime, expected);
    if (!change || expected === '') {
      // The response to the first attempt may have been lost.
      const newest = await findOperation(
        runtime,
        (record.aside ?? record.open)?.id ?? record.lastOperation ?? '',
      );
      const last = newest?.decisions?.at(-1);
      if (
        newest &&
        last?.action === 'reject' &&
        last.by === caller.requestedBy &&
        last.message === caller.message
      )
        return newest;
      throw refused(`Cluster "${name}" has no change that is waiting.`);
    }
    if (digest !== undefined) assertWaitingPlanIs(change, digest, 'reject');
    const saved = await decide(runtime, record, { type: 'rejected', ...deciderOf(caller) });
    if (saved) return reportChange(runtime, saved);
  }
}
