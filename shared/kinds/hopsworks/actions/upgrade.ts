import * as z from 'zod';
import { sameVersion } from '../versions.ts';
import { converge } from './converge.ts';

export const upgrade = converge({
  goal: z.object({ version: z.string(), registry: z.string().optional() }),
  needs: ['running'],
  isReached: (cluster, { version }) => sameVersion(cluster.version, version),
  send: (api, { id }, { version, registry }) => api.upgrade(id, version, registry),
});

/** Waits out an upgrade that is still under way, as only a failed one can be rolled back. It ends stopped. */
export const rollBack = converge({
  goal: z.object({ version: z.string() }),
  needs: ['upgrade-failed'],
  isReached: (cluster, { version }) => sameVersion(cluster.version, version),
  send: (api, { id }) => api.rollBack(id),
  explainObstacle: (cluster, { version }) => noWayBack(cluster.version, version),
});

export function noWayBack(current: string, wanted: string): string {
  return (
    `Hopsworks has finished the upgrade to ${current}, and offers no way back to ${wanted} after that. ` +
    `Apply the manifest with spec.version ${current} to carry on from there.`
  );
}
