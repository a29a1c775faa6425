/** Valid specs that reach every field. Values are few, so that two specs often share some. */
import fc from 'fast-check';
import { specSchema } from '../../../shared/kinds/ocean-ecs/spec/spec.ts';

const { boolean: flag, constant, constantFrom: oneOf } = fc;
const some = (...values: unknown[]) => fc.shuffledSubarray(values, { minLength: 1 });
const any = (...values: unknown[]) => fc.shuffledSubarray(values);

function block(required: object, optional: object = {}): fc.Arbitrary<any> {
  const requiredKeys = Object.keys(required) as never[];
  return fc.record({ ...required, ...optional }, { requiredKeys, noNullPrototype: true });
}

function merge(...parts: fc.Arbitrary<object>[]) {
  return fc.tuple(...parts).map((values) => Object.assign({}, ...values));
}

const types = some('m5.large', 'c6g.xlarge', 'r5.metal');
const windows = some('Fri:20:00-Mon:06:00', 'Tue:01:00-Tue:02:00');
const [least, most] = [oneOf(0, 1, 2), oneOf(2, 64)];

const filters = block(
  {},
  {
    architectures: any('x86_64', 'arm64'),
    categories: any('General_purpose', 'Memory_optimized'),
    disk_types: any('NVMe', 'EBS'),
    hypervisor: any('nitro', 'xen'),
    root_device_types: any('ebs', 'instance-store'),
    virtualization_types: any('hvm', 'paravirtual'),
    include_families: any('c*', 'm5'),
    exclude_families: any('t*', 'a1'),
    exclude_metal: flag(),
    is_ena_supported: flag(),
    min_vcpu: least,
    max_vcpu: most,
    min_gpu: least,
    max_gpu: most,
    min_memory_gib: oneOf(0, 0.5),
    max_memory_gib: most,
    min_network_performance: least,
    max_network_performance: most,
    min_enis: least,
  },
);

const ebs = merge(
  block(
    {},
    {
      delete_on_termination: flag(),
      encrypted: flag(),
      kms_key_id: constant('alias/disks'),
      snapshot_id: constant('snap-1'),
      iops: oneOf(100, 3000),
    },
  ),
  fc.oneof(
    block({}, { volume_type: oneOf('gp2', 'standard') }),
    block({ volume_type: constant('gp3') }, { throughput: oneOf(125, 1000) }),
  ),
  fc.oneof(
    block({}, { volume_size: most }),
    block({
      dynamic_volume_size: block({
        base_size: least,
        resource: constant('CPU'),
        size_per_resource_unit: least,
      }),
    }),
  ),
);

const device = merge(
  block({ device_name: oneOf('/dev/xvda', '/dev/sdb') }),
  fc.oneof(block({ ebs }), block({ ebs }), oneOf({ no_device: '' }, { virtual_name: 'ephemeral0' })),
);

const autoscaler = block(
  {},
  {
    is_enabled: flag(),
    is_auto_config: flag(),
    cooldown: oneOf(180, 300),
    auto_headroom_percentage: oneOf(0, 200),
    should_scale_down_non_service_tasks: flag(),
    enable_automatic_and_manual_headroom: flag(),
    headroom: block({}, { cpu_per_unit: least, memory_per_unit: least, num_of_units: least }),
    down: block({}, { max_scale_down_percentage: oneOf(1, 12.5) }),
    resource_limits: block({}, { max_vcpu: most, max_memory_gib: most }),
  },
);

const task = block({
  is_enabled: flag(),
  cron_expression: oneOf('0 3 * * *', '0 0 1 * *'),
  task_type: constant('clusterRoll'),
});

const everythingElse = block(
  {
    cluster_name: constant('orders'),
    region: oneOf(...Array.from({ length: 9 }, () => 'us-west-2'), 'eu-west-1'),
    subnet_ids: some('subnet-a', 'subnet-b'),
    image_id: oneOf('ami-01', 'ami-02'),
    security_group_ids: some('sg-a', 'sg-b'),
  },
  {
    name: oneOf('workers', 'Order workers'),
    min_size: oneOf(0, 1, 3),
    max_size: oneOf(0, 2, 6, 1000),
    desired_capacity: oneOf(0, 2, 5),
    tags: fc.uniqueArray(block({ key: oneOf('a', 'b', 'c'), value: oneOf('', 'x') }), {
      selector: ({ key }) => key,
    }),
    iam_instance_profile: oneOf('ecs', 'arn:aws-cn:iam::123456789012:instance-profile/ecs'),
    key_pair: oneOf('ops', 'dev'),
    associate_public_ip_address: flag(),
    use_as_template_only: flag(),
    monitoring: flag(),
    ebs_optimized: flag(),
    instance_metadata_options: block(
      { http_tokens: oneOf('optional', 'required') },
      { http_put_response_hop_limit: most },
    ),
    block_device_mappings: fc.uniqueArray(device, {
      selector: ({ device_name }) => device_name,
      maxLength: 2,
    }),
    autoscaler,
    draining_timeout: oneOf(0, 120),
    utilize_reserved_instances: flag(),
    utilize_commitments: flag(),
    fallback_to_ondemand: flag(),
    spot_percentage: oneOf(0, 100),
    cluster_orientation: block({}, { availability_vs_cost: oneOf('balanced', 'cheapest') }),
    scheduled_task: block(
      {},
      {
        shutdown_hours: block({ time_windows: windows }, { is_enabled: flag() }),
        tasks: fc.array(task, { maxLength: 2 }),
      },
    ),
    optimize_images: block(
      { should_optimize_ecs_ami: flag(), perform_at: oneOf('always', 'never', 'timeWindow') },
      { time_windows: windows },
    ),
    logging: oneOf('di-1', 'di-2').map((id) => ({ export: { s3: { id } } })),
    update_policy: block(
      {
        should_roll: flag(),
        roll_config: block(
          { batch_size_percentage: oneOf(0, 50, 100) },
          { batch_min_healthy_percentage: most },
        ),
      },
      { conditioned_roll: flag(), auto_apply_tags: flag() },
    ),
  },
);

export const validSpec = merge(
  everythingElse,
  fc.oneof(constant({}), block({ whitelist: types }), block({ blacklist: types }), block({ filters })),
  fc.oneof(
    block({}, { user_data: oneOf('true', '#!/bin/sh\necho grüß\n') }),
    block({ user_data_base64: oneOf('dHJ1ZQ==', 'H4sIAAAA/w==') }),
  ),
).filter((spec) => specSchema.safeParse(spec).success);
