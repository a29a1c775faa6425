import { expect } from 'vitest';
import type { Seed } from '../../../shared/kinds/eks/simulator/seed.ts';
import type { EksSimulator } from '../../../shared/kinds/eks/simulator/simulator.ts';
import { startHarness } from '../../support/harness.ts';
import { specWith } from './fixtures.ts';

export const DAY = 86_400;
export const STOREFRONT = { name: 'storefront', workloads: { namespaces: ['shop'], ready_within: '0s' } };
export const CHECKED = { upgrade: { soak: '5m', checks: [STOREFRONT] } };

export function expectStatus(operation: { status: string; error?: string }, status: string) {
  expect(operation.status, operation.error).toBe(status);
}

export async function startScene() {
  const slipway = await startHarness({ simulate: ['eks'] });
  const vendor = slipway.simulator<EksSimulator>('eks');
  let seen = 0;
  const manifest = (spec: object, lifecycle: object = {}) => ({
    kind: 'eks',
    name: 'shop',
    connection: 'sandbox-eks',
    spec,
    lifecycle,
  });
  /** The changes that EKS has accepted since this was last asked. */
  const accepted = () => {
    const since = vendor.actions.slice(seen).filter(({ mutating, rejected }) => mutating && !rejected);
    seen = vendor.actions.length;
    return since as any[];
  };
  return {
    slipway,
    vendor,
    manifest,
    accepted,
    /** The same, in short: `UpdateAddon coredns v1.12.4-eksbuild.2`. */
    sent: () =>
      accepted().map(({ action, part, input }) =>
        [action, part, input.addonVersion ?? input.version].filter(Boolean).join(' '),
      ),
    live: (): any => vendor.clusters()[0],
    /** Everything that an upgrade moves, as it really runs. */
    running: () => {
      const [{ cluster, kubelets, nodeGroups, addons }] = vendor.clusters();
      return {
        controlPlane: cluster.version,
        kubelets: Object.fromEntries(
          Object.entries(kubelets).map(([name, all]) => [name, [...new Set(all)].sort().join()]),
        ),
        images: nodeGroups.map((each) => [each.releaseVersion, each.launchTemplate?.version]),
        addons: Object.fromEntries(addons.map((each) => [each.addonName, each.addonVersion])),
      };
    },
    /** Calls `act` once, before the first step after EKS has accepted such a call. */
    after: (action: string, act: () => unknown) => {
      const before = vendor.actions.length;
      slipway.once(
        () => vendor.actions.slice(before).some((each) => each.action === action && !each.rejected),
        act,
      );
    },
  };
}

/** A cluster that something else owns, imported with `manage: versions`. */
export async function adopted(seed: Partial<Seed> = {}, spec: object = {}) {
  const scene = await startScene();
  const { version = '1.32' } = seed;
  const id = scene.vendor.seed({ name: 'shop', version, ...seed });
  const at = (wanted: string, more: object = {}, lifecycle: object = {}) =>
    scene.manifest({ manage: 'versions', version: wanted, ...more }, lifecycle);
  expectStatus(await scene.slipway.import(at(version, spec), 'shop'), 'succeeded');
  return { ...scene, id, at };
}

/** A cluster that Slipway has created. */
export async function created(more: object = {}) {
  const scene = await startScene();
  const withSpec = (edits: object = {}, lifecycle: object = {}) =>
    scene.manifest(specWith({ ...more, ...edits }), lifecycle);
  expectStatus(await scene.slipway.apply(withSpec()), 'succeeded');
  const creation = scene.sent();
  return {
    ...scene,
    id: scene.live().id as string,
    creation,
    withSpec,
    /** Applies the edits, and expects that nothing is left to do. */
    change: async (edits: object, query?: Record<string, boolean>) => {
      expectStatus(await scene.slipway.apply(withSpec(edits), query), 'succeeded');
      expect(await scene.slipway.plan(withSpec(edits))).toMatchObject({ type: 'none', steps: [] });
      return scene.accepted();
    },
  };
}
