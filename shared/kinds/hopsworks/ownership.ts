import type { Wanted } from '../../sdk/core.ts';
import { Ownership } from '../../sdk/ownership.ts';
import { HopsworksApi } from './api/client.ts';
import { recentList } from './api/recent-list.ts';
import type { Cluster } from './api/responses.ts';
import type { Hopsworks } from './types.ts';

export function vendorName({ spec, name }: Wanted<Hopsworks>): string {
  return spec.name ?? name;
}

export const ownership = new Ownership<Hopsworks, Cluster>({
  vendor: 'Hopsworks',
  hasUniqueNames: true,
  nameOf: vendorName,
  read: (context, id) => new HopsworksApi(context).cluster(id),
  // Until a create has been sent, nothing is ours, and Hopsworks refuses a name that an old list shows as free.
  list: (context, goneId) =>
    context.state.createAttempted
      ? new HopsworksApi(context).clusters()
      : recentList(context, vendorName(context), goneId),
});
