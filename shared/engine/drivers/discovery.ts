/** What a connection sees at its vendor. */
import * as z from 'zod';
import { discoveredSchema, type DiscoveryResult } from '../../model/discovery.ts';
import type { Discovered } from '../../model/driver.ts';
import { hasCluster, outOfScope } from '../../model/scope.ts';
import { check } from '../../model/validation.ts';
import { refused } from '../errors.ts';
import type { Runtime } from '../runtime.ts';
import type { OpenConnection } from './connection.ts';
import { driverFault, listOf } from './results.ts';

/** Runs in the step function. With an id, it returns just that cluster, with its whole spec. */
export async function discover(connection: OpenConnection, id: string | undefined): Promise<DiscoveryResult> {
  const { kind, masking } = connection;
  const checked = check(z.array(discoveredSchema), await find(connection, id));
  if (!checked.valid)
    throw driverFault(kind, `returned an invalid result from discovery: ${listOf(checked.violations)}.`);
  const clusters = checked.value.map(({ notes, ...cluster }) => ({
    ...masking.forDisplay(cluster),
    notes: notes?.map((note) => masking.redact(note)),
  }));
  return { kind: kind.name, clusters };
}

async function find(
  { kind, driver, context }: OpenConnection,
  id: string | undefined,
): Promise<Discovered[]> {
  if (!driver.discovery)
    throw refused(
      `The kind ${kind.name} cannot discover clusters. Write a manifest for each, and run \`slipway import -f FILE\`.`,
    );
  if (id === undefined) return driver.discovery.list(context);
  const cluster = await driver.discovery.describe(context, id);
  return cluster ? [cluster] : [];
}

/** Runs in the API function. A scoped caller is shown nothing of a cluster that another team manages. */
export async function withOwners(
  { store, scope }: Runtime,
  { kind, clusters }: DiscoveryResult,
  id: string | undefined,
): Promise<DiscoveryResult> {
  const all = await Promise.all(
    clusters.map(async (cluster) => ({
      ...cluster,
      managedAs: await store.clusters.ownerOf(kind, cluster.id),
    })),
  );
  const visible = all.filter(
    ({ managedAs }) => !scope || managedAs === undefined || hasCluster(scope, managedAs),
  );
  if (id !== undefined && visible.length < all.length) throw outOfScope(`cluster "${id}"`);
  return { kind, clusters: visible };
}
