import { startCastaiAks } from '../../shared/kinds/castai-aks/simulator/simulator.ts';
import { startHopsworks } from '../../shared/kinds/hopsworks/simulator/simulator.ts';
import { startK0s } from '../../shared/kinds/k0s/simulator/simulator.ts';
import { startOceanEcs } from '../../shared/kinds/ocean-ecs/simulator/simulator.ts';
import type { StartSimulator } from '../../shared/model/simulator.ts';
import { startTanzu } from '../../shared/kinds/tanzu-aks/simulator/simulator.ts';

/** A simulator for each kind, by the kind's name. */
export const SIMULATORS: Readonly<Record<string, StartSimulator>> = {
  hopsworks: startHopsworks,
  'ocean-ecs': startOceanEcs,
  'tanzu-aks': startTanzu,
  k0s: startK0s,
  'castai-aks': startCastaiAks,
};
