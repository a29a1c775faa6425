/** `slipway discover`: a manifest for each cluster that some connections see and Slipway does not manage. */
import type { DiscoveryResult } from '../../shared/model/discovery.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { asComment, toYaml } from '../../shared/sdk/importer/yaml.ts';
import type { Api } from '../api/client.ts';
import type { Context } from '../context.ts';
import { combine, forEachCluster } from '../flows/each.ts';
import { count, oneLine, printable } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import type { WrittenManifest } from './conversion.ts';
import { claimName, NAME_LENGTH, repeatedIn, slug } from './names.ts';
import { printWarning } from './reporting.ts';

type Found = DiscoveryResult['clusters'][number] & { readonly kind: string; readonly connection: string };

export async function discover(context: Context, connections: readonly string[]): Promise<void> {
  const { api } = context;
  const found = await clustersSeenBy(api, [...new Set(connections)]);
  for (const { id, managedAs } of found.filter(({ managedAs }) => managedAs !== undefined))
    printProgress(printable(`${id} is left out: Slipway already manages it, as ${managedAs}.`));

  const inUse = (await api.list(ROUTES.listClusters, {})).map(({ name }) => name);
  const unmanaged = withManifests(found, inUse);
  for (const { cluster, manifest } of unmanaged) {
    if (manifest.name !== cluster.name)
      printWarning(
        `the name of ${cluster.id} is in use or not valid in Slipway, so its manifest is named ${manifest.name}`,
      );
    for (const note of cluster.notes ?? []) printWarning(`${manifest.name}: ${note}`);
  }
  context.print(
    unmanaged.map(({ manifest }) => manifest),
    () =>
      unmanaged
        .map(({ cluster, manifest }) => `${asComment(oneLine(cluster.id))}\n${toYaml(manifest)}`)
        .join('---\n')
        .trimEnd(),
  );
  printProgress(
    unmanaged.length === 0
      ? 'Found no cluster to adopt.'
      : `Found ${count(unmanaged.length, 'cluster')} to adopt. Save the output, and run \`slipway import -f FILE\`.`,
  );
}

/** One connection that fails stops all of them, as a part of a fleet would pass for the whole. */
async function clustersSeenBy(api: Api, connections: readonly string[]): Promise<Found[]> {
  const { results, failures } = await forEachCluster(connections, String, async (connection) => {
    const { kind, clusters } = await api.call(ROUTES.discover, { name: connection, query: {} });
    return clusters.map((cluster): Found => ({ ...cluster, kind, connection }));
  });
  if (failures.length > 0) throw combine(failures, 'could not be searched');
  // Two connections may reach the same account.
  const all = results.flat();
  return all.filter((one) => one === all.find(({ kind, id }) => kind === one.kind && id === one.id));
}

/** Clusters that share a name are told apart by their connections. Managed ones count, so that names stay the same. */
function withManifests(
  found: readonly Found[],
  inUse: readonly string[],
): { cluster: Found; manifest: WrittenManifest }[] {
  const plainName = ({ name }: Found): string => slug(name) || 'cluster';
  const clashing = new Set([...repeatedIn(found.map(plainName)), ...inUse]);
  const taken = new Set([...found.map(plainName), ...inUse]);
  return found
    .filter(({ managedAs }) => managedAs === undefined)
    .map((cluster) => {
      const { kind, connection } = cluster;
      const plain = plainName(cluster);
      const suffix = `-${connection.slice(0, NAME_LENGTH / 2)}`;
      const name = clashing.has(plain)
        ? claimName(`${plain.slice(0, NAME_LENGTH - suffix.length)}${suffix}`, taken)
        : plain;
      const spec = { ...cluster.spec, name: cluster.spec.name === name ? undefined : cluster.spec.name };
      return { cluster, manifest: { apiVersion: 'slipway/v1', kind, name, connection, spec } };
    });
}
