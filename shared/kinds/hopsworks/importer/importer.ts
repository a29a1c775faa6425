import { MARKER_TAG } from '../spec/spec.ts';
import { importOfResource } from '../../../sdk/importer/terraform.ts';
import {
  blockOf,
  itemsOf,
  mapBlocks,
  textOf,
  type Attributes,
  type Importer,
  type Findings,
} from '../../../sdk/importer/contract.ts';

const TYPE = 'hopsworksai_cluster';
const STOPPED = ['stopped', 'externally-stopped'];

const AFTER_GENERATING = [
  'Delete each attribute that is "" (but no tag),',
  'an api_nodes block without an instance type, and collect_logs on Azure.',
  `Keep the tag ${MARKER_TAG}, if there is one: Terraform replaces a cluster whose tags differ.`,
];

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
  export: importOfResource(TYPE, 'cluster_id', AFTER_GENERATING),

  draft(attributes, { findings }) {
    if (Object.keys(blockOf(attributes.upgrade_in_progress)).length > 0) {
      findings.unresolved(
        ['version'],
        'is the target of an upgrade that has not finished; finish it or roll it back, and refresh the state',
      );
    }
    if (
      isStopped(attributes) &&
      [...itemsOf(attributes.workers), ...itemsOf(attributes.autoscale)].length === 0
    ) {
      findings.warn(
        ['workers'],
        'state lists none for a stopped cluster; copy any from your .tf files, or it will start without them',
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
        update_state: currentRequest(attributes, findings),
        tags: mapBlocks(attributes.tags, (tags) => ({ ...tags, [MARKER_TAG]: null })),
      },
    };
  },
};

function isStopped({ state }: Attributes): boolean {
  return STOPPED.includes(textOf(state) ?? '');
}

/** Terraform acts on `update_state` once, and keeps it in state. Slipway would go on enforcing it. */
function currentRequest(attributes: Attributes, findings: Findings): unknown {
  const { update_state: request, state } = attributes;
  const isOutdated = request === 'start' ? isStopped(attributes) : request === 'stop' && state === 'running';
  if (!isOutdated) return request;
  findings.warn(['update_state'], 'has been undone since Terraform applied it, so it is left out');
  return undefined;
}
