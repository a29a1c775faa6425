import { MARKER_TAG } from '../../../shared/kinds/hopsworks/spec/spec.ts';
import { importOfResource } from '../import-blocks.ts';
import { blockOf, mapBlocks, textOf } from '../source.ts';
import type { Converter } from './converter.ts';

const TYPE = 'hopsworksai_cluster';

export const hopsworks: Converter = {
  kind: 'hopsworks',
  types: [TYPE, 'hopsworksai_cluster_from_backup'],
  computed: [
    'id',
    'cluster_id',
    'url',
    'state',
    'activation_state',
    'creation_date',
    'start_date',
    'upgrade_in_progress',
    'head.node_id',
    'head.private_ip',
    'private_ips',
    'source_backup_id',
  ],
  unset: { update_state: 'none' },
  idOutput: 'cluster_id',
  export: importOfResource(TYPE, 'cluster_id'),

  draft(attributes, { findings }) {
    if (Object.keys(blockOf(attributes.upgrade_in_progress)).length > 0) {
      findings.unresolved(
        ['version'],
        'is the target of an upgrade that has not finished; finish it or roll it back, and refresh the state',
      );
    }
    // State has a group of API nodes even when there is none: one without an instance type.
    const rondb = mapBlocks(attributes.rondb, (block) =>
      blockOf(block.api_nodes).instance_type === '' ? { ...block, api_nodes: [] } : block,
    );
    return {
      name: attributes.name,
      id: textOf(attributes.id) ?? textOf(attributes.cluster_id),
      // A cluster that Slipway once made, and that went to Terraform, still has its marker.
      spec: {
        ...attributes,
        rondb,
        tags: mapBlocks(attributes.tags, (tags) => ({ ...tags, [MARKER_TAG]: null })),
      },
    };
  },
};
