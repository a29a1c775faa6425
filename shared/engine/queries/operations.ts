import { SlipwayError } from '../../model/errors.ts';
import type { LogEntry } from '../../model/logs.ts';
import type { Operation } from '../../model/operation.ts';
import type { Page } from '../../model/routes.ts';
import { historyOf, requireOperation } from '../operations/report.ts';
import type { Runtime } from '../runtime.ts';
import { requireCluster } from '../stored.ts';
import { firstPage, withinPageSize, type Paging } from './paging.ts';

export async function listOperations(
  runtime: Runtime,
  name: string,
  { limit, cursor }: Paging,
): Promise<Page<Operation>> {
  const record = await requireCluster(runtime, name);
  const before = cursor === undefined ? undefined : await runtime.store.operations.get(cursor);
  if (cursor !== undefined && before?.cluster !== name)
    throw new SlipwayError('invalid', 'The cursor does not belong to this list.');
  const found = await historyOf(runtime, record, limit + 1, before);
  return withinPageSize(firstPage(found, limit), ({ id }) => id);
}

export async function getLogs(runtime: Runtime, id: string): Promise<{ items: LogEntry[] }> {
  await requireOperation(runtime, id);
  const entries = Object.values(await runtime.store.operations.logs(id)).flat();
  return { items: entries.sort((left, right) => left.at.localeCompare(right.at)) };
}
