import { parseConnection, type Connection, type ConnectionSummary } from '../../model/connection.ts';
import { messageOf, SlipwayError, TransientError } from '../../model/errors.ts';
import { assertWithinLimits, LIMITS } from '../../model/limits.ts';
import { ROUTES, type ResponseOf } from '../../model/routes.ts';
import type { Candidate } from '../../model/services.ts';
import { parse } from '../../model/validation.ts';
import { changeOf } from '../../store/records.ts';
import { sendQuery } from '../drivers/query.ts';
import { refused } from '../errors.ts';
import type { Runtime } from '../runtime.ts';
import { usersOf, visibilitySchema, type Visibility } from './change.ts';

export async function setConnection(
  runtime: Runtime,
  name: string,
  document: unknown,
  force: boolean = false,
): Promise<ResponseOf<'setConnection'>> {
  const connection = await parseConnection(document, runtime.kinds);
  const existing = await runtime.store.connections.summary(name);
  // Clusters that `state import` brought use a connection before it exists.
  const { value: user } = await usersOf(runtime, name).next();
  if (user && (existing ?? user.manifest).kind !== connection.kind)
    await assertUnused(runtime, name, existing ? 'change its kind' : `be for ${connection.kind}`);
  const isInUse = user !== undefined;
  if (isInUse && existing && force) await repairStateBeforeRotation(runtime, name);
  const warning = isInUse && !force ? await assertSeesClusters(runtime, name, connection) : undefined;
  return { ...(await runtime.store.connections.put(name, connection)), warning };
}

/**
 * Refuses a connection to another account: every cluster would appear deleted, and the next apply would recreate it.
 */
async function assertSeesClusters(
  runtime: Runtime,
  name: string,
  connection: Connection,
): Promise<string | undefined> {
  const { unseen, problem } = await runtime.store.connections
    .withCandidate(name, connection, (candidate) => {
      // Retried, because the secret store is eventually consistent and the step may not find the candidate yet.
      const ask = (): Promise<Visibility> => askStep(runtime, name, candidate);
      return ask().catch(ask).catch(ask);
    })
    .catch((error: unknown) => {
      if (error instanceof TransientError) throw error;
      runtime.log.warn('A new connection could not be tried', { connection: name, error: messageOf(error) });
      throw new SlipwayError(
        'unavailable',
        `Slipway could not try the new connection "${name}", and did not store it. Try again, or pass --force.`,
      );
    });
  if (unseen.length === 0) return problem && `No cluster could be read through it. ${problem}`;
  throw refused(
    `The new connection "${name}" cannot see ${unseen.map((cluster) => `"${cluster}"`).join(', ')}, and was not stored. ` +
      'It may be for another account. With --force it is stored anyway, and such clusters then count as gone.',
  );
}

/** Only logs a failure, because a credential must be replaceable even while steps are failing. */
async function repairStateBeforeRotation(runtime: Runtime, name: string): Promise<void> {
  await askStep(runtime, name, undefined).catch((error: unknown) => {
    runtime.log.warn('Driver state was not repaired before a rotation', {
      connection: name,
      error: messageOf(error),
    });
  });
}

function askStep(runtime: Runtime, name: string, candidate: Candidate | undefined): Promise<Visibility> {
  return sendQuery(runtime, name, { about: 'connection-change', candidate }, visibilitySchema);
}

export async function addSecret(
  runtime: Runtime,
  name: string,
  document: unknown,
): Promise<ConnectionSummary> {
  assertWithinLimits(document, 'The secret', LIMITS.connectionBytes);
  const secret = parse(ROUTES.addSecret.body, document, 'The secret');
  const summary = await requireSummary(runtime, name);
  if (summary.secrets.includes(secret.name)) await repairStateBeforeRotation(runtime, name);
  return runtime.store.connections.addSecret(summary, secret.name, secret.value);
}

export async function deleteConnection(runtime: Runtime, name: string): Promise<ConnectionSummary> {
  const summary = await requireSummary(runtime, name);
  await assertUnused(runtime, name, 'be deleted');
  await runtime.store.connections.delete(name, () => assertUnused(runtime, name, 'be deleted'));
  return summary;
}

async function requireSummary({ store }: Runtime, name: string): Promise<ConnectionSummary> {
  const summary = await store.connections.summary(name);
  if (!summary) throw new SlipwayError('not-found', `There is no connection named "${name}".`);
  return summary;
}

async function assertUnused(runtime: Runtime, name: string, what: string): Promise<void> {
  const { value: user } = await usersOf(runtime, name).next();
  if (!user) return;
  const cluster = user.record.name;
  const reason =
    user.manifest.connection === name
      ? `cluster "${cluster}" uses it. Delete or forget the cluster, or move it to another connection.`
      : `operation ${changeOf(user.record)?.open.id} is moving cluster "${cluster}" to it.`;
  throw refused(`Connection "${name}" cannot ${what} while ${reason}`);
}
