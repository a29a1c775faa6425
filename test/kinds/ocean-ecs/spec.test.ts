import { describe, expect, it } from 'vitest';
import { specSchema } from '../../../shared/kinds/ocean-ecs/spec/spec.ts';
import { describeViolation } from '../../../shared/model/errors.ts';
import { check } from '../../../shared/model/validation.ts';
import { BASE } from './fixtures.ts';
import { emptyScene } from './scene.ts';

const disk = (ebs?) => ({ block_device_mappings: [{ device_name: '/dev/xvda', ebs }] });
const shutdown = (...time_windows) => ({ scheduled_task: { shutdown_hours: { time_windows } } });
const cron = (cron_expression) => ({
  scheduled_task: { tasks: [{ is_enabled: true, task_type: 'clusterRoll', cron_expression }] },
});
const DYNAMIC = { base_size: 30, resource: 'CPU', size_per_resource_unit: 5 };

const INVALID: [object, string][] = [
  [{ cluster_name: undefined }, 'cluster_name: is required'],
  [{ region: 'us-west-2a' }, 'region: must be an AWS region'],
  [{ security_groups: [] }, 'security_groups: unknown key; did you mean "security_group_ids"?'],
  [{ min_size: 5 }, 'min_size: must not be more than desired_capacity'],
  [{ min_size: 11, desired_capacity: undefined }, 'min_size: must not be more than max_size'],
  [{ desired_capacity: 11 }, 'desired_capacity: must not be more than max_size'],
  [{ desired_capacity: 1001, max_size: undefined }, 'desired_capacity: must not be more than 1000 unless'],
  [{ subnet_ids: [] }, 'subnet_ids: must have at least 1 item'],
  [{ subnet_ids: ['subnet-1', 'subnet-1'] }, 'subnet_ids[1]: repeats item 0'],
  [{ tags: ['1', '2'].map((value) => ({ key: 'a', value })) }, 'tags[1]: repeats item 0'],
  [{ tags: [null] }, 'tags[0]: must be a mapping'],
  [{ tags: [{ key: 'slipway:marker', value: '' }] }, 'tags[0].key: is reserved'],
  [{ whitelist: ['m5.large'], blacklist: ['t3.nano'] }, 'blacklist: cannot be given together with whitelist'],
  [{ blacklist: ['m5.large'], filters: {} }, 'filters: cannot be given together with blacklist'],
  [{ whitelist: ['m5.large', 'large'] }, 'whitelist[1]: must be an instance type'],
  [{ filters: { min_vcpu: 8, max_vcpu: 4 } }, 'filters.min_vcpu: must not be more than max_vcpu'],
  [{ filters: { architectures: ['amd64'] } }, 'filters.architectures[0]: must be one of i386, x86_64, arm64'],
  [
    { iam_instance_profile: 'arn:aws:iam::123456789012:role/ecs' },
    'iam_instance_profile: must be an instance profile',
  ],
  [{ user_data: '__hidden__' }, "user_data: is Spot's mask"],
  [{ user_data: undefined, user_data_base64: '#!/bin/sh' }, 'user_data_base64: must be standard base64'],
  [{ user_data_base64: 'dHJ1ZQ==' }, 'user_data_base64: cannot be given together with user_data'],
  [{ instance_metadata_options: {} }, 'instance_metadata_options.http_tokens: is required'],
  [disk(), 'block_device_mappings[0].ebs: is required, unless'],
  [disk({ volume_size: 9, dynamic_volume_size: DYNAMIC }), 'dynamic_volume_size: cannot be given together'],
  [disk({ volume_type: 'gp2', throughput: 200 }), 'ebs.throughput: needs volume_type gp3'],
  [{ autoscaler: { cooldown: 179 } }, 'autoscaler.cooldown: must be at least 180'],
  [
    { autoscaler: { is_auto_config: false, enable_automatic_and_manual_headroom: true } },
    'enable_automatic_and_manual_headroom: needs is_auto_config',
  ],
  [{ spot_percentage: -1 }, 'spot_percentage: must be at least 0'],
  [shutdown('Fri:24:00-Mon:06:00'), 'time_windows[0]: must be a window in UTC'],
  [shutdown('Fri:20:00-Mon:06:00', 'Mon:05:00-Mon:07:00'), 'time_windows[1]: must not overlap window 0'],
  [shutdown('Sat:01:00-Sat:02:00', 'Fri:20:00-Mon:06:00'), 'time_windows[1]: must not overlap window 0'],
  [
    { optimize_images: { should_optimize_ecs_ami: true, perform_at: 'timeWindow' } },
    'optimize_images.time_windows: is required when perform_at is timeWindow',
  ],
  [
    { logging: { export: { s3: { id: 'my-bucket' } } } },
    'logging.export.s3.id: must be a data integration id',
  ],
  [
    { update_policy: { should_roll: true } },
    'update_policy.roll_config: is required when should_roll is true',
  ],
];

function violationsOf(spec) {
  const checked = check(specSchema, { ...BASE, ...spec });
  return checked.valid ? [] : checked.violations.map(describeViolation);
}

describe('the spec', () => {
  it.each(INVALID)('%j is refused with "%s"', (spec, message) => {
    expect(violationsOf(spec)).toEqual([expect.stringContaining(message)]);
  });

  it('is refused before Spot is called', async () => {
    const scene = await emptyScene();
    for (const [spec, message] of INVALID) await expect(scene.attempt(spec)).rejects.toThrow(message);
    expect(scene.vendor.calls).toEqual([]);
  });

  it('has all its faults reported at once', () => {
    expect(violationsOf({ image_id: 7, min_size: 5, whitelist: ['m5.large'], filters: {} })).toHaveLength(3);
  });

  it.each([shutdown('Fri:20:00-Mon:06:00', 'Mon:06:00-Mon:07:00'), cron('*/15 1-5,22 * JAN MON-FRI')])(
    '%j is accepted',
    (spec) => {
      expect(violationsOf(spec)).toEqual([]);
    },
  );
});
