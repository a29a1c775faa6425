export const NAME = 'workers';

export const BASE = {
  cluster_name: 'orders',
  region: 'us-west-2',
  subnet_ids: ['subnet-0a', 'subnet-0b'],
  security_group_ids: ['sg-01'],
  image_id: 'ami-01',
  user_data: '#!/bin/bash\necho ECS_CLUSTER=orders >> /etc/ecs/ecs.config\n',
  min_size: 1,
  max_size: 10,
  desired_capacity: 4,
};

export const ROLLING = {
  should_roll: true,
  conditioned_roll: true,
  roll_config: { batch_size_percentage: 25 },
};

export function manifest(spec = {}, lifecycle?) {
  return {
    kind: 'ocean-ecs',
    name: NAME,
    connection: 'sandbox-ocean-ecs',
    spec: { ...BASE, ...spec },
    lifecycle,
  };
}

export function base64(text) {
  return Buffer.from(text).toString('base64');
}
