/** Many Hopsworks clusters. The clock starts on Monday 2030-01-07 at 12:00 UTC. */
import { expect } from 'vitest';
import type { HopsworksSimulator } from '../../shared/kinds/hopsworks/simulator/simulator.ts';
import { AWS } from '../kinds/hopsworks/fixtures.ts';
import { startHarness } from '../support/harness.ts';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export function cluster(name, lifecycle = {}, spec = {}, labels = { env: 'prod' }) {
  const workers = [{ instance_type: 'm5.xlarge', count: 2 }];
  return {
    kind: 'hopsworks',
    name,
    connection: 'sandbox-hopsworks',
    labels,
    lifecycle,
    spec: { ...AWS, version: '3.7.0', workers, ...spec },
  };
}

export async function startFleet(...manifests) {
  const slipway = await startHarness();
  const vendor = slipway.simulator<HopsworksSimulator>('hopsworks');
  for (const manifest of manifests) {
    const { status, error } = await slipway.apply(manifest);
    expect(status, error).toBe('succeeded');
  }
  const atVendor = (name) => vendor.clusters().find((each) => each.name === name)!;
  let seen = vendor.calls.at(-1);
  return {
    slipway,
    vendor,
    atVendor,
    tickAfter: (milliseconds) => slipway.tickAt(slipway.clock.now() + milliseconds),
    eventsOf: (type): any[] => slipway.events.filter((event) => event.type === type),
    /** The mutating calls since this was last asked, with clusters' names in place of their ids. */
    sent: () => {
      const calls = vendor.calls
        .slice(vendor.calls.lastIndexOf(seen!) + 1)
        .filter(({ mutating }) => mutating);
      seen = vendor.calls.at(-1);
      return calls.map(({ summary }) =>
        summary.replace(
          /\/api\/clusters\/([^/]+)/,
          (_path, id) => vendor.clusters().find((each) => each.id === id)?.name ?? 'deleted',
        ),
      );
    },
  };
}
