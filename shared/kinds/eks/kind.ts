import { defineKind } from '../../sdk/core.ts';
import type { Spec } from './spec/spec.ts';

const subnets = ['subnet-0a1b2c3d', 'subnet-4e5f6a7b'];

export default defineKind<Spec>({
  name: 'eks',
  title: 'Amazon EKS',
  spec: async () => (await import('./spec/spec.ts')).specSchema,
  connection: async () => (await import('./connection.ts')).connectionSchema,
  // AWS does not treat an external id as a secret, and one such as a company's name would be masked in every ARN.
  publicConnectionFields: ['region', 'role_arn', 'external_id', 'endpoint'],
  whyNeverDeleted: ({ manage }) =>
    manage === 'versions' ? 'with manage: versions, Slipway never deletes a cluster' : undefined,
  driver: async () => (await import('./driver.ts')).driver,
  importer: async () => (await import('./importer/importer.ts')).importer,
  simulator: async (options) => (await import('./simulator/simulator.ts')).startEks(options),
  flags: {
    forceRollback: {
      option: 'force-rollback',
      value: 'part',
      summary: "a part of an EKS cluster to take back with EKS's `force`: control-plane or node-group/NAME",
      describe: (parts) => `forcing the rollback of ${parts.join(' and ')}`,
    },
    leave: {
      option: 'leave',
      value: 'what',
      summary: 'what the delete of an EKS cluster is to leave behind: load-balancers',
      describe: (things) => `leaving its ${things.join(' and ')} behind`,
    },
  },
  starter: {
    version: '1.33',
    role_arn: 'arn:aws:iam::111111111111:role/eks-cluster',
    vpc_config: { subnet_ids: subnets },
    access_config: { authentication_mode: 'API' },
    node_groups: [
      {
        node_group_name: 'main',
        node_role_arn: 'arn:aws:iam::111111111111:role/eks-node',
        subnet_ids: subnets,
        scaling_config: { min_size: 2, max_size: 5 },
      },
    ],
    addons: [{ addon_name: 'vpc-cni' }, { addon_name: 'kube-proxy' }, { addon_name: 'coredns' }],
  },
});
