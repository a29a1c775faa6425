import type { Importer } from '../../../sdk/importer/contract.ts';
import { draftOfEksctl } from './eksctl/draft.ts';
import { EKSCTL } from './eksctl/read.ts';
import { importBlocks } from './export.ts';
import { reportPins } from './pins.ts';
import { CLUSTER_TYPE, PART_TYPES } from './resources.ts';
import { draftOfTerraform } from './terraform.ts';

/** By the path of their block. */
const OUTPUTS = {
  '': [
    'id',
    'arn',
    'certificate_authority',
    'cluster_id',
    'created_at',
    'endpoint',
    'identity',
    'platform_version',
    'status',
  ],
  '.vpc_config': ['cluster_security_group_id', 'vpc_id'],
  '.kubernetes_network_config': ['service_ipv6_cidr'],
  '.node_groups': ['id', 'arn', 'node_group_name_prefix', 'resources', 'status'],
  '.addons': ['id', 'arn', 'created_at', 'modified_at'],
  '.access_entries': ['id', 'access_entry_arn', 'created_at', 'modified_at'],
  '.access_entries.policy_associations': ['id', 'associated_at', 'modified_at'],
  '.pod_identity_associations': ['id', 'association_arn', 'association_id', 'external_id'],
};

export const importer: Importer = {
  resourceTypes: [CLUSTER_TYPE],
  partTypes: Object.values(PART_TYPES),
  fileFormats: [EKSCTL],
  computed: Object.entries(OUTPUTS).flatMap(([block, names]) => names.map((name) => `${block}.${name}`)),
  unset: {
    bootstrap_self_managed_addons: true,
    deletion_protection: false,
    disable_session_tags: false,
    force_update_version: false,
    preserve: false,
  },
  idOutput: 'arn',
  export: importBlocks,

  draft(attributes, context) {
    const draft = (context.resource.type === EKSCTL.type ? draftOfEksctl : draftOfTerraform)(
      attributes,
      context,
    );
    reportPins(draft.spec, context.findings);
    return draft;
  },
};
