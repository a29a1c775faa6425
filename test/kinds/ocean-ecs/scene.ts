import { expect } from 'vitest';
import type { OceanSimulator } from '../../../shared/kinds/ocean-ecs/simulator/simulator.ts';
import { startHarness } from '../../support/harness.ts';
import { manifest, NAME } from './fixtures.ts';

/** Slipway and the simulator, with no cluster yet. */
export async function emptyScene(base = {}) {
  const slipway = await startHarness({ simulate: ['ocean-ecs'] });
  const vendor = slipway.simulator<OceanSimulator>('ocean-ecs');
  const cluster = () => vendor.clusters()[0];
  const attempt = (spec = {}, query?) => slipway.apply(manifest({ ...base, ...spec }), query);
  let callsSeen = 0;

  /** The mutating calls since this was last asked, with prefix and ids left out. */
  function newCalls(): { call: string; body: any; rejected: boolean }[] {
    const calls = vendor.calls.slice(callsSeen).filter(({ mutating }) => mutating);
    callsSeen = vendor.calls.length;
    return calls.map(({ summary, body, rejected }) => ({
      call: summary.replace(/ \/ocean\/aws\/ecs\/cluster|\/(o|scr)-\w+/g, '').replace('/', ' '),
      body,
      rejected,
    }));
  }

  return {
    slipway,
    vendor,
    cluster,
    attempt,
    newCalls,
    sent: () => newCalls().map(({ call }) => call),
    patches: () => newCalls().flatMap(({ call, body }) => (call === 'PUT' ? [body.cluster] : [])),
    launch: () => cluster().settings.compute.launchSpecification,
    images: () => cluster().instances.map(({ imageId }) => imageId),
    alter: (patch) => vendor.alterCluster(cluster().id, patch),
    plan: (spec = {}) => slipway.plan(manifest({ ...base, ...spec })),
    apply: async (spec = {}, query?) => succeeded(await attempt(spec, query)),
    run: async (verb) => succeeded(await slipway.run(verb, NAME)),
  };
}

/** The same, once a cluster has been created. Later specs are laid over `base`, but not over `initial`. */
export async function sceneWith(base = {}, initial = {}) {
  const scene = await emptyScene(base);
  await scene.apply(initial);
  scene.newCalls();
  return scene;
}

export function succeeded(operation) {
  expect({ status: operation.status, error: operation.error }).toEqual({ status: 'succeeded' });
  return operation;
}

export function inLaunch(launchSpecification) {
  return { compute: { launchSpecification } };
}
