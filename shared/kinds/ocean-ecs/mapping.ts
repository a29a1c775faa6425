/** Every field of the spec: where it lives in Spot's JSON, and what a change of it means. */
import { isUtf8 } from 'node:buffer';
import type { Traits } from '../../sdk/compare.ts';
import { valueAt } from '../../sdk/core.ts';
import { under, type Codec, type Mapping } from '../../sdk/mapping.ts';
import { filtersSchema } from './spec/instance-types.ts';
import type { Spec } from './spec/spec.ts';

export interface Flags extends Traits {
  /** An instance takes it at launch, so only a roll brings it to those that are running. */
  readonly atLaunch: boolean;
}

const fixed = { flags: { effect: 'replace' } } as const;
const atLaunch = { flags: { atLaunch: true } };
/** Spot may fill it in, so a value that the manifest never gave is not drift. */
const open = { flags: { ifOmitted: 'clear-own-value' } } as const;
const falseIfAbsent = { flags: { implied: false } };

const encodedText: Codec<string> = {
  write: (text) => Buffer.from(text).toString('base64'),
  read(wire) {
    const bytes = Buffer.from(String(wire), 'base64');
    return isUtf8(bytes) ? bytes.toString() || undefined : undefined;
  },
};

/** The same bytes can be spelled with different padding bits. */
const encodedBytes: Codec<string> = {
  write: (base64) => Buffer.from(base64, 'base64').toString('base64'),
  read: (wire) => String(wire) || undefined,
};

const arnOrName: Codec<string> = {
  write: (profile) => (profile.startsWith('arn:') ? { arn: profile } : { name: profile }),
  read: (wire) => [valueAt(wire, ['arn']), valueAt(wire, ['name'])].find((text) => typeof text === 'string'),
};

/** An item that Spot holds twice means no more than once. */
const distinct: Codec<string[]> = {
  write: (items) => items,
  read: (wire) => [...new Set([wire].flat().map(String))],
};
const setAtLaunch = { ...atLaunch, codec: distinct };

const FILTERS = {
  ...Object.fromEntries(filtersSchema.keyof().options.map((name) => [name, {}])),
  exclude_metal: falseIfAbsent,
  min_memory_gib: { wire: 'minMemoryGiB' },
  max_memory_gib: { wire: 'maxMemoryGiB' },
} as Mapping<NonNullable<Spec['filters']>, Flags>;

const DEVICE: Mapping<NonNullable<Spec['block_device_mappings']>[number], Flags> = {
  device_name: {},
  virtual_name: {},
  no_device: {},
  ebs: {
    fields: {
      volume_type: { flags: { implied: 'standard' } },
      volume_size: {},
      dynamic_volume_size: { fields: { base_size: {}, resource: {}, size_per_resource_unit: {} } },
      delete_on_termination: open,
      encrypted: open,
      kms_key_id: {},
      snapshot_id: {},
      iops: open,
      throughput: open,
    },
  },
};

const AUTOSCALER: Mapping<NonNullable<Spec['autoscaler']>, Flags> = {
  is_enabled: {},
  is_auto_config: {},
  cooldown: {},
  auto_headroom_percentage: {},
  should_scale_down_non_service_tasks: {},
  enable_automatic_and_manual_headroom: {},
  headroom: { fields: { cpu_per_unit: {}, memory_per_unit: {}, num_of_units: {} } },
  down: { fields: { max_scale_down_percentage: {} } },
  resource_limits: { fields: { max_vcpu: { wire: 'maxVCpu' }, max_memory_gib: {} } },
};

export const CLUSTER: Mapping<Spec, Flags> = {
  name: {},
  cluster_name: fixed,
  region: fixed,
  min_size: { wire: 'capacity.minimum', ...open },
  max_size: { wire: 'capacity.maximum', ...open },
  desired_capacity: { wire: 'capacity.target', ...open },
  ...under('compute', {
    subnet_ids: setAtLaunch,
    optimize_images: {
      ...atLaunch,
      fields: { should_optimize_ecs_ami: {}, perform_at: {}, time_windows: {} },
    },
  }),
  ...under('compute.instanceTypes', {
    whitelist: setAtLaunch,
    blacklist: setAtLaunch,
    filters: { ...atLaunch, fields: FILTERS },
  }),
  ...under('compute.launchSpecification', {
    image_id: atLaunch,
    security_group_ids: setAtLaunch,
    iam_instance_profile: { ...atLaunch, codec: arnOrName },
    key_pair: atLaunch,
    user_data: { ...atLaunch, codec: encodedText },
    user_data_base64: { ...atLaunch, wire: 'userData', codec: encodedBytes },
    associate_public_ip_address: { flags: { atLaunch: true, implied: false } },
    use_as_template_only: falseIfAbsent,
    monitoring: { flags: { atLaunch: true, ...open.flags } },
    ebs_optimized: { flags: { atLaunch: true, ...open.flags } },
    instance_metadata_options: {
      ...atLaunch,
      fields: { http_tokens: {}, http_put_response_hop_limit: open },
    },
    block_device_mappings: { ...atLaunch, fields: DEVICE },
    tags: {
      ...atLaunch,
      fields: { key: { wire: 'tagKey' }, value: { wire: 'tagValue', flags: { implied: '' } } },
    },
  }),
  autoscaler: { wire: 'autoScaler', ...open, fields: AUTOSCALER },
  ...under('strategy', {
    draining_timeout: open,
    utilize_reserved_instances: falseIfAbsent,
    utilize_commitments: falseIfAbsent,
    fallback_to_ondemand: { wire: 'fallbackToOd', flags: { implied: true } },
    spot_percentage: open,
    cluster_orientation: { ...open, fields: { availability_vs_cost: {} } },
  }),
  scheduled_task: {
    wire: 'scheduling',
    fields: {
      shutdown_hours: { fields: { is_enabled: open, time_windows: {} } },
      tasks: { fields: { is_enabled: {}, cron_expression: {}, task_type: {} } },
    },
  },
  logging: { fields: { export: { fields: { s3: { fields: { id: {} } } } } } },
  update_policy: { wire: false },
};
