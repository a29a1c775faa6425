import { defineKind } from '../../sdk/core.ts';
import type { Spec } from './spec/spec.ts';

const REQUESTED_POWER = { none: undefined, start: 'running', stop: 'stopped' } as const;

export default defineKind<Spec>({
  name: 'hopsworks',
  title: 'Hopsworks',
  spec: async () => (await import('./spec/spec.ts')).specSchema,
  connection: async () => (await import('./connection.ts')).connectionSchema,
  publicConnectionFields: ['endpoint'],
  requestedPower: (spec) => REQUESTED_POWER[spec.update_state],
  driver: async () => (await import('./driver.ts')).driver,
  importer: async () => (await import('./importer/importer.ts')).importer,
  simulator: async (options) => (await import('./simulator/simulator.ts')).startHopsworks(options),
  starter: {
    version: '3.7.0',
    head: { instance_type: 'm5.2xlarge' },
    workers: [{ instance_type: 'm5.xlarge', count: 2 }],
    rondb: { single_node: { instance_type: 't3a.xlarge' } },
    backup_retention_period: 7,
    aws_attributes: {
      region: 'us-east-2',
      instance_profile_arn: 'arn:aws:iam::123456789012:instance-profile/hopsworks',
      bucket: { name: 'features-data' },
    },
  },
});
