import type { Conformance } from '../../../infra/testing/index.ts';
import kind from '../../../shared/kinds/eks/kind.ts';
import type { EksSimulator } from '../../../shared/kinds/eks/simulator/simulator.ts';
import { group, role, specWith, VIEW_POLICY } from '../../kinds/eks/fixtures.ts';

export const eks: Conformance<EksSimulator> = {
  kind,
  specs: {
    created: specWith(),
    updated: specWith({
      enabled_cluster_log_types: ['audit'],
      tags: { team: 'retail' },
      node_groups: [group('main', { labels: { tier: 'web' } })],
      access_entries: [
        {
          principal_arn: role('support'),
          policy_associations: [{ policy_arn: VIEW_POLICY, access_scope: { type: 'cluster' } }],
        },
      ],
    }),
    upgraded: specWith({ version: '1.33' }),
    upgradedFurther: specWith({ version: '1.34' }),
    withSecret: specWith({
      addons: [{ addon_name: 'vpc-cni', configuration_values: '{"env":{"LICENCE":"${secret:TOKEN}"}}' }],
    }),
  },
  atVendor: (vendor) =>
    vendor.clusters().map(({ cluster, nodeGroups, addons, accessEntries, kubelets }) => ({
      cluster: [cluster.version, cluster.status, cluster.logging, cluster.tags?.team],
      kubelets,
      nodeGroups: nodeGroups.map((each) => [
        each.nodegroupName,
        each.status,
        each.releaseVersion,
        each.labels,
      ]),
      addons: addons.map((each) => [
        each.addonName,
        each.status,
        each.addonVersion,
        each.configurationValues,
      ]),
      access: accessEntries.map((each) => [
        each.principalArn,
        each.policies.map(({ policyArn }) => policyArn),
      ]),
    })),
  afterFailedCheck: 'rolled-back',
  credentials: () => ['sandbox-eks-secret', 'sandbox-eks-session', 'k8s-aws-v1.'],
};
