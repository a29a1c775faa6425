import type { Wanted } from '../../../sdk/core.ts';
import type { Task } from '../actions.ts';
import type { CastaiAks } from '../types.ts';
import { COMPONENTS, type Component } from './catalogue.ts';

export const STORE_OMNI_TOKEN: Task = {
  action: 'store-omni-token',
  subject: 'omni',
  title: "Store Omni's token in the cluster",
  goal: undefined,
};
export const REGISTER_OMNI: Task = {
  action: 'register-omni',
  subject: 'omni',
  title: 'Register the cluster with Omni',
  goal: undefined,
};
const REMOVE_OMNI: Task = {
  action: 'remove-omni',
  subject: 'omni',
  title: 'Deregister the cluster from Omni',
  goal: undefined,
  disruptive: true,
};

/** Every step but a first install rolls pods. */
export function releaseStep(
  action: 'deploy' | 'roll-back' | 'restart',
  verb: string,
  { name, wave }: Component,
): Task {
  return {
    action,
    subject: name,
    title: `${verb} ${name}`,
    goal: { release: name },
    ...(verb === 'Install' ? {} : { disruptive: true }),
    batch: `${action}-${wave}`,
  };
}

/** Takes away those of our releases that `isDoomed` picks, the last installed first. */
export function removalSteps(
  { state }: Wanted<CastaiAks>,
  isDoomed: (component: Component) => boolean,
  isLeftover: boolean = false,
): Task[] {
  const doomed = COMPONENTS.filter(isDoomed).toReversed();
  const uninstalls = doomed
    .filter(({ name }) => name in state.releases)
    .map(({ name, wave }): Task => ({
      action: 'uninstall',
      subject: name,
      title: `Uninstall ${name}`,
      goal: { release: name, isLeftover },
      destructive: true,
      batch: `uninstall-${wave}`,
    }));
  return state.hasOmni && doomed.some(({ key }) => key === 'omni')
    ? [REMOVE_OMNI, ...uninstalls]
    : uninstalls;
}
