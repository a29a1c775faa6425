import { asChanges, type Difference } from '../../../sdk/compare.ts';
import { SlipwayError, type Change } from '../../../sdk/core.ts';
import { stepBuilder, type StepOf } from '../../../sdk/steps.ts';
import type { actions } from '../actions/actions.ts';

export type EksStep = StepOf<typeof actions>;

export const step = stepBuilder<typeof actions>();

/** A share of a plan. */
export interface Work {
  readonly steps: EksStep[];
  readonly changes: Change[];
}

export const NO_WORK: Work = { steps: [], changes: [] };

export function joined(all: readonly Work[]): Work {
  return { steps: all.flatMap(({ steps }) => steps), changes: all.flatMap(({ changes }) => changes) };
}

/** `asChanges` would quote a parent such as `addons[coredns]`. */
export function changesUnder(parent: string, differences: readonly Difference[]): Change[] {
  return asChanges(differences).map((change) => ({ ...change, path: `${parent}.${change.path}` }));
}

export function refuse(message: string): never {
  throw new SlipwayError('refused', message);
}
