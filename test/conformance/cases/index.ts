import type { Conformance } from '../../../infra/testing/index.ts';
import { castaiAks } from './castai-aks.ts';
import { eks } from './eks.ts';
import { hopsworks } from './hopsworks.ts';
import { k0s } from './k0s.ts';
import { oceanEcs } from './ocean-ecs.ts';
import { tanzuAks } from './tanzu-aks.ts';

export const CASES: Conformance<any>[] = [hopsworks, k0s, oceanEcs, tanzuAks, castaiAks, eks];
