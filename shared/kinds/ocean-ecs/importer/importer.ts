import { isUtf8 } from 'node:buffer';
import { MARKER_TAG, USER_DATA_MASK } from '../spec/launch.ts';
import { DEFAULT_ROLL } from '../spec/spec.ts';
import { sameJson } from '../../../sdk/core.ts';
import { importOfResource } from '../../../sdk/importer/terraform.ts';
import {
  blockOf,
  booleanOf,
  itemsOf,
  mapBlocks,
  textOf,
  type Attributes,
  type Findings,
  type Importer,
} from '../../../sdk/importer/contract.ts';

const TYPE = 'spotinst_ocean_ecs';
const BASE64 = /^([A-Za-z\d+/]{4})*([A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/;
/** Lists in which the provider lets an item repeat. */
const SETS = ['subnet_ids', 'security_group_ids', 'whitelist', 'blacklist'];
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
  unsent: {
    cooldown: 0,
    max_scale_down_percentage: 0,
    'resource_limits.*': 0,
    'ebs.iops': 0,
    'ebs.throughput': 0,
    'ebs.volume_size': 0,
    no_device: '',
    http_put_response_hop_limit: NO_HOP_LIMIT,
    batch_min_healthy_percentage: 0,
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
    const tags = mapBlocks(attributes.tags, (tag) => (tag.key === MARKER_TAG ? null : tag));
    const autoscaler = offUnlessGiven(attributes.autoscaler, ['is_enabled', 'is_auto_config']);
    const scheduled_task = mapBlocks(attributes.scheduled_task, (schedule) => {
      const hours = offUnlessGiven(schedule.shutdown_hours, ['is_enabled']);
      const { is_enabled, time_windows } = blockOf(hours);
      return {
        ...schedule,
        shutdown_hours: is_enabled === false && sameJson(time_windows, []) ? null : hours,
      };
    });
    const sets = SETS.filter((name) => Array.isArray(attributes[name])).map(
      (name) => [name, [...new Set(itemsOf(attributes[name]))]] as const,
    );
    // A create leaves out a capacity of 0, and Spot then starts at the minimum.
    const isUnsent = attributes.desired_capacity === 0 && Number(attributes.min_size) > 0;
    return {
      name: attributes.name,
      id: textOf(attributes.id),
      spec: {
        ...attributes,
        ...userData,
        ...Object.fromEntries(sets),
        ...(isUnsent && { desired_capacity: null }),
        tags,
        autoscaler,
        scheduled_task,
        update_policy: mapBlocks(attributes.update_policy, (policy) => withRollConfig(policy, findings)),
      },
      sensitive: Object.values(userData).flatMap((text) =>
        marks.map((mark) => ({ ...mark, text: String(text) })),
      ),
    };
  },
};

/** The provider accepts a policy that rolls and does not say how. */
function withRollConfig(policy: Attributes, findings: Findings): Attributes {
  const isMissing =
    policy.roll_config === undefined || policy.roll_config === null || sameJson(policy.roll_config, []);
  if (booleanOf(policy.should_roll) !== true || !isMissing) return policy;
  findings.warn(
    ['update_policy', 'roll_config'],
    `is not given, so a roll replaces ${DEFAULT_ROLL.batch_size_percentage}% of the instances at a time, as Spot does`,
  );
  return { ...policy, roll_config: DEFAULT_ROLL };
}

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
