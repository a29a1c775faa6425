import type { Operation } from '../../model/operation.ts';
import { changeOf } from '../../store/records.ts';
import { refused } from '../errors.ts';
import { authorsOf, isAmong } from '../policy/authors.ts';
import { assertWaitingPlanIs } from '../policy/guards.ts';
import type { Runtime } from '../runtime.ts';
import { requestOf, requireCluster } from '../stored.ts';
import { decide, deciderOf, type Caller } from './record.ts';
import { reportChange, requireOperation } from './report.ts';

/** The approval holds for the plan with this digest, and for no other. `expected` is as for a cancel. */
export async function approve(
  runtime: Runtime,
  name: string,
  digest: string,
  caller: Caller,
  expected?: string,
): Promise<Operation> {
  const { requestedBy: by, onBehalfOf } = caller;
  for (;;) {
    const record = await requireCluster(runtime, name);
    const change = changeOf(record);
    if (expected && change?.open.id !== expected) return requireOperation(runtime, expected);
    if (change?.open.approval?.digest === digest) return reportChange(runtime, change);
    if (expected === '' || change?.open.waiting?.for !== 'approval')
      throw refused(`Cluster "${name}" has no operation that is waiting for approval.`);
    const authors = await authorsOf(runtime, await requestOf(runtime, change.open.id));
    const author = [by, onBehalfOf].find((person) => person !== undefined && isAmong(authors, person));
    if (author !== undefined) {
      const who = author.startsWith('execution:') ? 'An execution' : author;
      throw refused(`${who} asked for this operation, so someone else has to approve it.`);
    }
    assertWaitingPlanIs(change, digest, 'approve');
    const saved = await decide(runtime, record, { type: 'approved', digest, ...deciderOf(caller) });
    if (saved) return reportChange(runtime, saved);
  }
}
