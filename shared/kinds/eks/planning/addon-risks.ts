/** What EKS may refuse of an upgrade's add-on steps. Most come after the nodes, too late to find out. */
import type { ExistingInput, Problem } from '../../../sdk/core.ts';
import { compact } from '../../../sdk/steps.ts';
import { addonVersionsFor } from '../catalogue.ts';
import type { Eks } from '../types.ts';
import { minorOf } from '../versions.ts';
import { addonVersionsOnTheWay } from './upgrade.ts';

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
