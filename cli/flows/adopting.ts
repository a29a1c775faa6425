/** Adopting several clusters at once, for `import -f` and `import --from`. Nothing here changes anything at a vendor. */
import type { Cluster } from '../../shared/model/cluster.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import type { Manifest } from '../../shared/model/manifest.ts';
import type { Operation } from '../../shared/model/operation.ts';
import type { Plan } from '../../shared/model/plan.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import type { Api } from '../api/client.ts';
import type { Context } from '../context.ts';
import { EXIT, type ExitCode } from '../exit.ts';
import { renderImportPlans } from '../render/plan.ts';
import { count, printable, scrub } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import { assertNoneRefused, concludeEach } from './applying.ts';
import { combine, forEachCluster, type Failure } from './each.ts';
import { requestPlan } from './planning.ts';

export interface Adoption {
  readonly manifest: Manifest;
  readonly id: string;
  readonly plan: Plan;
}

interface Named {
  readonly manifest: { readonly name: string };
}

/** `import -f` without an id. */
export async function importByName(
  context: Context,
  manifests: readonly Manifest[],
  { dryRun }: { dryRun?: boolean },
): Promise<ExitCode> {
  const { api } = context;
  const planned = await planAll(
    manifests.map((manifest) => ({ manifest })),
    async ({ manifest }): Promise<Adoption | Named> => {
      if (await isManaged(api, manifest)) return { manifest };
      const { existingId: id } = await findExisting(api, manifest);
      return { manifest, id, plan: await requestPlan(api, manifest, { import: id }) };
    },
  );
  printImported(planned.filter((each) => !('plan' in each)));
  const adoptions = planned.filter((each) => 'plan' in each);
  if (dryRun) return preview(context, adoptions);
  await confirmAdoptions(context, adoptions);
  return concludeEach(context, await startAdoptions(api, adoptions), 'could not be imported');
}

/** Whether an apply of the manifest would already reach a cluster. Another cluster of its name is an error. */
async function isManaged(api: Api, { name, kind, connection }: Manifest): Promise<boolean> {
  const managed = await managedCluster(api, name);
  if (!managed) return false;
  if (managed.kind === kind && managed.connection === connection) return true;
  throw new SlipwayError(
    'refused',
    `Slipway already manages a cluster named "${name}", through connection "${managed.connection}". Give this manifest another name.`,
  );
}

export async function managedCluster(api: Api, name: string): Promise<Cluster | undefined> {
  const managed = await api.call(ROUTES.getCluster, { name }).catch((error: unknown) => {
    if (error instanceof SlipwayError && error.code === 'not-found') return undefined;
    throw error;
  });
  return managed?.status === 'gone' ? undefined : managed;
}

/** Planning a create finds the cluster that is already there. */
export async function findExisting(
  api: Api,
  manifest: Manifest,
): Promise<{ existingId: string; existingVersion?: string }> {
  try {
    await requestPlan(api, manifest, {});
  } catch (error) {
    const { existingId, existingVersion } = error instanceof SlipwayError ? error.details : {};
    if (existingId === undefined) throw error;
    return { existingId, existingVersion };
  }
  throw new SlipwayError(
    'not-found',
    `Connection "${manifest.connection}" reaches no such cluster. To create it, apply its manifest. ` +
      'If it has another name there, run `slipway import -f FILE --id ID`.',
  );
}

/** One cluster that cannot be planned stops all of them. */
export async function planAll<Item extends Named, Result>(
  clusters: readonly Item[],
  work: (cluster: Item) => Promise<Result>,
): Promise<Result[]> {
  const { results, failures } = await forEachCluster(clusters, nameOf, work);
  if (failures.length > 0) throw combine(failures, 'could not be planned, so nothing was imported');
  return results;
}

export function printImported(clusters: readonly Named[]): void {
  for (const cluster of clusters) printProgress(`${nameOf(cluster)} has been imported already.`);
}

export function preview(context: Context, adoptions: readonly Adoption[]): ExitCode {
  context.print(
    adoptions.map(({ plan }) => plan),
    renderImportPlans,
  );
  assertAdoptable(adoptions);
  return EXIT.success;
}

export async function confirmAdoptions(context: Context, adoptions: readonly Adoption[]): Promise<void> {
  const [first, ...others] = adoptions;
  if (!first) return;
  printProgress(`${renderImportPlans(scrub(adoptions.map(({ plan }) => plan)))}\n`);
  assertAdoptable(adoptions);
  await context.confirm(
    others.length === 0
      ? printable(`import ${first.id} as ${nameOf(first)}`)
      : `import ${count(adoptions.length, 'cluster')}`,
  );
}

function assertAdoptable(adoptions: readonly Adoption[]): void {
  assertNoneRefused(adoptions.map(({ plan }) => plan));
  const names = new Map<string, string>();
  for (const { manifest, id } of adoptions) {
    const key = `${manifest.kind} ${id}`;
    if (names.has(key))
      throw new SlipwayError(
        'invalid',
        `${names.get(key)} and ${manifest.name} both describe ${id}, so nothing was imported. Keep one of them.`,
      );
    names.set(key, manifest.name);
  }
}

export function startAdoptions(
  api: Api,
  adoptions: readonly Adoption[],
): Promise<{ results: Operation[]; failures: Failure[] }> {
  return forEachCluster(adoptions, nameOf, ({ manifest, id }) =>
    api.call(ROUTES.import, { name: manifest.name, query: { id }, body: manifest }),
  );
}

export function nameOf({ manifest }: Named): string {
  return manifest.name;
}
