/** The manifests as YAML, and the connection that they need. */
import { withFallback } from '../../shared/model/json.ts';
import { asComment, toYaml } from '../../shared/sdk/importer/yaml.ts';
import { oneLine } from '../render/text.ts';
import type { Converted, WrittenManifest } from './conversion.ts';

/** The extra key makes an incomplete manifest invalid, so that it cannot be applied by accident. */
export function documentOf(cluster: Converted): WrittenManifest & { unresolved?: readonly string[] } {
  const { manifest, problems } = cluster;
  return problems.length === 0 ? manifest : { ...manifest, unresolved: problems };
}

export function renderManifests(clusters: readonly Converted[]): string {
  const documents = clusters.map((cluster) => {
    const { resource, warnings, problems } = cluster;
    const remarks = [
      `From ${resource.address} in ${resource.place}.`,
      ...warnings.map((text) => `Warning: ${text}`),
    ];
    if (problems.length > 0)
      remarks.push('Incomplete: resolve each item of `unresolved`, then delete that key.');
    return `${asComment(remarks.map(oneLine).join('\n'))}\n${toYaml(documentOf(cluster))}`;
  });
  return `${documents.join('---\n')}\n${asComment(renderSkeletons(clusters))}`;
}

/** What to fill in for each connection. It holds the names of secrets, and never their values. */
export function renderSkeletons(clusters: readonly Converted[]): string {
  const keyOf = ({ manifest }: Converted): string => `${manifest.connection} ${manifest.kind}`;
  return [...new Map(clusters.map((cluster) => [keyOf(cluster), cluster.manifest]))]
    .map(([key, { connection, kind }]) => {
      const users = clusters.filter((cluster) => keyOf(cluster) === key);
      const names = users.flatMap(({ secrets }) => [...secrets.keys()]);
      const skeleton = {
        kind,
        ...users.reduce((fields, user) => withFallback(fields, user.connection), {}),
        secrets: names.length === 0 ? undefined : Object.fromEntries(names.map((name) => [name, ''])),
      };
      const heading = `Fill in this connection, and store it with \`slipway connection set ${connection} -f FILE\`:`;
      return `${heading}\n${toYaml(skeleton).trimEnd().replace(/^/gm, '  ')}`;
    })
    .join('\n\n');
}
