/**
 * For a while after a change, the service may still show the cluster as it was. So each accepted change is
 * saved as `unseen` until some read differs from the one before it. No step ends, and no plan is made, on
 * a read that may be stale.
 */
import { clusterNotFound, digestOf, type Context } from '../../sdk/core.ts';
import type { Cluster } from './api/responses.ts';
import { ownership } from './ownership.ts';
import type { Hopsworks } from './types.ts';

/** How long the service is given to show a change that it has accepted. */
export const LAG_SECONDS = 120;

export function unseenChange(
  context: Context<Hopsworks>,
  before: Cluster | undefined,
): Hopsworks['state']['unseen'] {
  return { acceptedAt: context.clock.now(), fingerprintBefore: fingerprintOf(before) };
}

/** Reads the cluster with the stored id. If `state.unseen` is still set afterwards, the read may be stale. */
export async function readCluster(context: Context<Hopsworks>): Promise<Cluster | undefined> {
  const { unseen } = context.state;
  const cluster = await ownership.stored(context);
  if (cluster && unseen && unseen.fingerprintBefore !== fingerprintOf(cluster)) {
    await context.saveState({ unseen: undefined });
  }
  return cluster;
}

/** For steps that make no sense without the cluster. */
export async function ownCluster(context: Context<Hopsworks>): Promise<Cluster> {
  const cluster = await readCluster(context);
  if (!cluster) throw clusterNotFound('Hopsworks');
  return cluster;
}

/** For a plan, which may follow a step that was interrupted before it saw its change. */
export function mayBeStale(context: Context<Hopsworks>, cluster: Cluster | undefined): boolean {
  const { unseen } = context.state;
  return (
    unseen?.fingerprintBefore === fingerprintOf(cluster) &&
    context.clock.secondsSince(unseen.acceptedAt) < LAG_SECONDS
  );
}

function fingerprintOf(cluster: Cluster | undefined): string {
  const { state, version, upgradeInProgress, clusterConfiguration, autoscale, ronDB, ports } = cluster ?? {};
  return digestOf({ state, version, upgradeInProgress, clusterConfiguration, autoscale, ronDB, ports });
}
