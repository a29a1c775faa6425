/** The steps of `slipway import --from`. None of them changes anything at a vendor. */
import type { ConnectionSummary } from '../../shared/model/connection.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import { kindNamed, withVersion } from '../../shared/model/kind.ts';
import { parseManifest, type Manifest } from '../../shared/model/manifest.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import type { Api } from '../api/client.ts';
import { LocalFiles } from '../documents/local-files.ts';
import { findExisting, managedCluster, type Adoption } from '../flows/adopting.ts';
import { requestPlan } from '../flows/planning.ts';
import { uploadIfMissing } from '../flows/uploading.ts';
import { KINDS } from '../kinds.ts';
import type { Converted } from './conversion.ts';
import { importerOf } from './importers.ts';

type Connections = readonly ConnectionSummary[];

export interface ConvertedAdoption extends Adoption {
  readonly cluster: Converted;
}

export interface SecretToStore {
  readonly connection: string;
  readonly name: string;
  readonly value: string;
}

/** Each option is `NAME` or `KIND=NAME`. */
export async function connectionsNamed(api: Api, options: readonly string[]): Promise<Connections> {
  const names = new Set(options.map((text) => text.replace(/^.*=/, '')));
  const all = await api.list(ROUTES.listConnections, {});
  const connections = [...names].map((name) => {
    const found = all.find((connection) => connection.name === name);
    if (found) return found;
    throw new SlipwayError(
      'invalid',
      `There is no connection named "${name}". \`slipway convert\` prints one to fill in, ` +
        `and \`slipway connection set ${name} -f FILE\` stores it.`,
    );
  });
  const duplicate = connections.find(
    ({ kind }, index) => connections.findIndex((other) => other.kind === kind) < index,
  );
  if (!duplicate) return connections;
  throw new SlipwayError(
    'invalid',
    `Give one ${duplicate.kind} connection at a time, and choose its clusters with --only.`,
  );
}

export function assertEachHasConnection(clusters: readonly Converted[], connections: Connections): void {
  const unserved = clusters.filter(({ manifest }) => !connections.some(({ kind }) => kind === manifest.kind));
  if (unserved.length === 0) return;
  const names = unserved.map(({ manifest }) => `${manifest.name} (${manifest.kind})`).join(', ');
  throw new SlipwayError(
    'invalid',
    `No connection is of the right kind for ${names}. Repeat --connection for each kind, or choose clusters with --only.`,
  );
}

/** Where the source names no version, takes the one that runs. */
function manifestAt(
  version: string | undefined,
  { manifest, lacksVersion }: Converted,
): Converted['manifest'] {
  if (!lacksVersion) return manifest;
  if (version === undefined)
    throw new SlipwayError(
      'invalid',
      'The source names no version, and the cluster did not say which it runs. Add one.',
    );
  return { ...manifest, spec: withVersion(kindNamed(KINDS, manifest.kind), manifest.spec, version) };
}

/** Whether an earlier run has adopted it. Another cluster of its name is an error. */
export async function isAdopted(api: Api, cluster: Converted): Promise<boolean> {
  const { id } = cluster;
  const { name, kind, connection } = cluster.manifest;
  const managed = await managedCluster(api, name);
  if (!managed) return false;
  if (managed.kind === kind && managed.connection === connection) {
    const { idOutput } = await importerOf(kindNamed(KINDS, kind));
    const manifest = manifestAt(managed.runningVersion, cluster);
    if (id === undefined ? await plansNothing(api, manifest) : managed.outputs[idOutput] === id) return true;
  }
  throw new SlipwayError(
    'refused',
    `Slipway already manages a cluster named "${name}", and it does not match this one. ` +
      'Rename the manifest that `slipway convert` prints, and adopt it with `slipway import -f FILE --id ID`.',
  );
}

async function plansNothing(api: Api, manifest: Converted['manifest']): Promise<boolean> {
  return (await requestPlan(api, await prepared(api, manifest), {})).type === 'none';
}

/** The manifest as `plan` would send it from the working directory: with defaults, and local files uploaded. */
async function prepared(api: Api, written: Converted['manifest']): Promise<Manifest> {
  const manifest = await parseManifest(written, KINDS);
  const files = new LocalFiles();
  const spec = await kindNamed(KINDS, manifest.kind).attachFiles?.(manifest.spec, (path) =>
    files.find('.', path),
  );
  for (const file of await files.distinct()) await uploadIfMissing(api, file);
  return { ...manifest, spec: spec ?? manifest.spec };
}

/** A secret that the connection's own file gave is never overwritten. One from an earlier attempt is. */
export function secretsToStore(clusters: readonly Converted[], connections: Connections): SecretToStore[] {
  return clusters.flatMap(({ manifest: { connection }, secrets }) => {
    const held = connections.find(({ name }) => name === connection);
    return [...secrets].flatMap(([name, value]) => {
      const isHeld = held?.secrets.includes(name) === true;
      if (isHeld && (value === undefined || !held.added.includes(name))) return [];
      if (value !== undefined) return [{ connection, name, value }];
      throw new SlipwayError(
        'invalid',
        `The secret ${name} has no value in these files. Give its variable one, or add it to the secrets of connection "${connection}".`,
      );
    });
  });
}

export async function planAdoption(api: Api, cluster: Converted): Promise<ConvertedAdoption> {
  const written = await prepared(api, cluster.manifest);
  const { existingId: id, existingVersion } =
    cluster.id === undefined ? await findExisting(api, written) : { existingId: cluster.id };
  const manifest = cluster.lacksVersion ? await prepared(api, manifestAt(existingVersion, cluster)) : written;
  return { cluster, manifest, id, plan: await requestPlan(api, manifest, { import: id }) };
}
