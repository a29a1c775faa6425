import { expect } from 'vitest';
import type { TanzuSimulator } from '../../../shared/kinds/tanzu-aks/simulator/simulator.ts';
import { startHarness } from '../../support/harness.ts';
import { manifest, NAME } from './fixtures.ts';

/** Slipway and the simulator, with no cluster yet. */
export async function emptyScene() {
  const slipway = await startHarness({ simulate: ['tanzu-aks'] });
  const vendor = slipway.simulator<TanzuSimulator>('tanzu-aks');
  const held = () => vendor.clusters()[0]!;
  let callsSeen = 0;

  /** The mutating calls since this was last asked, each named as `PUT cluster` or `POST apps`. */
  function newCalls() {
    const calls = vendor.calls.slice(callsSeen).filter(({ mutating }) => mutating);
    callsSeen = vendor.calls.length;
    return calls.map(({ summary, body }: any) => {
      const pool = body?.nodepool?.fullName.name ?? /nodepools\/(.*)/.exec(summary)?.[1];
      return { name: `${summary.split(' ')[0]} ${pool ?? 'cluster'}`, body };
    });
  }

  return {
    slipway,
    vendor,
    held,
    newCalls,
    sent: () => newCalls().map(({ name }) => name),
    refused: () => vendor.calls.filter(({ rejected, mutating }) => rejected && mutating),
    pool: (name: string) => held().pools.find(({ fullName }) => fullName.name === name)!,
    alter: (edit: Parameters<TanzuSimulator['alterCluster']>[1]) => vendor.alterCluster(held().id, edit),
    /** Acts once, as soon as the next change has reached the vendor. */
    afterNextChange: (act: () => unknown) => {
      const from = vendor.calls.length;
      slipway.once(() => vendor.calls.slice(from).some(({ mutating }) => mutating), act);
    },
    kubeconfig: async () => (await slipway.call('POST', `clusters/${NAME}/kubeconfig`)).kubeconfig,
    plan: (spec = {}, query?) => slipway.plan(manifest(spec), query),
    attempt: (spec = {}, query?) => slipway.apply(manifest(spec), query),
    /** Applies a spec, and expects that to succeed. */
    apply: async (spec = {}, query?) => {
      const { status, error } = await slipway.apply(manifest(spec), query);
      expect({ status, error }).toEqual({ status: 'succeeded' });
    },
  };
}

/** The same, once a cluster with this spec has been created. */
export async function sceneWith(spec = {}) {
  const scene = await emptyScene();
  await scene.apply(spec);
  scene.newCalls();
  return scene;
}

export function ended(status: string, error: RegExp) {
  return { status, error: expect.stringMatching(error) };
}
