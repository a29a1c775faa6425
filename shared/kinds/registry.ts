import type { KindRegistry } from '../model/kind.ts';

/** Each is loaded on first use: building five kinds' schemas would slow every start of a function. */
export const REGISTRY: KindRegistry = {
  hopsworks: async () => (await import('./hopsworks/kind.ts')).hopsworks,
  k0s: async () => (await import('./k0s/kind.ts')).k0s,
  'ocean-ecs': async () => (await import('./ocean-ecs/kind.ts')).oceanEcs,
  'tanzu-aks': async () => (await import('./tanzu-aks/kind.ts')).tanzuAks,
  'castai-aks': async () => (await import('./castai-aks/kind.ts')).castaiAks,
};
