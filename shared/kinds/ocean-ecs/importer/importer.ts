import { isUtf8 } from 'node:buffer';
import { MARKER_TAG, USER_DATA_MASK } from '../spec/launch.ts';
import { importOfResource } from '../../../sdk/importer/terraform.ts';
import { mapBlocks, textOf, type Attributes, type Importer } from '../../../sdk/importer/contract.ts';

const TYPE = 'spotinst_ocean_ecs';
const BASE64 = /^([A-Za-z\d+/]{4})*([A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/;
/** The provider's default for the hop limit, which it sends as null. */
const NO_HOP_LIMIT = 1_357_997_531;

export const importer: Importer = {
  resourceTypes: [TYPE],
  // In state, `desired_capacity` is wherever the autoscaler had taken it at the last refresh.
  computed: ['.id', '.desired_capacity'],
  unset: {
    monitoring: false,
    ebs_optimized: false,
    draining_timeout: 0,
    auto_headroom_percentage: 0,
    should_scale_down_non_service_tasks: false,
    enable_automatic_and_manual_headroom: false,
    'headroom.*': 0,
    'ebs.encrypted': false,
  },
  idOutput: 'id',
  export: importOfResource(TYPE, 'id', [
    'Delete each attribute that is [].',
    'Add update_policy yourself, as Spot does not store it.',
  ]),

  draft({ user_data, ...attributes }, { resource, findings }) {
    const userData = decoded(user_data);
    if ([user_data, userData.user_data].includes(USER_DATA_MASK)) {
      findings.unresolved(
        ['user_data'],
        "is Spot's mask, not the script; copy the script from your .tf files",
      );
    }
    const marks = resource.sensitive?.filter(({ text }) => text === user_data) ?? [];
    const instance_metadata_options = mapBlocks(attributes.instance_metadata_options, (options) =>
      Number(options.http_put_response_hop_limit) === NO_HOP_LIMIT
        ? { ...options, http_put_response_hop_limit: null }
        : options,
    );
    const tags = mapBlocks(attributes.tags, (tag) => (tag.key === MARKER_TAG ? null : tag));
    const autoscaler = offUnlessGiven(attributes.autoscaler, ['is_enabled', 'is_auto_config']);
    const scheduled_task = mapBlocks(attributes.scheduled_task, (schedule) => ({
      ...schedule,
      shutdown_hours: offUnlessGiven(schedule.shutdown_hours, ['is_enabled']),
    }));
    return {
      name: attributes.name,
      id: textOf(attributes.id),
      spec: { ...attributes, ...userData, instance_metadata_options, tags, autoscaler, scheduled_task },
      sensitive: Object.values(userData).flatMap((text) =>
        marks.map((mark) => ({ ...mark, text: String(text) })),
      ),
    };
  },
};

/** The provider sends false for a switch that a block leaves out, unless the block is empty. Slipway sends nothing. */
function offUnlessGiven(blocks: unknown, switches: readonly string[]): unknown {
  return mapBlocks(blocks, (block) =>
    Object.keys(block).length === 0
      ? block
      : { ...block, ...Object.fromEntries(switches.map((name) => [name, block[name] ?? false])) },
  );
}

/** The provider takes whatever is valid base64 as encoded already, and always stores it encoded. */
function decoded(userData: unknown): Attributes {
  const encoded = textOf(userData)?.replace(/[\r\n]/g, '');
  if (encoded === undefined || !BASE64.test(encoded)) return { user_data: userData };
  const bytes = Buffer.from(encoded, 'base64');
  return isUtf8(bytes) ? { user_data: bytes.toString() } : { user_data_base64: encoded };
}
