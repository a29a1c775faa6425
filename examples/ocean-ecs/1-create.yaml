# Four spot instances for an ECS cluster.
kind: ocean-ecs
name: orders-capacity
connection: sandbox-ocean-ecs
labels: { env: demo }
spec:
  cluster_name: orders # the ECS cluster, which exists already
  region: us-west-2
  min_size: 1
  max_size: 10
  desired_capacity: 4
  subnet_ids: [subnet-0a1b2c3d, subnet-0e4f5a6b]
  security_group_ids: [sg-0a1b2c3d]
  image_id: ami-0a11111111111111a
  iam_instance_profile: ecsInstanceRole
  user_data: |
    #!/bin/bash
    echo ECS_CLUSTER=orders >> /etc/ecs/ecs.config
  filters: { architectures: [x86_64], min_vcpu: 2, max_vcpu: 16 }
  update_policy:
    should_roll: true
    conditioned_roll: true
    roll_config: { batch_size_percentage: 25 }
