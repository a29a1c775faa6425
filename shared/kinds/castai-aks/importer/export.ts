import { COMPONENTS } from '../releases/catalogue.ts';
import { blockOf, textOf, type Cluster } from '../../../sdk/importer/contract.ts';
import { generateHint, terraformName, importBlock, requireOutput } from '../../../sdk/importer/terraform.ts';

const COLLECTIONS = {
  node_configurations: 'castai_node_configuration',
  node_templates: 'castai_node_template',
  workload_scaling_policies: 'castai_workload_scaling_policy',
};

const AFTER_GENERATING = [
  'Delete each attribute that is empty, and compute_optimized and storage_optimized.',
  "Write back in what it deprecates, such as a policy's min and max, or Terraform resets that.",
];

/** One block for each part that Terraform's providers can import. */
export function exportCastai(cluster: Cluster, warn: (message: string) => void): string {
  const { name, spec, outputs } = cluster;
  const id = requireOutput(cluster, 'cluster_id');
  const address = (type: string, part: string): string => `${type}.${terraformName(`${name}_${part}`)}`;
  warn(
    `the CAST AI provider cannot import castai_aks_cluster, so refer to the cluster by its id, ${id}. ` +
      'The Azure identity has no block either',
  );
  const entries = Object.entries(COLLECTIONS).flatMap(([field, type]) =>
    Object.entries(blockOf(spec[field])).map(([key, entry]) =>
      importBlock(address(type, key), `${id}/${textOf(blockOf(entry).name) ?? key}`),
    ),
  );
  const releases = COMPONENTS.filter((component) => component.name in blockOf(outputs.releases)).map(
    (component) =>
      importBlock(address('helm_release', component.key), `${component.namespace}/${component.name}`),
  );
  const blocks = [importBlock(address('castai_autoscaler', 'policies'), id), ...entries, ...releases];
  return `${generateHint(AFTER_GENERATING)}\n${blocks.join('\n\n')}`;
}
