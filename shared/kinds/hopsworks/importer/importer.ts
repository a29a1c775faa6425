import { MARKER_TAG } from '../spec/spec.ts';
import { importOfResource } from '../../../sdk/importer/terraform.ts';
import { blockOf, itemsOf, mapBlocks, textOf, type Importer } from '../../../sdk/importer/contract.ts';

const TYPE = 'hopsworksai_cluster';

export const importer: Importer = {
  resourceTypes: [TYPE, 'hopsworksai_cluster_from_backup'],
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
  export: importOfResource(TYPE, 'cluster_id', [
    'Delete each attribute that is "" (but no tag),',
    'an api_nodes block without an instance type, and collect_logs on Azure.',
    `Keep the tag ${MARKER_TAG}, if there is one: Terraform replaces a cluster whose tags differ.`,
  ]),

  draft(attributes, { findings }) {
    const { state, update_state: request } = attributes;
    const isStopped = state === 'stopped' || state === 'externally-stopped';
    if (Object.keys(blockOf(attributes.upgrade_in_progress)).length > 0) {
      findings.unresolved(
        ['version'],
        'is the target of an upgrade that has not finished; finish it or roll it back, and refresh the state',
      );
    }
    if (isStopped && [...itemsOf(attributes.workers), ...itemsOf(attributes.autoscale)].length === 0) {
      findings.warn(
        ['workers'],
        'state lists none for a stopped cluster; copy any from your .tf files, or it will start without them',
      );
    }
    // Terraform acts on `update_state` once, and keeps it in state. Slipway would go on enforcing it.
    const isUndone = request === 'start' ? isStopped : request === 'stop' && state === 'running';
    if (isUndone)
      findings.warn(['update_state'], 'has been undone since Terraform applied it, so it is left out');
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
        update_state: isUndone ? undefined : request,
        tags: mapBlocks(attributes.tags, (tags) => ({ ...tags, [MARKER_TAG]: null })),
      },
    };
  },
};
