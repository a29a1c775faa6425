import { CASTAI_MODULE, importer as castaiAks } from '../../shared/kinds/castai-aks/importer/importer.ts';
import type { Converter } from '../../shared/model/importer.ts';
import { importer as hopsworks } from '../../shared/kinds/hopsworks/importer/importer.ts';
import { importer as k0s } from '../../shared/kinds/k0s/importer/importer.ts';
import { importer as oceanEcs } from '../../shared/kinds/ocean-ecs/importer/importer.ts';
import { importer as tanzuAks } from '../../shared/kinds/tanzu-aks/importer/importer.ts';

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
