/** Which cluster is ours: the one with the stored id. The marker only recovers an id that never arrived. */
import type { Context, Wanted } from '../../model/driver.ts';
import { NameTakenError } from '../../model/errors.ts';
import type { Place, WireCluster } from './api/answers.ts';
import { TanzuApi } from './api/client.ts';
import { VENDOR } from './api/http.ts';
import { MARKER_LABEL } from './spec/spec.ts';
import type { TanzuAks } from './types.ts';

export function wantedPlace({ spec, name }: Wanted<TanzuAks>): Place {
  return {
    credentialName: spec.credential_name,
    subscriptionId: spec.subscription_id,
    resourceGroupName: spec.resource_group,
    name: spec.name ?? name,
  };
}

export async function findOwn(context: Context<TanzuAks>): Promise<WireCluster | undefined> {
  const { id, place } = context.memory;
  const cluster = place && (await new TanzuApi(context).cluster(place));
  if (id !== undefined) return cluster?.meta.uid === id ? cluster : undefined;
  if (cluster?.meta.labels?.[MARKER_LABEL] !== context.marker) return undefined;
  await context.remember({ id: cluster.meta.uid });
  return cluster;
}

/** The id of someone else's cluster in the place that we want. */
export async function findNamesake(context: Context<TanzuAks>): Promise<string | undefined> {
  const meta = (await new TanzuApi(context).cluster(wantedPlace(context)))?.meta;
  return meta?.uid === context.memory.id ? undefined : meta?.uid;
}

export function assertNameFree(wanted: Wanted<TanzuAks>, namesakeId: string | undefined): void {
  if (namesakeId !== undefined) throw new NameTakenError(VENDOR, wantedPlace(wanted).name, namesakeId);
}
