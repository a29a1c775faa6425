import type { Conformance } from '../suite.ts';
import { hopsworks } from './hopsworks.ts';
import { oceanEcs } from './ocean-ecs.ts';
import { tanzuAks } from './tanzu-aks.ts';

export const CASES: Conformance<any>[] = [hopsworks, oceanEcs, tanzuAks];
