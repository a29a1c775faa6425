import { describe, expect, it } from 'vitest';
import { EDIT_POLICY, group, role, specWith, SUBNETS, VIEW_POLICY } from './fixtures.ts';
import { created, expectStatus, startScene } from './scene.ts';

const KEY = { provider: { key_arn: 'arn:aws:kms:eu-west-1:111111111111:key/one' } };
const autoMode = (enabled: boolean) => ({
  compute_config: { enabled, ...(enabled && { node_pools: ['system'], node_role_arn: role('auto') }) },
  storage_config: { block_storage: { enabled } },
  kubernetes_network_config: { elastic_load_balancing: { enabled } },
});
const entry = (more: object) => [{ principal_arn: role('support'), ...more }];
const policy = (policy_arn: string, ...namespaces: string[]) => ({
  policy_arn,
  access_scope: namespaces.length > 0 ? { type: 'namespace', namespaces } : { type: 'cluster' },
});
const identity = (more: object = {}) => [
  { namespace: 'shop', service_account: 'web', role_arn: role('web'), ...more },
];
const actionsOf = (calls: any[]) => calls.map(({ action }) => action);

describe('a create', () => {
  it('makes the parts in the order in which they need each other', async () => {
    const addons = ['coredns', 'eks-pod-identity-agent', 'kube-proxy', 'vpc-cni'].map((addon_name) => ({
      addon_name,
    }));
    const { creation, slipway, withSpec } = await created({
      addons,
      access_entries: entry({}),
      pod_identity_associations: identity(),
    });
    expect(creation.map((call) => call.replace(' 1.32', ''))).toEqual([
      'CreateCluster',
      'CreateAccessEntry',
      'CreateAddon vpc-cni',
      'CreateAddon kube-proxy',
      'CreateAddon eks-pod-identity-agent',
      'CreateNodegroup main',
      'CreatePodIdentityAssociation',
      'CreateAddon coredns',
    ]);
    expect((await slipway.plan(withSpec())).type).toBe('none');
  });

  it.each([
    [{ version: '1.29' }, 'EKS does not offer 1.29'],
    [{ addons: [{ addon_name: 'core-dns' }] }, 'EKS does not list add-on core-dns'],
    [
      { version: '1.33', node_groups: [group('main', { ami_type: 'AL2_x86_64' })] },
      'Amazon Linux 2 has no image',
    ],
    [{ node_groups: [group('main', { version: '1.31' })] }, "only at the cluster's version"],
    [{ role_arn: undefined }, 'spec.role_arn: is required, unless the spec says manage: versions'],
    [{ access_config: undefined, access_entries: entry({}) }, 'must be API or API_AND_CONFIG_MAP'],
    [{ compute_config: { enabled: true } }, 'Auto Mode is switched as a whole'],
    [
      { node_groups: [group('main', { disk_size: 50, launch_template: { id: 'lt-1', version: '1' } })] },
      'cannot be given together',
    ],
    [{ tags: { 'slipway:marker': 'x' } }, 'spec.tags'],
  ])('with %j is refused beforehand', async (edits, message) => {
    const { slipway, manifest } = await startScene();
    await expect(slipway.plan(manifest(specWith(edits)))).rejects.toThrow(message);
  });

  it.each([
    [3, 'succeeded'],
    [1000, 'failed'],
  ])('waits a while for a new role: after %i refusals it has %s', async (times, status) => {
    const { slipway, vendor, manifest } = await startScene();
    const message =
      'Role with arn: x, could not be assumed because it does not exist or the trusted entity is not correct';
    vendor.refuseNext('CreateCluster', { type: 'InvalidParameterException', status: 400, message }, times);
    const start = slipway.clock.now();
    expectStatus(await slipway.apply(manifest(specWith())), status);
    expect(slipway.clock.secondsSince(start)).toBeLessThan(600);
  });

  it('makes a node group anew whose creation failed, if that is allowed', async () => {
    const { slipway, vendor, manifest, live } = await startScene();
    vendor.failNext('CreateNodegroup', {
      errorCode: 'NodeCreationFailure',
      errorMessage: 'Instances failed to join',
    });
    expect((await slipway.apply(manifest(specWith()))).error).toContain('Instances failed to join');
    expect((await slipway.plan(manifest(specWith()))).refusal).toContain('--replace');
    expectStatus(await slipway.apply(manifest(specWith()), { replace: true }), 'succeeded');
    expect(live().nodeGroups).toMatchObject([{ status: 'ACTIVE' }]);
  });
});

describe('a change', () => {
  it("sends each category of the cluster's settings by itself, and takes them back", async () => {
    const { change, live } = await created();
    const calls = await change({
      vpc_config: {
        subnet_ids: [...SUBNETS, 'subnet-3'],
        security_group_ids: ['sg-1'],
        endpoint_private_access: true,
        public_access_cidrs: ['192.0.2.0/24'],
      },
      enabled_cluster_log_types: ['api', 'audit'],
      upgrade_policy: { support_type: 'STANDARD' },
      deletion_protection: true,
      zonal_shift_config: { enabled: true },
      encryption_config: KEY,
      tags: { team: 'retail' },
      ...autoMode(true),
    });
    expect(calls).toHaveLength(9);
    await change({ deletion_protection: false, zonal_shift_config: { enabled: false }, ...autoMode(false) });
    expect(live().cluster).toMatchObject({
      resourcesVpcConfig: { subnetIds: SUBNETS, securityGroupIds: [], endpointPrivateAccess: false },
      computeConfig: { enabled: false },
      deletionProtection: false,
    });
    expect(Object.keys(live().cluster.tags)).toEqual(['slipway:marker']);
  });

  it('refuses what EKS cannot undo', async () => {
    const { slipway, withSpec } = await created({ encryption_config: KEY });
    const otherKey = { provider: { key_arn: `${KEY.provider.key_arn}-more` } };
    await expect(slipway.plan(withSpec({ encryption_config: otherKey }))).rejects.toThrow(
      'cannot be changed',
    );
    await expect(
      slipway.plan(withSpec({ access_config: { authentication_mode: 'CONFIG_MAP' } })),
    ).rejects.toThrow('cannot take it back');
  });

  it('replaces the cluster only with --replace', async () => {
    const { slipway, withSpec, change, live } = await created();
    expect(await slipway.plan(withSpec({ role_arn: role('other') }))).toMatchObject({
      type: 'replace',
      refusal: expect.stringContaining('--replace'),
    });
    await change({ role_arn: role('other') }, { replace: true });
    expect(live().cluster.roleArn).toBe(role('other'));
  });

  it('edits a node group in place, and takes the edits back', async () => {
    const { change, live } = await created();
    const taint = [
      { key: 'gpu', effect: 'NO_SCHEDULE' },
      { key: 'spot', value: 'yes', effect: 'PREFER_NO_SCHEDULE' },
    ];
    const edits = {
      labels: { 'a.b/c': 'd' },
      taint,
      update_config: { max_unavailable_percentage: 50 },
      node_repair_config: { enabled: true },
      tags: { a: 'b' },
    };
    expect(actionsOf(await change({ node_groups: [group('main', edits)] }))).toEqual([
      'UpdateNodegroupConfig',
      'TagResource',
    ]);
    await change({ node_groups: [group('main', { update_config: { max_unavailable: 2 } })] });
    const [{ labels = {}, taints = [], tags, updateConfig }] = live().nodeGroups;
    expect([labels, taints, tags, updateConfig.maxUnavailable]).toEqual([{}, [], {}, 2]);
  });

  it("leaves an autoscaler's size alone until the manifest's is edited, and counts scaling in as disruptive", async () => {
    const { slipway, vendor, id, withSpec, change } = await created();
    vendor.edit(id, (state) => (state.nodeGroups[0].scalingConfig.desiredSize = 4));
    expect((await slipway.check('shop')).drift?.status).toBe('in-sync');
    const sized = (scaling_config: object) => ({ node_groups: [group('main', { scaling_config })] });
    expect(
      (await change(sized({ min_size: 1, max_size: 9, desired_size: 2 })))[0].input.scalingConfig,
    ).toEqual({ minSize: 1, maxSize: 9 });

    const toZero = sized({ min_size: 0, max_size: 9, desired_size: 0 });
    const { steps, changes } = await slipway.plan(withSpec(toZero));
    expect(steps).toMatchObject([{ disruptive: true }]);
    expect(changes[0].path).toBe('spec.node_groups[main].scaling_config.min_size');
    expect((await change(toZero))[0].input.scalingConfig.desiredSize).toBe(0);
  });

  it('replaces a node group only under a new name, and creates its successor first', async () => {
    const { slipway, withSpec, change } = await created();
    const bigger = { instance_types: ['m7i.large'] };
    await expect(slipway.plan(withSpec({ node_groups: [group('main', bigger)] }))).rejects.toThrow(
      /cannot change instance_types.*new node_group_name/,
    );
    expect(actionsOf(await change({ node_groups: [group('next', bigger)] }))).toEqual([
      'CreateNodegroup',
      'DeleteNodegroup',
    ]);
  });

  it('replaces a group that has no image for the new version, and drops an add-on, in the apply that upgrades', async () => {
    const { slipway, withSpec, change } = await created({
      node_groups: [group('old', { ami_type: 'AL2_x86_64' })],
    });
    const { notes } = await slipway.plan(withSpec({ version: '1.33', node_groups: [group('next')] }));
    expect(notes.join()).toContain('no check sees the result');
    expect(actionsOf(await change({ version: '1.33', node_groups: [group('next')], addons: [] }))).toEqual([
      'UpdateClusterVersion',
      'CreateNodegroup',
      'DeleteAddon',
      'DeleteNodegroup',
    ]);
  });

  it('configures and removes add-ons', async () => {
    const { change, live } = await created();
    const csi = (more: object) => ({ addons: [{ addon_name: 'aws-ebs-csi-driver', ...more }] });
    const association = [{ service_account: 'ebs', role_arn: role('ebs') }];
    expect(actionsOf(await change(csi({ configuration_values: '{"a": 1}' })))).toEqual([
      'CreateAddon',
      'DeleteAddon',
    ]);
    expect(await change(csi({ configuration_values: 'a: 1' }))).toEqual([]);
    await change(csi({ pod_identity_association: association, preserve: true }));
    expect(live().podIdentityAssociations).toMatchObject([{ serviceAccount: 'ebs' }]);
    await change(csi({ service_account_role_arn: role('irsa'), preserve: true }));
    expect([live().podIdentityAssociations, live().addons[0].serviceAccountRoleArn]).toEqual([
      [],
      role('irsa'),
    ]);
    expect(await change({ addons: [] })).toMatchObject([
      { action: 'DeleteAddon', input: { preserve: true } },
    ]);
  });

  it('edits and removes access entries and associations, and none that it was not given', async () => {
    const { slipway, withSpec, change, live } = await created();
    const others = live().accessEntries;
    await change({
      access_entries: entry({ user_name: 'support', policy_associations: [policy(VIEW_POLICY, 'b', 'a')] }),
      pod_identity_associations: identity({ target_role_arn: role('far') }),
    });
    const edited = await change({
      access_entries: entry({ kubernetes_groups: ['viewers'], policy_associations: [policy(EDIT_POLICY)] }),
      pod_identity_associations: identity({ disable_session_tags: true }),
    });
    expect(actionsOf(edited)).toEqual([
      'UpdateAccessEntry',
      'AssociateAccessPolicy',
      'DisassociateAccessPolicy',
      'UpdatePodIdentityAssociation',
    ]);
    expect(live().accessEntries.at(-1).username).toBe('support');
    expect(
      (await slipway.plan(withSpec({ access_entries: entry({ type: 'EC2_LINUX' }) }))).refusal,
    ).toContain('--replace');
    await change({});
    expect([live().accessEntries, live().podIdentityAssociations]).toEqual([others, []]);
  });

  it('removes a node group that a failed apply left, once the manifest drops it', async () => {
    const { slipway, vendor, withSpec, change, live } = await created();
    vendor.refuseNext('CreateAddon', { type: 'InvalidRequestException', status: 400, message: 'No.' });
    const more = {
      node_groups: [group('main'), group('extra')],
      addons: [{ addon_name: 'kube-proxy' }, { addon_name: 'coredns' }],
    };
    expectStatus(await slipway.apply(withSpec(more)), 'failed');
    await change({});
    expect(live().nodeGroups).toMatchObject([{ nodegroupName: 'main' }]);
  });

  it('does not remove what someone else has made, although it once tried to make or change it', async () => {
    const { slipway, vendor, id, withSpec, change, live, sent } = await created();
    const refusal = { type: 'InvalidRequestException', status: 400, message: 'No.' };
    const theirs = live().accessEntries.find(({ type }) => type === 'STANDARD').principalArn;
    vendor.refuseNext('CreateAddon', refusal);
    const failing = {
      addons: [{ addon_name: 'kube-proxy' }, { addon_name: 'coredns' }],
      access_entries: [{ principal_arn: theirs, kubernetes_groups: ['admins'] }],
    };
    expect((await slipway.apply(withSpec(failing))).error).toContain('CreateAddon');
    expect(sent()).toEqual(['UpdateAccessEntry']);
    vendor.edit(id, ({ addons }) =>
      addons.push({ ...addons[0], addonName: 'coredns', addonVersion: 'v1.11.4-eksbuild.2' }),
    );
    expect(await change({})).toEqual([]);
  });

  it('reads every page', async () => {
    const { vendor, change } = await created({ node_groups: ['a', 'b', 'c'].map((name) => group(name)) });
    vendor.pageSize = 1;
    expect(
      actionsOf(await change({ version: '1.33' })).filter((action) => action === 'UpdateNodegroupVersion'),
    ).toHaveLength(3);
  });
});

describe('an import of a whole cluster', () => {
  it('claims nothing that the manifest does not speak of', async () => {
    const { slipway, vendor, manifest, live } = await startScene();
    vendor.seed({
      name: 'shop',
      version: '1.32',
      tags: { owner: 'finance' },
      nodeGroups: [{ name: 'main' }, { name: 'theirs' }],
    });
    const node_groups = [group('main', { node_role_arn: role('eks-node'), labels: { a: 'b' } })];
    const wanted = manifest(
      specWith({
        role_arn: role('eks-cluster'),
        access_config: undefined,
        tags: { team: 'retail' },
        node_groups,
      }),
    );
    expectStatus(await slipway.import(wanted, 'shop'), 'succeeded');
    expectStatus(await slipway.apply(wanted), 'succeeded');
    expect([live().cluster.tags, live().nodeGroups.length, live().addons.length]).toEqual([
      { owner: 'finance', team: 'retail' },
      2,
      3,
    ]);
  });

  it("warns of eksctl's stacks, and then neither deletes nor replaces", async () => {
    const { slipway, vendor, manifest, accepted } = await startScene();
    vendor.seed({ name: 'shop', version: '1.32', tags: { 'alpha.eksctl.io/cluster-name': 'shop' } });
    const spec = { version: '1.32', role_arn: role('eks-cluster'), vpc_config: { subnet_ids: SUBNETS } };
    expect((await slipway.plan(manifest(spec), { import: 'shop' })).notes.join()).toContain(
      'CloudFormation stacks own this cluster',
    );
    await slipway.import(manifest(spec), 'shop');
    expect((await slipway.run('delete', 'shop')).error).toContain('delete it with eksctl');
    expect(
      (await slipway.apply(manifest({ ...spec, role_arn: role('other') }), { replace: true })).error,
    ).toContain('eksctl');
    expect(accepted()).toEqual([]);
  });
});

describe('a delete', () => {
  it.each([true, false])('orphans nothing (capabilities block it: %s)', async (blocks) => {
    const { slipway, vendor, id, sent } = await created();
    vendor.assumptions.capabilitiesBlockDelete = blocks;
    vendor.edit(id, (state) => {
      state.loadBalancers = (['Service', 'Ingress'] as const).map((kind) => ({
        kind,
        namespace: 'shop',
        name: 'web',
      }));
      state.fargateProfiles = ['a', 'b'].map((fargateProfileName) => ({
        fargateProfileName,
        status: 'ACTIVE',
      }));
      state.capabilities = [{ capabilityName: 'argo', type: 'ARGOCD', status: 'ACTIVE' }];
    });
    expectStatus(await slipway.run('delete', 'shop'), 'succeeded');
    expect(sent().map((call) => call.split(' ')[0])).toEqual([
      'DeleteNodegroup',
      'DeleteFargateProfile',
      'DeleteCapability',
      'DeleteFargateProfile',
      'DeleteCluster',
    ]);
    expect([vendor.clusters(), vendor.orphanedLoadBalancers]).toEqual([[], 0]);
  });

  it('removes nothing if it cannot see the load balancers, unless it is told to leave them', async () => {
    const { slipway, vendor, sent } = await created({
      access_config: { authentication_mode: 'API', bootstrap_cluster_creator_admin_permissions: false },
    });
    expect((await slipway.run('delete', 'shop')).error).toContain('--leave load-balancers');
    expect(sent()).toEqual([]);
    expectStatus(await slipway.run('delete', 'shop', { leave: 'load-balancers' }), 'succeeded');
    expect(vendor.clusters()).toEqual([]);
  });

  it("removes nothing under EKS's own protection, even if that is turned on after the plan", async () => {
    const { slipway, vendor, id, sent } = await created();
    slipway.once(
      (event: any) => event.phase === 'teardown',
      () => vendor.edit(id, (state) => (state.cluster.deletionProtection = true)),
    );
    for (const query of [{ leave: 'load-balancers' }, undefined])
      expect((await slipway.run('delete', 'shop', query)).error).toContain('spec.deletion_protection: false');
    expect(sent()).toEqual([]);
  });
});
