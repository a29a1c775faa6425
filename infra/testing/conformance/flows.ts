/** The five flows that are tested for every kind. */
import type { FinalStatus, Operation } from '../../../shared/model/operation.ts';
import { begin, beginCreated, type Conformance, type FlowName, type Scene, type Specs } from './scene.ts';

export interface Flow {
  readonly needsCluster: boolean;
  readonly needsUpgrades?: boolean;
  /** How it should end. */
  readonly status: FinalStatus;
  readonly act: (scene: Scene) => Promise<Operation>;
}

function applying(spec: keyof Specs): Flow {
  return {
    needsCluster: true,
    status: 'succeeded',
    act: ({ slipway, manifest }) => slipway.apply(manifest(spec)),
  };
}

export const FLOWS: Readonly<Record<FlowName, Flow>> = {
  create: { ...applying('created'), needsCluster: false },
  update: applying('updated'),
  upgrade: { ...applying('upgraded'), needsUpgrades: true },
  'failed upgrade': {
    needsCluster: true,
    needsUpgrades: true,
    status: 'rolled-back',
    act({ slipway, manifest, vendor }) {
      vendor.faults.arm({ type: 'fail-upgrade' });
      return slipway.apply(manifest('upgraded'));
    },
  },
  delete: {
    needsCluster: true,
    status: 'succeeded',
    act: ({ slipway, name }) => slipway.run('delete', name),
  },
};

export function beginFor(flow: Flow, subject: Conformance): Promise<Scene> {
  return flow.needsCluster ? beginCreated(subject) : begin(subject);
}
