# The demo tells the simulator to fail this upgrade. Slipway then rolls back to 3.8.0, starts the cluster
# and restores its workers. Without that fault, it is an ordinary upgrade.
kind: hopsworks
name: features
connection: sandbox-hopsworks
labels: { env: demo }
spec:
  version: 3.9.0
  head: { instance_type: m5.2xlarge }
  workers:
    - { instance_type: m5.xlarge, count: 3 }
    - { instance_type: r5.2xlarge, count: 1, spot_config: { max_price_percent: 60 } }
  rondb:
    single_node: { instance_type: t3a.xlarge }
  open_ports: { feature_store: true }
  backup_retention_period: 7 # days; with backups on, one is taken before each upgrade
  aws_attributes:
    region: us-east-2
    instance_profile_arn: arn:aws:iam::123456789012:instance-profile/hopsworks
    bucket: { name: features-data }
