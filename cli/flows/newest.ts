import type { Operation } from '../../shared/model/operation.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import type { Api } from '../api/client.ts';

/** A cluster's open operation or, if it has none, its last. */
export async function newestOperation(api: Api, name: string): Promise<Operation | undefined> {
  const { items } = await api.call(ROUTES.listOperations, { name, query: { limit: 1 } });
  return items[0];
}
