import type { Wanted } from '../../sdk/core.ts';
import { Ownership } from '../../sdk/ownership.ts';
import { OceanApi } from './api/client.ts';
import type { Cluster, ListedCluster } from './api/responses.ts';
import { MARKER_TAG } from './spec/launch.ts';
import type { Ocean } from './types.ts';

export const ownership = new Ownership<Ocean, Cluster>({
  vendor: 'Spot Ocean',
  nameOf: oceanName,
  read: (context, id) => new OceanApi(context).cluster(id),
  list: async (context, goneId) =>
    (await new OceanApi(context).clusters())
      .filter(({ id }) => id !== goneId)
      .map((cluster) => ({ id: cluster.id, name: cluster.name ?? undefined, marker: markerOf(cluster) })),
});

export function oceanName({ spec, name }: Wanted<Ocean>): string {
  return spec.name ?? name;
}

export function markerOf({ compute }: ListedCluster): string | undefined {
  const tag = compute?.launchSpecification?.tags?.find(({ tagKey }) => tagKey === MARKER_TAG);
  return tag?.tagValue ?? undefined;
}
