/** The findings that stop an upgrade unless they are waived, or only warn. */
import type { ExistingInput, Problem } from '../../../sdk/core.ts';
import { compact } from '../../../sdk/steps.ts';
import { addonVersionsFor, isOffered } from '../catalogue.ts';
import { absentParts, hasCustomAmi, partOf } from '../parts.ts';
import type { Eks } from '../types.ts';
import { minorOf } from '../versions.ts';
import { block, movesTemplate, whyNoRollback } from './obstacles.ts';
import { addonVersionsOnTheWay } from './upgrade.ts';

/** For an upgrade of the control plane, with `spec` at its last hop. */
export function risksOf({ spec, observed }: ExistingInput<Eks>): Problem[] {
  const { cluster, nodeGroups, addons, catalogue } = observed.facts;
  const { version } = spec;
  if (minorOf(version) <= minorOf(cluster.version) || !isOffered(catalogue, version)) return [];
  const removed = observed.facts.dropped;
  const unmoved = nodeGroups.filter(
    (group) =>
      hasCustomAmi(group) &&
      !movesTemplate(spec, group) &&
      !removed.includes(partOf('node-group', group.nodegroupName)),
  );
  const stranded = addons.filter(
    ({ addonName }) =>
      addonVersionsFor(catalogue, addonName, version).length === 0 &&
      !removed.includes(partOf('addon', addonName)),
  );
  const noRollback = whyNoRollback(observed.facts, cluster.version);
  return compact<Problem>([
    ...absentParts(spec, observed.facts).map((part) =>
      block(
        ['absent', part],
        part,
        'The manifest lists it, and the cluster does not have it.',
        'If its name is mistyped, the part that you meant is not pinned, and would move. Correct or remove the entry.',
      ),
    ),
    ...unmoved.map(({ nodegroupName: name, version: running }) =>
      block(
        ['custom-ami', name],
        `Node group ${name}`,
        `It has a custom AMI, so Slipway has no image for ${version}, and it would stay on ${running}.`,
        'List it under node_groups with the launch_template.version that has the new AMI.',
      ),
    ),
    ...stranded.map(({ addonName: name }) =>
      block(
        ['no-addon-version', name],
        `Add-on ${name}`,
        `EKS lists no version of it for ${version}.`,
        'Wait for one, or remove the add-on.',
      ),
    ),
    noRollback !== undefined && {
      name: ['no-rollback', 'control-plane'],
      severity: 'warn',
      object: `Cluster ${cluster.name}`,
      evidence: noRollback,
      advice: 'If a check fails after the control plane has moved, the upgrade ends as needs-attention.',
    },
  ]);
}

/** What EKS may refuse of the next hop's add-on steps. Most come after the nodes, too late to find out. */
export function addonRisks(input: ExistingInput<Eks>): Problem[] {
  const { cluster, addons, catalogue } = input.observed.facts;
  return addons.flatMap((addon) => {
    const { addonName: name, addonVersion: current } = addon;
    const way = addonVersionsOnTheWay(input, addon);
    const moves = way.map((to, index) => ({ from: way[index - 1] ?? current, to }));
    const jump =
      name === 'vpc-cni' && moves.find(({ from, to }) => Math.abs(minorOf(to) - minorOf(from)) > 1);
    const isOneWay = way.length > 0 && !addonVersionsFor(catalogue, name, cluster.version).includes(current);
    return compact<Problem>([
      jump && {
        name: ['addon-path', name],
        severity: 'block',
        object: `Add-on ${name}`,
        evidence: `It would go from ${jump.from} straight to ${jump.to}, as EKS lists nothing between for this cluster.`,
        advice:
          'EKS may refuse to skip a minor version. Update it yourself, or pin the version that it runs.',
      },
      isOneWay && {
        name: ['no-rollback', 'addon', name],
        severity: 'warn',
        object: `Add-on ${name}`,
        evidence: `EKS no longer lists ${current} for ${cluster.version}, so it cannot go back there.`,
        advice: 'A rollback takes back everything else, and ends as needs-attention.',
      },
    ]);
  });
}
