/** Add-ons' settings, under `manage: all`. */
import type { Difference } from '../../../sdk/compare.ts';
import type { PlanInput, Wanted } from '../../../sdk/core.ts';
import { compact } from '../../../sdk/steps.ts';
import { ADDON, compareWith } from '../mappings.ts';
import { addonIn, partOf, previousSettings } from '../parts.ts';
import type { AddonSpec } from '../spec/parts.ts';
import type { Spec } from '../spec/spec.ts';
import type { AddonWithRoles, Eks } from '../types.ts';
import { changesUnder, joined, refuse, step, type Work } from './work.ts';

/** Nodes need these in order to become ready. The others need nodes. */
const BEFORE_NODES = ['vpc-cni', 'kube-proxy', 'eks-pod-identity-agent'];

export function planAddons(input: PlanInput<Eks>, when: 'before nodes' | 'after nodes'): Work {
  const wanted = input.spec.addons ?? [];
  const specs =
    when === 'before nodes'
      ? BEFORE_NODES.flatMap((name) => addonIn(input.spec, name) ?? [])
      : wanted.filter(({ addon_name }) => !BEFORE_NODES.includes(addon_name));
  return joined(specs.map((spec) => planAddon(input, spec)));
}

function planAddon(input: PlanInput<Eks>, spec: AddonSpec): Work {
  const name = spec.addon_name;
  const path = `addons[${name}]`;
  const addon = input.observed?.facts.addons.find(({ addonName }) => addonName === name);
  const create = step('createAddon', name, `Install add-on ${name}`, name);
  if (!addon) return { steps: [create], changes: [{ path, to: spec, effect: 'in-place' }] };
  if (addon.status === 'DELETING') refuse(`Add-on ${name} is being deleted. Apply again once it is gone.`);
  if (addon.status === 'CREATE_FAILED') {
    const removal = step('removeAddon', name, `Drop the failed installation of add-on ${name}`, { name });
    return {
      steps: [removal, create],
      changes: [{ path, from: addon.status, to: spec, effect: 'in-place' }],
    };
  }
  const differences = addonDifferences(input, addon);
  // A failed change of version is the upgrade's to finish.
  const hasFailed = addon.status === 'UPDATE_FAILED' && !input.state.mixed.includes(partOf('addon', name));
  return {
    steps: compact([
      addon.status === 'CREATING' && { ...create, title: `Wait for add-on ${name}` },
      (differences.length > 0 || hasFailed) && step('configureAddon', name, `Change add-on ${name}`, name),
    ]),
    changes: changesUnder(path, differences),
  };
}

export function addonDifferences(wanted: Wanted<Eks>, addon: AddonWithRoles): Difference[] {
  const spec = wanted.spec.manage === 'all' ? addonIn(wanted.spec, addon.addonName) : undefined;
  return spec
    ? compareWith(ADDON, addon, spec, addonIn(previousSettings(wanted), addon.addonName)).differences
    : [];
}

/**
 * A configuration may be valid only for one version, so it moves with that. But only if the older spec has one, as
 * a rollback could not bring back any other: Slipway stores none that it was not given, since they may hold secrets.
 */
export function movesConfiguration(older: Spec | undefined, newer: Spec | undefined, addon: string): boolean {
  const [before, after] = [older, newer].map((spec) => addonIn(spec, addon)?.configuration_values);
  return older?.manage === 'all' && newer?.manage === 'all' && before !== undefined && before !== after;
}

/** Undefined if the add-on's configuration is to stay as it is. */
export function configurationToSend(wanted: Wanted<Eks>, addon: AddonWithRoles): string | undefined {
  const differs = addonDifferences(wanted, addon).some(({ path }) => path[0] === 'configuration_values');
  return differs ? (addonIn(wanted.spec, addon.addonName)?.configuration_values ?? '{}') : undefined;
}
