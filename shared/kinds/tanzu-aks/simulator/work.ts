/** What changes to clusters and to pools have in common. */
import { randomUUID } from 'node:crypto';
import { isoTime, sameJson, type Clock } from '../../../sdk/core.ts';
import type { Faults } from '../../../sdk/simulator/index.ts';
import { ensure, sparse } from './protobuf.ts';
import type { Entry, Organization, Place, View } from './organization.ts';
import type { Settings } from './settings.ts';
import type { Cluster, Pool } from './schemas.ts';

export interface World {
  readonly organization: Organization;
  readonly clock: Clock;
  readonly faults: Faults;
  readonly settings: Settings;
}

export type Existing = View & { readonly entry: Entry };

export const ORG_ID = 'sandbox-organization';
export const SECONDS = { create: 15, change: 8, delete: 6 };
export const DRAIN_FAILURE =
  'Draining a node failed: too many evictions were refused by a pod disruption budget.';

export function hasFailed({ status }: Cluster | Pool): boolean {
  return status?.phase === 'ERROR' || status?.phase === 'UPGRADE_FAILED';
}

export function existing({ organization }: World, place: Place): Existing {
  const entry = organization.entryAt(place);
  const view = entry && organization.actual(entry.id);
  ensure(entry && view, `AKS cluster ${place.name} was not found`, 404);
  return { ...view, entry };
}

export function ensureIdle({ clock }: World, entry: Entry): void {
  const isIdle = entry.kubeconfigFrom !== undefined && clock.now() >= entry.busyUntil;
  ensure(isIdle, 'another operation is in progress on this cluster', 409);
}

export function firstMeta({ clock }: World, { meta }: Cluster | Pool, prefix: string): Cluster['meta'] {
  const now = isoTime(clock.now());
  return {
    ...meta,
    uid: `${prefix}:${randomUUID()}`,
    generation: '1',
    resourceVersion: randomUUID(),
    creationTime: now,
    updateTime: now,
  };
}

/** The metadata after a PUT, which may carry none. Its times are the service's to set, whatever was sent. */
export function nextMeta(
  { clock, settings }: World,
  { meta: old }: Cluster | Pool,
  { meta }: Cluster | Pool,
): Cluster['meta'] {
  const { resourceVersion = old.resourceVersion } = meta;
  ensure(
    !settings.checksResourceVersion || resourceVersion === old.resourceVersion,
    'the object has been modified',
    409,
  );
  const { uid, creationTime } = old;
  return {
    ...meta,
    uid,
    creationTime,
    updateTime: isoTime(clock.now()),
    generation: String(Number(old.generation) + 1),
    resourceVersion: randomUUID(),
  };
}

export function ensureChanged({ settings }: World, from: Cluster | Pool, to: Cluster | Pool): void {
  const [before, after] = [from, to].map(({ spec, meta: { description, labels = {}, annotations = {} } }) =>
    sparse({ spec, description, labels, annotations }),
  );
  ensure(!settings.refusesUnchanged || !sameJson(before, after), 'the request changes nothing');
}
