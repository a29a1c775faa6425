/** The five things that happen to a cluster, for any kind. */
import { expect } from 'vitest';
import type { Simulator } from '../../shared/model/simulator.ts';
import type { Harness } from '../support/harness.ts';
import type { Conformance, Specs } from './suite.ts';

export function sceneOf<Vendor extends Simulator>(
  subject: Conformance<Vendor>,
  slipway: Harness,
  name = 'conformer',
) {
  const { kind } = subject;
  const vendor = slipway.simulator<Vendor>(kind);
  const specs = typeof subject.specs === 'function' ? subject.specs(vendor) : subject.specs;
  const mutations = () => vendor.calls.filter(({ mutating }) => mutating);
  return {
    slipway,
    vendor,
    name,
    mutations,
    manifest: (spec: keyof Specs) => ({ kind, name, connection: `sandbox-${kind}`, spec: specs[spec] }),
    state: () => subject.atVendor(vendor),
    /** What a repeat or an orphan would show in. */
    footprint: (callsBefore: number) => ({
      state: subject.atVendor(vendor),
      clusters: vendor.clusters().length,
      callsSent: mutations()
        .slice(callsBefore)
        .filter(({ rejected, summary }) => !rejected && !subject.repeatable?.test(summary)).length,
    }),
  };
}

export type Scene = ReturnType<typeof sceneOf<any>>;

export const FLOWS = {
  create: {
    needsCluster: false,
    status: 'succeeded',
    act: ({ slipway, manifest }: Scene) => slipway.apply(manifest('created')),
  },
  update: {
    needsCluster: true,
    status: 'succeeded',
    act: ({ slipway, manifest }: Scene) => slipway.apply(manifest('updated')),
  },
  upgrade: {
    needsCluster: true,
    status: 'succeeded',
    act: ({ slipway, manifest }: Scene) => slipway.apply(manifest('upgraded')),
  },
  'failed upgrade': {
    needsCluster: true,
    status: 'rolled-back',
    act({ slipway, manifest, vendor }: Scene) {
      vendor.faults.arm({ type: 'fail-upgrade' });
      return slipway.apply(manifest('upgraded'));
    },
  },
  delete: {
    needsCluster: true,
    status: 'succeeded',
    act: ({ slipway, name }: Scene) => slipway.run('delete', name),
  },
};

export function expectStatus(operation: { status: string; error?: string }, status: string) {
  expect(operation.status, operation.error).toBe(status);
}
