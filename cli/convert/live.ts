/** Reads the cluster that a source describes only in part. */
import type { Discovered } from '../../shared/model/driver.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import type { Api } from '../api/client.ts';

export type LiveReader = (connection: string, kind: string, id: string) => Promise<Discovered>;

export function liveReader(api: Api): LiveReader {
  return async (connection, kind, id) => {
    const found = await api.call(ROUTES.discover, { name: connection, query: { id } });
    if (found.kind !== kind)
      throw new SlipwayError('invalid', `"${id}" is of kind ${kind}, and connection "${connection}" is not.`);
    const [cluster] = found.clusters;
    if (cluster) return cluster;
    throw new SlipwayError(
      'not-found',
      `Connection "${connection}" reaches no cluster "${id}". \`slipway discover --connection ${connection}\` lists those that it does.`,
    );
  };
}
