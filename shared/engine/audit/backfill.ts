/** Releases without an audit stored operations that its index lacks. The first audit adds them. */
import { TransientError } from '../../model/errors.ts';
import { openOperationsOf } from '../../store/records.ts';
import type { Runtime } from '../runtime.ts';
import { recordOf } from '../stored.ts';

/** Well within the API's own limit. */
const WORK_MS = 15_000;
const PAGE = 100;

/** Throws while there is more to do, as an audit that lacks operations would be false. */
export async function ensureIndexed(runtime: Runtime): Promise<void> {
  const { audit, inventory, operations } = runtime.store;
  const { isDone, cluster: reached = '', operation } = await audit.backfill();
  if (isDone) return;
  const deadline = runtime.clock.now() + WORK_MS;
  const isLeft = (name: string): boolean => name > reached || (name === reached && operation !== undefined);
  const names = (await inventory.keys()).filter(({ type, name }) => type === 'cluster' && isLeft(name));

  for (const cluster of [...new Set(names.map(({ name }) => name))].sort()) {
    let last = cluster === reached ? operation : undefined;
    // Open ones first, so that one that ends meanwhile is found in the history.
    await operations.addToAudit(
      openOperationsOf(await recordOf(runtime, cluster)).map(({ open }) => open.id),
    );
    do {
      const before = last === undefined ? undefined : await operations.get(last);
      const ids = (await operations.history(cluster, PAGE, before)).map(({ id }) => id);
      await operations.addToAudit(ids);
      last = ids.length === PAGE ? ids.at(-1) : undefined;
      if (runtime.clock.now() < deadline) continue;
      await audit.saveBackfill({ cluster, operation: last });
      throw new TransientError('The operations from before the audit are being indexed.', {
        retryAfterSeconds: 1,
      });
    } while (last !== undefined);
  }
  await audit.saveBackfill({ isDone: true });
}
