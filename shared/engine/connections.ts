import { parseConnection, type ConnectionSummary } from '../model/connection.ts';
import { SlipwayError } from '../model/errors.ts';
import { loadKinds } from '../model/kind.ts';
import { assertWithinLimits, LIMITS } from '../model/limits.ts';
import { ROUTES } from '../model/routes.ts';
import { parse } from '../model/validation.ts';
import type { Runtime } from './runtime.ts';
import { listClusters } from './views.ts';

export async function setConnection(
  runtime: Runtime,
  name: string,
  document: unknown,
): Promise<ConnectionSummary> {
  const connection = parseConnection(document, await loadKinds(runtime.kinds));
  const existing = await runtime.store.connections.summary(name);
  if (existing && existing.kind !== connection.kind) await assertUnused(runtime, name, 'change its kind');
  return runtime.store.connections.put(name, connection);
}

export async function addSecret(
  runtime: Runtime,
  name: string,
  document: unknown,
): Promise<ConnectionSummary> {
  assertWithinLimits(document, 'The secret', LIMITS.connectionBytes);
  const secret = parse(ROUTES.addSecret.body, document, 'The secret');
  return runtime.store.connections.addSecret(await requireSummary(runtime, name), secret.name, secret.value);
}

export async function deleteConnection(runtime: Runtime, name: string): Promise<ConnectionSummary> {
  const summary = await requireSummary(runtime, name);
  await assertUnused(runtime, name, 'be deleted');
  await runtime.store.connections.delete(name);
  return summary;
}

async function requireSummary({ store }: Runtime, name: string): Promise<ConnectionSummary> {
  const summary = await store.connections.summary(name);
  if (!summary) throw new SlipwayError('not-found', `There is no connection named "${name}".`);
  return summary;
}

async function assertUnused(runtime: Runtime, name: string, what: string): Promise<void> {
  let cursor: string | undefined;
  do {
    const page = await listClusters(runtime, { limit: 100, cursor });
    const user = page.items.find(({ connection }) => connection === name);
    if (user) {
      throw new SlipwayError(
        'refused',
        `Connection "${name}" cannot ${what} while cluster "${user.name}" uses it. ` +
          'Delete or forget the cluster, or move it to another connection.',
      );
    }
    cursor = page.next;
  } while (cursor !== undefined);
}
