import type * as z from 'zod';

/** Each built-in kind's `spec` as people write it: a field that has a default may be left out. */
export interface Specs {
  'castai-aks': z.input<typeof import('./castai-aks/spec/spec.ts').specSchema>;
  eks: z.input<typeof import('./eks/spec/spec.ts').specSchema>;
  hopsworks: z.input<typeof import('./hopsworks/spec/spec.ts').specSchema>;
  k0s: z.input<typeof import('./k0s/spec/spec.ts').specSchema>;
  'ocean-ecs': z.input<typeof import('./ocean-ecs/spec/spec.ts').specSchema>;
  'tanzu-aks': z.input<typeof import('./tanzu-aks/spec/spec.ts').specSchema>;
}
