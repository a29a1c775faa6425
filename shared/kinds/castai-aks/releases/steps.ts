import type { Wanted } from '../../../sdk/core.ts';
import { step, type CastaiStep } from '../actions.ts';
import type { CastaiAks } from '../types.ts';
import { COMPONENTS, OMNI, type Component } from './catalogue.ts';

export const STORE_OMNI_TOKEN = step('store-omni-token', 'omni', "Store Omni's token in the cluster");
export const REGISTER_OMNI = step('register-omni', 'omni', 'Register the cluster with Omni');
const REMOVE_OMNI = { ...step('remove-omni', 'omni', 'Deregister the cluster from Omni'), disruptive: true };

/** Every step but a first install rolls pods. */
export function releaseStep(
  action: 'deploy' | 'roll-back' | 'restart',
  verb: string,
  { name, wave }: Component,
): CastaiStep {
  return {
    ...step(action, name, `${verb} ${name}`, { release: name }),
    ...(verb === 'Install' ? {} : { disruptive: true }),
    batch: `${action}-${wave}`,
  };
}

/** Removes those of Slipway's releases that `isRemoved` picks, the last installed first. */
export function removalSteps(
  { state }: Wanted<CastaiAks>,
  isRemoved: (component: Component) => boolean,
  isLeftover: boolean = false,
): CastaiStep[] {
  const removed = COMPONENTS.filter((component) => isRemoved(component) && component.name in state.releases);
  const uninstalls = removed.toReversed().map(({ name, wave }) => ({
    ...step('uninstall', name, `Uninstall ${name}`, { release: name, isLeftover }),
    destructive: true,
    batch: `uninstall-${wave}`,
  }));
  return state.hasOmni && isRemoved(OMNI) ? [REMOVE_OMNI, ...uninstalls] : uninstalls;
}
