import { startCastaiAks } from './castai-aks/simulator.ts';
import { startHopsworks } from './hopsworks/simulator.ts';
import { startK0s } from './k0s/simulator.ts';
import { startOceanEcs } from './ocean-ecs/simulator.ts';
import type { StartSimulator } from './simulator.ts';
import { startTanzu } from './tanzu-aks/simulator.ts';

/** A simulator for each kind, by the kind's name. */
export const SIMULATORS: Readonly<Record<string, StartSimulator>> = {
  hopsworks: startHopsworks,
  'ocean-ecs': startOceanEcs,
  'tanzu-aks': startTanzu,
  k0s: startK0s,
  'castai-aks': startCastaiAks,
};
