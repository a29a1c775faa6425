import type { Kinds } from '../model/kind.ts';
import castaiAks from './castai-aks/kind.ts';
import eks from './eks/kind.ts';
import hopsworks from './hopsworks/kind.ts';
import k0s from './k0s/kind.ts';
import oceanEcs from './ocean-ecs/kind.ts';
import tanzuAks from './tanzu-aks/kind.ts';

/** The built-in kinds. Each loads its schemas, driver and the rest on first use. */
export const KINDS: Kinds = [hopsworks, k0s, oceanEcs, tanzuAks, castaiAks, eks];
