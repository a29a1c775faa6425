import { describe, expect, test } from 'vitest';
import { removedBlocks } from '../../cli/convert/removed-blocks.ts';
import { role, SUBNETS, VIEW_POLICY } from '../kinds/eks/fixtures.ts';
import { arnOf, EKSCTL, eksState, GROUP, TEMPLATE, WHOLE_EKSCTL } from './fixtures/eks.ts';
import { shownStateOf, stateOf } from './fixtures/state.ts';
import { converter } from './support.ts';

const run = converter();
const fromState = (...instances) => run({ 'terraform.tfstate': stateOf(...instances) });
const VIEWER = {
  principal_arn: role('support'),
  policy_associations: [{ policy_arn: VIEW_POLICY, access_scope: { type: 'cluster' } }],
};
const CART = { namespace: 'shop', service_account: 'cart', role_arn: role('cart') };

describe('state', () => {
  test.each([stateOf, shownStateOf])(
    "the community module's resources become one spec that pins no part",
    async (form) => {
      const { spec, clusters, problems, warnings } = await run({ 'state.json': form(...eksState('shop')) });
      expect(problems).toEqual([]);
      expect(warnings).toEqual([
        expect.stringContaining('deleting the call would destroy the rest of the module'),
      ]);
      expect(clusters).toMatchObject([{ id: arnOf('shop'), connection: { region: 'eu-west-1' } }]);
      expect(spec).toMatchObject({
        version: '1.32',
        tags: { team: 'shop' },
        vpc_config: { subnet_ids: SUBNETS },
      });
      expect(spec.node_groups).toEqual([
        {
          node_group_name: GROUP,
          launch_template: { id: TEMPLATE, version: '3' },
          node_role_arn: role('eks-node'),
          subnet_ids: SUBNETS,
          scaling_config: { min_size: 0, max_size: 4 },
          instance_types: ['m6i.large'],
          ami_type: 'AL2023_x86_64_STANDARD',
          capacity_type: 'ON_DEMAND',
          taint: [{ key: 'batch', effect: 'NO_SCHEDULE' }],
          update_config: { max_unavailable_percentage: 33 },
        },
      ]);
      const conflicts = { resolve_conflicts_on_create: 'NONE', resolve_conflicts_on_update: 'OVERWRITE' };
      expect(spec.addons).toEqual(
        ['vpc-cni', 'kube-proxy'].map((addon_name) => ({ addon_name, ...conflicts, preserve: true })),
      );
      expect([spec.access_entries, spec.pod_identity_associations]).toEqual([[VIEWER], [CART]]);
    },
  );

  test('what is behind the cluster is pinned, unless a custom AMI decides its version', async () => {
    const behind = { group: { version: '1.31' }, addon: { addon_version: 'v1.31.3-eksbuild.2' } };
    const { spec, warnings } = await fromState(...eksState('shop', behind));
    expect([spec.node_groups[0].version, spec.addons[1].addon_version]).toEqual([
      '1.31',
      'v1.31.3-eksbuild.2',
    ]);
    expect(warnings.filter((line) => line.includes('so it is pinned'))).toHaveLength(2);

    const custom = await fromState(...eksState('shop', { group: { version: '1.31', ami_type: 'CUSTOM' } }));
    expect([custom.problems, custom.spec.node_groups[0].version]).toEqual([[], undefined]);
  });

  test('the removed blocks name what Slipway takes over, and nothing else of the module', async () => {
    const { clusters, source } = await fromState(...eksState('shop'));
    expect(removedBlocks(clusters, source).match(/(?<=from = module\.eks\.).*/g)).toEqual([
      'aws_eks_cluster.this',
      'module.eks_managed_node_group.aws_eks_node_group.this',
      'aws_eks_addon.before_compute',
      'aws_eks_addon.this',
      'aws_eks_access_entry.this',
      'aws_eks_access_policy_association.this',
      'aws_eks_pod_identity_association.cart',
    ]);
  });

  test.each([
    ['another name', 'search', '111111111111'],
    ['the same name in another account', 'shop', '222222222222'],
  ])('a second cluster with %s keeps its own parts', async (_case, name, account) => {
    const { clusters, source, problems } = await fromState(
      ...eksState('shop', { module: 'module.eks["a"]' }),
      ...eksState(name, { module: 'module.eks["b"]', account }),
    );
    expect(problems).toEqual([]);
    expect(clusters.map(({ addresses }) => addresses.map((each) => each.slice(12, 13)).join(''))).toEqual([
      'aaaaaaa',
      'bbbbbbb',
    ]);
    expect(clusters[0].manifest.name).not.toBe(clusters[1].manifest.name);
    expect(removedBlocks([clusters[0]], source)).not.toContain('removed {');
  });

  test('a cluster without a name does not lose its parts unnoticed', async () => {
    const [cluster, ...parts] = eksState('shop');
    const { problems } = await fromState(
      { ...cluster, attributes: { ...cluster.attributes, name: null } },
      ...parts,
    );
    expect(problems).toEqual([expect.stringContaining('name: is missing')]);
  });

  test("a policy on an entry that Terraform did not make stays, as listing it would drop the entry's others", async () => {
    const { spec, clusters, warnings } = await fromState(
      ...eksState('shop').filter(({ type }) => type !== 'aws_eks_access_entry'),
    );
    expect([spec.access_entries, clusters[0].addresses.join()]).toEqual([
      undefined,
      expect.not.stringContaining('policy'),
    ]);
    expect(warnings.join()).toContain('whose access entry was not found, stays with Terraform');
  });
});

describe('.tf files', () => {
  const files = {
    'main.tf': `
      resource "aws_eks_cluster" "main" {
        name     = "shop"
        version  = "1.32"
        role_arn = aws_iam_role.cluster.arn
        vpc_config { subnet_ids = module.vpc.private_subnets }
      }
      resource "aws_eks_node_group" "main" {
        cluster_name    = aws_eks_cluster.main.name
        node_group_name = "main"
        version         = aws_eks_cluster.main.version
        node_role_arn   = aws_iam_role.node.arn
        subnet_ids      = [aws_subnet.a.id]
        scaling_config {
          min_size     = 1
          max_size     = 3
          desired_size = 2
        }
      }
      resource "aws_eks_addon" "dns" {
        cluster_name  = "shop"
        addon_name    = "coredns"
        addon_version = "v1.11.4-eksbuild.2"
      }
      resource "aws_eks_addon" "elsewhere" {
        cluster_name = module.other.cluster_name
        addon_name   = "vpc-cni"
      }`,
  };

  test('parts are found by reference or by name, and what only Terraform knows is listed', async () => {
    const { spec, problems, warnings } = await run(files);
    expect(spec).toMatchObject({
      node_groups: [{ scaling_config: { desired_size: 2 } }],
      addons: [{ addon_name: 'coredns' }],
    });
    expect(problems.join('\n')).toMatch(
      /role_arn: depends on aws_iam_role.cluster.arn[^]*node_role_arn: depends/,
    );
    expect(warnings.join('\n')).toMatch(
      /aws_eks_addon.elsewhere, whose cluster[^]*versions of coredns are left out/,
    );
  });

  test('the live cluster fills just those gaps', async () => {
    const group = { node_group_name: 'main', node_role_arn: role('node'), subnet_ids: SUBNETS };
    const live = {
      role_arn: role('cluster'),
      vpc_config: { subnet_ids: SUBNETS },
      node_groups: [{ node_group_name: 'other' }, { ...group, scaling_config: { min_size: 5, max_size: 9 } }],
    };
    const { spec, problems, clusters } = await run(files, undefined, {
      connectionFor: () => 'prod',
      readLive: async (_connection, _kind, name) => ({ id: arnOf(name), name, spec: live }),
    });
    expect([problems, clusters[0].id]).toEqual([[], arnOf('shop')]);
    expect(spec.node_groups).toEqual([
      { ...group, scaling_config: { min_size: 1, max_size: 3, desired_size: 2 } },
    ]);
  });
});

describe('eksctl', () => {
  test('a file that leaves nothing out needs no cluster', async () => {
    const { spec, problems, warnings } = await run({ 'cluster.yaml': WHOLE_EKSCTL });
    expect(problems).toEqual([]);
    expect(spec).toEqual({
      version: '1.30',
      role_arn: role('eks-cluster'),
      vpc_config: { subnet_ids: ['subnet-a', 'subnet-b', 'subnet-c'], endpoint_private_access: true },
      access_config: { authentication_mode: 'API_AND_CONFIG_MAP' },
      enabled_cluster_log_types: ['api', 'audit', 'authenticator', 'controllerManager', 'scheduler'],
      node_groups: [
        {
          node_group_name: 'arm',
          node_role_arn: role('eks-node'),
          subnet_ids: ['subnet-a', 'subnet-b'],
          scaling_config: { min_size: 3, max_size: 6, desired_size: 3 },
          instance_types: ['m7g.large'],
          ami_type: 'BOTTLEROCKET_ARM_64',
          capacity_type: 'SPOT',
          labels: { generation: '7' },
          taint: [{ key: 'batch', value: 'true', effect: 'PREFER_NO_SCHEDULE' }],
        },
      ],
      addons: [{ addon_name: 'vpc-cni' }],
      access_entries: [VIEWER],
      pod_identity_associations: [CART],
    });
    expect(warnings.join('\n')).toMatch(
      /nodeGroups: are self-managed[^]*fargateProfiles: [^]*versions of vpc-cni/,
    );
  });

  test('a usual file lacks roles and subnets, and has settings with no counterpart', async () => {
    const { problems, warnings } = await run({ 'cluster.yaml': EKSCTL });
    expect(problems.map((line) => line.split(' ')[2])).toEqual([
      'role_arn:',
      'vpc_config:',
      'node_groups[0].node_role_arn:',
      'node_groups[0].subnet_ids:',
    ]);
    expect(warnings.join('\n')).toMatch(
      /no setting for withOIDC[^]*no setting for volumeSize, ssh\. The launch template/,
    );
  });

  test.each([
    [`${EKSCTL}---\n${EKSCTL}`, /must hold one ClusterConfig .* holds 2/],
    [EKSCTL.replace('v1alpha5', 'v1alpha4'), /must hold one ClusterConfig .* holds 0/],
    [EKSCTL.replace('  name: web\n', ''), /cluster.yaml:1[^]*metadata.name/],
    [EKSCTL.replace('  - name: main', '    name: main'), /managedNodeGroups/],
  ])('a broken file is refused: %#', async (text, message) => {
    await expect(run({ 'cluster.yaml': text })).rejects.toThrow(message);
  });
});
