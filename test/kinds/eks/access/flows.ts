/** All that a user can do with a cluster in each mode, and the calls that it takes. */
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { expect } from 'vitest';
import { expectStatus } from '../../../../infra/testing/conformance/scene.ts';
import { discovery } from '../../../../shared/kinds/eks/discovery.ts';
import type { EksSimulator } from '../../../../shared/kinds/eks/simulator/simulator.ts';
import { Harness } from '../../../support/harness.ts';
import { EDIT_POLICY, group, role, specWith, SUBNETS, VIEW_POLICY } from '../fixtures.ts';
import { ACCOUNT, Arns, type Call } from './permissions.ts';
import { KEY_ID, TEMPLATE_ID } from './policies.ts';

type Scene = Awaited<ReturnType<typeof sceneOn>>;

const manifest = (spec: object) => ({ kind: 'eks', name: 'shop', connection: 'retail', spec });

async function sceneOn(slipway: Harness) {
  const vendor = slipway.simulator<EksSimulator>('eks');
  const connection = vendor.connectionTo(ACCOUNT);
  await slipway.setConnection('retail', connection);
  const { signal } = new AbortController();
  const caller: any = { connection, connectionName: 'retail', signal, clock: slipway.clock, redact() {} };
  const apply = async (spec: object, query?) =>
    expectStatus(await slipway.apply(manifest(spec), query), 'succeeded');
  return { slipway, vendor, caller, apply };
}

/** Runs a flow through an assumed role, and returns its calls to EKS. */
export async function callsOf(flow: (scene: Scene) => Promise<void>) {
  const slipway = new Harness();
  await slipway.open({ simulate: ['eks'] });
  try {
    const scene = await sceneOn(slipway);
    const arns = new Arns();
    // The simulator keeps only its latest calls, and forgets the parts that are deleted.
    const calls = new Set<Call>();
    const note = () => {
      arns.note(scene.vendor);
      for (const call of scene.vendor.actions) calls.add(call);
    };
    slipway.intercept = (_name, _event, invoke) => invoke().finally(note);
    await flow(scene);
    note();
    return { calls: [...calls].filter(({ action }) => action !== 'AssumeRole'), arns };
  } finally {
    await slipway.close();
  }
}

/** What both modes do, with a cluster that is on 1.32. */
async function inspectAndUpgrade({ slipway, caller, apply }: Scene, upgraded: object) {
  expect(await slipway.call('POST', 'connections/retail/check')).toEqual({
    checked: expect.stringContaining('1 cluster'),
  });
  expect(await discovery.list(caller)).toMatchObject([{ name: 'shop' }]);
  await slipway.check('shop');
  let scan: any = await slipway.call('POST', 'clusters/shop/upgrade-readiness', undefined, { to: '1.33' });
  while (scan.status === 'pending')
    scan = await yieldToEventLoop().then(() => slipway.call('GET', `plans/${scan.id}`));
  expect(scan.error).toBeUndefined();
  await slipway.plan(manifest(upgraded));
  await apply(upgraded);
  expectStatus(await slipway.run('rollback', 'shop'), 'succeeded');
}

/** A cluster with no launch template, and no add-on that has a role. */
export async function plainVersions(scene: Scene) {
  scene.vendor.seed({ name: 'shop', version: '1.32', account: ACCOUNT, fargateProfiles: ['jobs'] });
  expectStatus(
    await scene.slipway.import(manifest({ manage: 'versions', version: '1.32' }), 'shop'),
    'succeeded',
  );
  await inspectAndUpgrade(scene, { manage: 'versions', version: '1.33' });
}

export async function versionsWithRolesAndTemplates(scene: Scene) {
  const podIdentityAssociations = [{ serviceAccount: 'ebs', roleArn: role('eks-ebs') }];
  scene.vendor.seed({
    name: 'shop',
    version: '1.32',
    account: ACCOUNT,
    nodeGroups: [{ name: 'main', launchTemplate: { id: TEMPLATE_ID, version: '1' } }],
    addons: [
      { name: 'vpc-cni', serviceAccountRoleArn: role('eks-cni') },
      { name: 'aws-ebs-csi-driver', podIdentityAssociations },
      { name: 'kube-proxy' },
    ],
  });
  const pinned = (version: string, template: string, addon: string) => ({
    manage: 'versions',
    version,
    node_groups: [{ node_group_name: 'main', launch_template: { version: template } }],
    addons: [{ addon_name: 'aws-ebs-csi-driver', addon_version: addon }],
  });
  expectStatus(
    await scene.slipway.import(manifest(pinned('1.32', '1', 'v1.40.0-eksbuild.1')), 'shop'),
    'succeeded',
  );
  await inspectAndUpgrade(scene, pinned('1.33', '2', 'v1.41.0-eksbuild.1'));
}

/** Each part's settings, and the cluster's, differ between the two editions. */
function everyPart(edition: 1 | 2) {
  const tags = { [`tag-${edition}`]: 'yes' };
  const settings = { node_role_arn: role('eks-node'), tags, labels: tags };
  const policy_arn = edition === 1 ? VIEW_POLICY : EDIT_POLICY;
  return specWith({
    role_arn: role('eks-cluster'),
    tags,
    ...(edition === 2 && {
      enabled_cluster_log_types: ['audit'],
      vpc_config: { subnet_ids: SUBNETS, endpoint_private_access: true },
      encryption_config: { provider: { key_arn: `arn:aws:kms:eu-west-1:${ACCOUNT}:key/${KEY_ID}` } },
    }),
    node_groups: [
      group('main', settings),
      group('batch', { ...settings, launch_template: { id: TEMPLATE_ID, version: '1' } }),
    ],
    addons: [
      { addon_name: 'vpc-cni', service_account_role_arn: role(`eks-cni-${edition}`) },
      {
        addon_name: 'aws-ebs-csi-driver',
        pod_identity_association: [{ service_account: 'ebs', role_arn: role(`eks-ebs-${edition}`) }],
      },
    ],
    access_entries: [
      {
        principal_arn: role('support'),
        kubernetes_groups: [`group-${edition}`],
        policy_associations: [{ policy_arn, access_scope: { type: 'cluster' } }],
      },
    ],
    pod_identity_associations: [
      { namespace: 'shop', service_account: 'web', role_arn: role(`eks-web-${edition}`) },
    ],
  });
}

export async function wholeLife(scene: Scene) {
  const { slipway, vendor, caller, apply } = scene;
  await apply(everyPart(1));
  const changed = everyPart(2);
  await apply(changed);
  expect(await discovery.describe(caller, 'shop')).toMatchObject({
    spec: { name: 'shop', version: expect.any(String) },
  });
  await inspectAndUpgrade(scene, { ...changed, version: '1.33' });

  const none = { addons: [], access_entries: [], pod_identity_associations: [] };
  await apply({ ...changed, ...none, node_groups: changed.node_groups.slice(0, 1) }, { replace: true });
  vendor.edit(vendor.clusters()[0].id, (state) => {
    state.fargateProfiles.push({ fargateProfileName: 'jobs', status: 'ACTIVE' });
    state.capabilities.push({ capabilityName: 'deploy', type: 'ARGOCD', status: 'ACTIVE' });
  });
  expectStatus(await slipway.run('delete', 'shop'), 'succeeded');
}
