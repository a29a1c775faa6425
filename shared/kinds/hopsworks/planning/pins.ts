/** What a manifest may leave open, and what must not move once it has been chosen. */
import { digestOf, type PlanInput, type Wanted } from '../../../sdk/core.ts';
import type { Spec } from '../spec/spec.ts';
import type { Hopsworks } from '../types.ts';
import { DEFAULT_VERSION } from '../versions.ts';

export function wantedVersion({ spec, previous }: Wanted<Hopsworks>, current: Spec | undefined): string {
  return spec.version ?? previous?.version ?? current?.version ?? DEFAULT_VERSION;
}

export function pinsOf(input: PlanInput<Hopsworks>): Record<string, unknown> {
  const { spec, observed } = input;
  const leavesContainerOpen = spec.azure_attributes && spec.azure_attributes.container.name === undefined;
  return {
    ...(spec.version === undefined && { version: wantedVersion(input, observed?.spec) }),
    ...(leavesContainerOpen && { azure_attributes: { container: { name: containerName(input) } } }),
  };
}

/** A container outlives its cluster, so each new cluster gets a new name, derived from the one before. */
function containerName({ observed, marker, previous }: PlanInput<Hopsworks>): string {
  const existing = observed?.spec.azure_attributes?.container.name;
  const former = previous?.azure_attributes?.container.name;
  return existing ?? `hopsworksai-${digestOf([marker, former]).slice(0, 13)}`;
}
