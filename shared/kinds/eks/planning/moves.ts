/** The steps and changes that move one node group or add-on, in either direction. */
import type { Change } from '../../../sdk/core.ts';
import { compact } from '../../../sdk/steps.ts';
import type { AddonGoal, NodeGroupGoal } from '../actions/versions.ts';
import type { NodeGroup } from '../api/schemas.ts';
import { hasCustomAmi } from '../parts.ts';
import { step, type EksStep, type Work } from './work.ts';

/** What a plan shows as the version of a part whose last update failed. */
function partly(version: string): string {
  return `${version} (its last update did not finish)`;
}

export function nodeGroupMove(group: NodeGroup, goal: NodeGroupGoal, isMixed: boolean): Work {
  const { name, version, release, template, upgrade } = goal;
  const path = `node_groups[${name}]`;
  const isCustom = hasCustomAmi(group);
  const differing = compact<Omit<Change, 'effect'>>([
    !isCustom && version !== group.version && { path: `${path}.version`, from: group.version, to: version },
    !isCustom &&
      release !== undefined &&
      release !== group.releaseVersion && {
        path: `${path}.release_version`,
        from: group.releaseVersion,
        to: release,
      },
    template !== undefined &&
      template !== group.launchTemplate?.version && {
        path: `${path}.launch_template.version`,
        from: group.launchTemplate?.version,
        to: template,
      },
  ]);
  if (differing.length === 0 && isMixed)
    differing.push({ path: `${path}.version`, from: partly(group.version), to: version });
  if (differing.length === 0) return { steps: [], changes: [] };

  const target = [!isCustom && version, template && `version ${template} of its launch template`]
    .filter(Boolean)
    .join(' and ');
  const title = upgrade
    ? `Replace the nodes of node group ${name} with ones on ${target}`
    : `Put node group ${name} back on ${target}`;
  return {
    steps: [{ ...step('moveNodeGroup', name, title, goal), disruptive: true, gated: true }],
    changes: differing.map((change) => ({ ...change, effect: 'upgrade' })),
  };
}

/** `versions` are those to pass through. Only the last takes the spec's configuration, if `goal` says so. */
export function addonSteps(versions: readonly string[], goal: Omit<AddonGoal, 'version'>): EksStep[] {
  const { name, upgrade } = goal;
  return versions.map((version, index) => {
    const isLast = index === versions.length - 1;
    const title = upgrade ? `Move add-on ${name} to ${version}` : `Put add-on ${name} back on ${version}`;
    const own = { ...goal, version, isConfigured: isLast && goal.isConfigured };
    return { ...step('moveAddon', `${name} ${version}`, title, own), disruptive: true, gated: true };
  });
}

export function addonChange(name: string, from: string, to: string): Change {
  return {
    path: `addons[${name}].addon_version`,
    from: from === to ? partly(from) : from,
    to,
    effect: 'upgrade',
  };
}
