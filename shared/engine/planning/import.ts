import { shorten, SlipwayError } from '../../model/errors.ts';
import { formatPath, withFallback } from '../../model/json.ts';
import type { Spec } from '../../model/kind.ts';
import type { Manifest } from '../../model/manifest.ts';
import { check, parse } from '../../model/validation.ts';
import type { ClusterRecord } from '../../store/records.ts';
import { requestedPower } from '../drivers/results.ts';
import { asNew, openSession, type Present } from '../drivers/session.ts';
import { alreadyManaged } from '../policy/guards.ts';
import type { Runtime } from '../runtime.ts';
import { planBase, presentChanges, type Planned } from './plan.ts';

/** Plans an import. It has no steps; its changes are what the next apply of the manifest would make. */
export async function planImport(
  runtime: Runtime,
  record: ClusterRecord,
  manifest: Manifest,
  id: string,
): Promise<Planned> {
  const session = await openSession(runtime, asNew(record), manifest, { previous: undefined });
  const { driver, context, kind, masking } = session;
  await session.call(() => driver.adopt(context, id));
  const observed = await session.observe();
  if (!observed) {
    throw new SlipwayError(
      'not-found',
      `${kind.title} has no cluster "${id}" for connection "${manifest.connection}".`,
    );
  }
  const owner = await runtime.store.clusters.ownerOf(kind.name, observed.id);
  if (owner !== undefined && owner !== record.name) throw await alreadyManaged(runtime, manifest, id, owner);

  const power = observed.power ?? 'running';
  const requested = requestedPower(kind, manifest.spec) ?? power;
  const found = await session.call(() => driver.plan.apply({ ...context, power, observed }));
  const changes = presentChanges(masking.concealChanges(found.changes, undefined));
  const fixed = changes.filter(({ effect }) => effect === 'replace').map(({ path }) => path);
  const { spec, note } =
    changes.length === 0
      ? { spec: withFallback(manifest.spec, masking.conceal(found.pins)), note: undefined }
      : await runningSpec({ session, observed }, manifest);
  return {
    ...planBase(record, manifest, []),
    type: 'import',
    changes,
    notes: [
      changes.length > 0 &&
        'The manifest differs from the cluster. Import changes nothing; the next apply will.',
      requested !== power &&
        `The cluster is ${power}, and the next apply of the manifest will leave it ${requested}.`,
      note,
      ...(found.importNotes ?? []).map((each) => session.message(each)),
    ].filter((each) => typeof each === 'string'),
    refusal:
      fixed.length > 0
        ? `The manifest differs from the cluster in ${fixed.join(', ')}, which cannot change. Make it match, and import again.`
        : undefined,
    desired: { ...manifest, spec },
    power,
    poll: { session, observed },
  };
}

/**
 * The spec that really runs, because a later rollback returns to the stored one. A cluster that exists can be imported
 * even if no manifest may describe it, and then only its version is taken.
 */
async function runningSpec(
  { session, observed }: Present,
  manifest: Manifest,
): Promise<{ spec: Spec; note?: string }> {
  const { driver, kind, masking } = session;
  const own = masking.concealSpec(observed.spec, manifest.spec);
  const checked = check(kind.spec, own);
  if (checked.valid) return { spec: checked.value };
  const atItsVersion = await session.call(() => driver.upgrade.specAfter(manifest.spec, own));
  const paths = [...new Set(checked.violations.map(({ path }) => formatPath(['spec', ...path])))].join(', ');
  return {
    spec: parse(kind.spec, atItsVersion, "The cluster's own spec"),
    note: `No manifest may have the cluster's own ${shorten(paths, 500)}. So this manifest is stored, at the version that runs, and the rest of the difference is drift.`,
  };
}
