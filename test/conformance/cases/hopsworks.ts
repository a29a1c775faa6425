import type { Conformance } from '../../../infra/testing/index.ts';
import kind from '../../../shared/kinds/hopsworks/kind.ts';
import type { HopsworksSimulator } from '../../../shared/kinds/hopsworks/simulator/simulator.ts';

const created = {
  version: '3.7.0',
  head: { instance_type: 'm5.2xlarge' },
  workers: [{ instance_type: 'm5.xlarge', count: 2 }],
  rondb: { single_node: { instance_type: 't3a.xlarge' } },
  open_ports: { ssh: true },
  backup_retention_period: 7,
  aws_attributes: {
    region: 'us-east-2',
    instance_profile_arn: 'arn:aws:iam::123456789012:instance-profile/hopsworks',
    bucket: { name: 'features' },
  },
};

export const hopsworks: Conformance<HopsworksSimulator> = {
  kind,
  specs: {
    created,
    updated: {
      ...created,
      head: { instance_type: 'm5.4xlarge' },
      workers: [
        { instance_type: 'm5.xlarge', count: 1 },
        { instance_type: 'r5.2xlarge', count: 2, spot_config: {} },
      ],
      open_ports: { kafka: true },
    },
    upgraded: { ...created, version: '3.8.0' },
    upgradedFurther: { ...created, version: '3.9.0' },
    withSecret: { ...created, init_script: '#!/usr/bin/env bash\nregister --token ${secret:TOKEN}\n' },
  },
  atVendor: (vendor) =>
    vendor.clusters().map(({ state, version, upgradeInProgress, head, workers, ports, initScript }) => ({
      state,
      version,
      upgradeInProgress,
      head: head.instanceType,
      workers: workers.map(({ instanceType, count }) => `${count} ${instanceType}`).sort(),
      ports,
      initScript,
    })),
  afterFailedCheck: 'needs-attention',
  credentials: (vendor) => [vendor.connection.api_key],
};
