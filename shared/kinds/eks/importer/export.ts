/** The `import` blocks that make Terraform take a cluster and its parts back. */
import { parse, SlipwayError } from '../../../sdk/core.ts';
import type { Cluster } from '../../../sdk/importer/contract.ts';
import { generateHint, importBlock, requireOutput, terraformName } from '../../../sdk/importer/terraform.ts';
import { identityName } from '../spec/parts.ts';
import { specSchema } from '../spec/spec.ts';
import { CLUSTER_TYPE, PART_TYPES } from './resources.ts';

const CORRECTIONS = [
  'Delete each attribute that is empty or 0, each node_group_name_prefix, and the name in each launch_template.',
];

export function importBlocks(cluster: Cluster, warn: (message: string) => void): string {
  const name = requireOutput(cluster, 'name');
  const spec = parse(specSchema, cluster.spec, `The spec of ${cluster.name}`);
  if (spec.manage === 'versions')
    throw new SlipwayError(
      'refused',
      `Slipway manages only the versions of ${cluster.name}, so there is nothing to hand back. Give its owner the versions ` +
        `that \`slipway get ${cluster.name}\` shows, and run \`slipway forget ${cluster.name}\`.`,
    );

  const taken = new Set<string>();
  function block(type: string, labels: readonly string[], id: string): string {
    const stem = `${type}.${terraformName([cluster.name, ...labels.map((label) => label.replace(/^.*[/:]/, ''))].join('_'))}`;
    let address = stem;
    for (let copy = 2; taken.has(address); copy += 1) address = `${stem}_${copy}`;
    taken.add(address);
    return importBlock(address, id);
  }
  const part = (type: string, own: string): string => block(type, [own], `${name}:${own}`);

  const {
    node_groups = [],
    addons = [],
    access_entries = [],
    pod_identity_associations: identities = [],
  } = spec;
  if (identities.length > 0)
    warn(
      `The pod identity associations of ${identities.map(identityName).join(', ')} have no block. Import each as ` +
        `${PART_TYPES.podIdentity} with the id "${name},ID", from \`aws eks list-pod-identity-associations --cluster-name ${name}\``,
    );
  const blocks = [
    block(CLUSTER_TYPE, [], name),
    ...node_groups.map((group) => part(PART_TYPES.nodeGroup, group.node_group_name)),
    ...addons.map((addon) => part(PART_TYPES.addon, addon.addon_name)),
    ...access_entries.flatMap(({ principal_arn: principal, policy_associations = [] }) => [
      part(PART_TYPES.accessEntry, principal),
      ...policy_associations.map(({ policy_arn: policy }) =>
        block(PART_TYPES.accessPolicy, [principal, policy], `${name}#${principal}#${policy}`),
      ),
    ]),
  ];
  return `${generateHint(CORRECTIONS)}\n${blocks.join('\n\n')}`;
}
