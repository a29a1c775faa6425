import { parseConnection, type ConnectionSummary } from '../model/connection.ts';
import { invalidInput, SlipwayError } from '../model/errors.ts';
import { stringsIn } from '../model/json.ts';
import { assertWithinLimits, LIMITS } from '../model/limits.ts';
import type { Manifest } from '../model/manifest.ts';
import { ROUTES } from '../model/routes.ts';
import { referenceTo, SECRET_REFERENCE } from '../model/secret-references.ts';
import { parse, suggest } from '../model/validation.ts';
import type { Runtime } from './runtime.ts';
import { listClusters } from './views.ts';

export async function setConnection(
  runtime: Runtime,
  name: string,
  document: unknown,
): Promise<ConnectionSummary> {
  const connection = parseConnection(document, runtime.kinds);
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

/** Checks, without reading a secret, that the manifest's connection can serve it. */
export async function assertConnectionServes(runtime: Runtime, manifest: Manifest): Promise<void> {
  const summary = await runtime.store.connections.summary(manifest.connection);
  assertConnectionOfKind(manifest, summary);
  assertSecretsExist(manifest, summary.secrets);
}

export function assertConnectionOfKind<Found extends { kind: string }>(
  { connection: name, kind }: Manifest,
  found: Found | undefined,
): asserts found is Found {
  if (found?.kind === kind) return;
  const message = found
    ? `"${name}" is a connection for ${found.kind}, not for ${kind}`
    : `there is no connection named "${name}"; add it with \`slipway connection set ${name} -f FILE\``;
  throw invalidInput('The manifest', [{ path: ['connection'], message }]);
}

export function assertSecretsExist({ spec, connection }: Manifest, known: readonly string[]): void {
  const violations = stringsIn(spec).flatMap(({ path, text }) =>
    [...text.matchAll(SECRET_REFERENCE)]
      .map(([, name = '']) => name)
      .filter((name) => !known.includes(name))
      .map((name) => ({
        path: ['spec', ...path],
        message:
          `${referenceTo(name)} is not among the secrets of connection "${connection}"; ` +
          (known.length > 0 ? suggest(name, known) : 'add it with `slipway connection set`'),
      })),
  );
  if (violations.length > 0) throw invalidInput('The manifest', violations);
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
