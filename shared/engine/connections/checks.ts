import { invalidInput } from '../../model/errors.ts';
import { sameJson, stringsIn } from '../../model/json.ts';
import type { Manifest } from '../../model/manifest.ts';
import { referenceTo, SECRET_REFERENCE } from '../../model/secret-references.ts';
import { suggest } from '../../model/validation.ts';
import { assertManifestInScope } from '../policy/scope.ts';
import type { Runtime } from '../runtime.ts';
import { appliedManifest, recordOf } from '../stored.ts';
import { whyNotAllowed, type Allowance } from '../upgrade-checks/targets.ts';

/**
 * Checks, without reading a secret, that the caller may use the manifest's connection, and that it exists, is of its
 * kind, has its secrets and allows its checks.
 */
export async function assertConnectionServes(runtime: Runtime, manifest: Manifest): Promise<void> {
  await assertManifestInScope(runtime, manifest);
  const summary = await runtime.store.connections.summary(manifest.connection);
  assertConnectionOfKind(manifest, summary);
  assertSecretsExist(manifest, summary.secrets);
  await assertChecksCanRun(runtime, manifest, summary);
}

/** A stored check that has lost its target must not hold up other changes. It refuses the next upgrade instead. */
async function assertChecksCanRun(runtime: Runtime, manifest: Manifest, allowance: Allowance): Promise<void> {
  const { checks = [] } = manifest.lifecycle.upgrade;
  const refusals = checks.flatMap((check, index) => {
    const { path, message } = whyNotAllowed(check, allowance) ?? {};
    return path && message
      ? { check, path: ['lifecycle', 'upgrade', 'checks', index, ...path], message }
      : [];
  });
  if (refusals.length === 0) return;
  const stored = await appliedManifest(runtime, await recordOf(runtime, manifest.name));
  const known = stored?.connection === manifest.connection ? stored.lifecycle.upgrade.checks : undefined;
  const fresh = refusals.filter(({ check }) => !known?.some((other) => sameJson(other, check)));
  if (fresh.length > 0)
    throw invalidInput(
      'The manifest',
      fresh.map(({ path, message }) => ({ path, message })),
    );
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
