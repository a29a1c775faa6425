/** Each cluster is made at the simulated vendor, and not from a spec. */
import { split } from 'shlex';
import { expect, test } from 'vitest';
import { newAssociation } from '../../shared/kinds/eks/simulator/entries.ts';
import { scratchFolder } from '../cli/files.ts';
import { json, run } from '../cli/in-process.ts';
import { useEks } from '../cli/eks.ts';
import { role, VIEW_POLICY } from '../kinds/eks/fixtures.ts';
import { EKSCTL, eksState, GROUP, TEMPLATE } from './fixtures/eks.ts';
import { stateOf } from './fixtures/state.ts';

const folder = scratchFolder();
const eks = useEks(folder, { prod: '111111111111', other: '222222222222' });
const PASSWORD = 'correct-horse-battery';
const taints = [{ key: 'batch', effect: 'NO_SCHEDULE' as const }];
const changesAtEks = () => eks().calls.filter(({ mutating }) => mutating).length;

/** Imports, runs the command that the import gives for keeping the manifests, and plans those. */
async function importAndKeep(file: string) {
  const before = changesAtEks();
  const imported = await run('import', '--from', file, '--connection', 'prod', '--yes');
  expect(imported.code, imported.stderr).toBe(0);
  expect(imported.stderr).not.toContain('The manifest differs');
  const kept = await run(...split(/Keep the manifests: `slipway (.*) >/.exec(imported.stderr)![1]));
  expect(kept.code, kept.stderr).toBe(0);
  const plans = await json('plan', '-f', folder.write('clusters.yaml', kept.stdout));
  expect(plans).toMatchObject([{ type: 'none', changes: [] }]);
  expect(await run('import', '--from', file, '--connection', 'prod')).toMatchObject({
    code: 0,
    stdout: imported.stdout,
  });
  expect(changesAtEks()).toBe(before);
  return { imported, kept };
}

test("a module's cluster is imported from state, can be upgraded, and has a way back out", async () => {
  const id = eks().seed({
    name: 'shop',
    version: '1.32',
    tags: { team: 'shop' },
    nodeGroups: [
      {
        name: GROUP,
        instanceTypes: ['m6i.large'],
        launchTemplate: { id: TEMPLATE, version: '3' },
        scalingConfig: { minSize: 0, maxSize: 4, desiredSize: 3 },
        updateConfig: { maxUnavailablePercentage: 33 },
        taints,
      },
    ],
  });
  eks().edit(id, (state) => {
    const [entry] = state.accessEntries.filter(({ policies }) => policies.length > 0);
    const policies = [{ ...entry.policies[0], policyArn: VIEW_POLICY }];
    state.accessEntries.push({ ...entry, principalArn: role('support'), policies });
    const cart = { namespace: 'shop', serviceAccount: 'cart', roleArn: role('cart') };
    state.podIdentityAssociations.push(newAssociation(state, cart, 0));
  });
  const { imported, kept } = await importAndKeep(folder.write('shop.tfstate', stateOf(...eksState('shop'))));
  expect(imported.stdout.match(/^removed/gm)).toHaveLength(7);

  const [upgrade] = await json(
    'plan',
    '-f',
    folder.write('next.yaml', kept.stdout.replace('"1.32"', '"1.33"')),
  );
  expect(upgrade.changes.map(({ path }) => path).join()).toMatch(/node_groups\S+\.version.*kube-proxy/);

  const exported = await run('export', 'shop');
  expect(exported.stdout.match(/(?<=id = ").*(?=")/g)).toEqual([
    'shop',
    `shop:${GROUP}`,
    'shop:vpc-cni',
    'shop:kube-proxy',
    `shop:${role('support')}`,
    `shop#${role('support')}#${VIEW_POLICY}`,
  ]);
  expect(exported.stderr).toContain('associations of shop/cart have no block');
});

test('an eksctl file is completed from its cluster, which wins where the file is out of date', async () => {
  const id = eks().seed({
    name: 'web',
    version: '1.32',
    tags: { 'alpha.eksctl.io/cluster-name': 'web' },
    nodeGroups: [
      {
        name: 'main',
        instanceTypes: ['m6i.large'],
        launchTemplate: { id: TEMPLATE, version: '1' },
        labels: { tier: 'web', 'alpha.eksctl.io/nodegroup-name': 'main', blank: '' },
        taints,
      },
    ],
    addons: [{ name: 'kube-proxy' }, { name: 'coredns', configurationValues: `{"password": "${PASSWORD}"}` }],
  });
  eks().edit(id, (state) => (state.cluster.version = '1.33'));
  const { imported, kept } = await importAndKeep(folder.write('web.yaml', EKSCTL));
  expect(imported.stderr).toMatch(
    /differs from the file in version; [^]*CloudFormation stacks own[^]*--live >/,
  );
  expect(imported.stderr + kept.stdout).not.toContain(PASSWORD);
  expect((await json('get', 'web')).spec).toMatchObject({
    version: '1.33',
    role_arn: role('eks-cluster'),
    node_groups: [{ version: '1.32', launch_template: { id: TEMPLATE, version: '1' } }],
    addons: expect.arrayContaining([expect.objectContaining({ resolve_conflicts_on_update: 'OVERWRITE' })]),
  });
});

test.each([
  ['without --live', EKSCTL, [], 2, 'Add `--live --connection NAME`'],
  ['without a connection', EKSCTL, ['--live'], 2, 'Add --connection NAME'],
  ['in another account', EKSCTL, ['--live', '--connection', 'other'], 1, 'reaches no cluster "web"'],
  [
    'in another region',
    EKSCTL.replace('eu-west-1', 'us-east-2'),
    ['--live', '--connection', 'prod'],
    2,
    'is us-east-2, but the connection reaches arn:',
  ],
])('convert says what is wrong %s', async (_case, text, flags, code, message) => {
  expect(await run('convert', folder.write('case.yaml', text), ...flags)).toMatchObject({
    code,
    stderr: expect.stringContaining(message),
  });
});
