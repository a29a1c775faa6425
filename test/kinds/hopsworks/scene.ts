import { expect } from 'vitest';
import type { HopsworksSimulator } from '../../../shared/kinds/hopsworks/simulator/simulator.ts';
import { startHarness } from '../../support/harness.ts';
import { AWS, manifest } from './fixtures.ts';

/** Slipway and the simulator, with no cluster yet. */
export async function emptyScene(base: object = AWS) {
  const slipway = await startHarness();
  const vendor = slipway.simulator<HopsworksSimulator>('hopsworks');
  let callsSeen = 0;

  /** The mutating calls since this was last asked, with the cluster's own path left out. */
  function newCalls() {
    const calls = vendor.calls.slice(callsSeen).filter(({ mutating }) => mutating);
    callsSeen = vendor.calls.length;
    return calls.map((call) => ({
      ...call,
      summary: call.summary.replace(/\/api\/(clusters\/[^/]+\/)?/, ''),
    }));
  }

  return {
    slipway,
    vendor,
    newCalls,
    sent: () => newCalls().map(({ summary }) => summary),
    cluster: () => vendor.clusters()[0]!,
    plan: (spec = {}) => slipway.plan(manifest(spec, base)),
    attempt: (spec = {}, query?) => slipway.apply(manifest(spec, base), query),
    /** Applies a spec, and expects that to succeed with no call turned down. */
    apply: async (spec = {}, query?) => {
      const from = vendor.calls.length;
      const { status, error } = await slipway.apply(manifest(spec, base), query);
      expect({ status, error }).toEqual({ status: 'succeeded' });
      expect(vendor.calls.slice(from).filter(({ rejected }) => rejected)).toEqual([]);
    },
  };
}

/** The same, once a cluster with this spec has been created. */
export async function sceneWith(spec = {}, base: object = AWS) {
  const scene = await emptyScene(base);
  await scene.apply(spec);
  scene.newCalls();
  return scene;
}
