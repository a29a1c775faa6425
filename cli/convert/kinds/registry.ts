import { CASTAI_MODULE, castaiAks } from './castai-aks.ts';
import type { Converter } from './converter.ts';
import { hopsworks } from './hopsworks.ts';
import { k0s } from './k0s.ts';
import { oceanEcs } from './ocean-ecs.ts';
import { tanzuAks } from './tanzu-aks.ts';

export const CONVERTERS: readonly Converter[] = [hopsworks, k0s, oceanEcs, tanzuAks, castaiAks];

export function converterOfType(type: string): Converter | undefined {
  return CONVERTERS.find(({ types }) => types.includes(type));
}

export function isClusterType(type: string): boolean {
  return converterOfType(type) !== undefined;
}

/** The type of a module whose inputs are a kind's spec, by its registry name or its repository. */
export function typeOfModule(source: string): string | undefined {
  return /(^|\/)castai\/aks\/castai$|castai\/terraform-castai-aks\b/.test(source) ? CASTAI_MODULE : undefined;
}
