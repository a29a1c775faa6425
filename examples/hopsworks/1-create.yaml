# A Hopsworks cluster on AWS with two workers. The connection comes with `slipway serve --sandbox`.
kind: hopsworks
name: features
connection: sandbox-hopsworks
labels: { env: demo }
spec:
  version: 3.7.0
  head: { instance_type: m5.2xlarge }
  workers:
    - { instance_type: m5.xlarge, count: 2 }
  rondb:
    single_node: { instance_type: t3a.xlarge }
  backup_retention_period: 7 # days; with backups on, one is taken before each upgrade
  aws_attributes:
    region: us-east-2
    instance_profile_arn: arn:aws:iam::123456789012:instance-profile/hopsworks
    bucket: { name: features-data }
