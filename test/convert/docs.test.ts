import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { SIMULATORS } from '../support/simulators.ts';
import { startEks } from '../../shared/kinds/eks/simulator/simulator.ts';
import { Clock } from '../../shared/model/clock.ts';
import { blocksIn, useShell } from '../support/documented.ts';
import { EKSCTL } from './fixtures/eks.ts';
import { hopsworksSpec, hopsworksState } from './fixtures/hopsworks.ts';
import { K0SCTL, k0sSpec } from './fixtures/k0s.ts';
import { stateOf } from './fixtures/state.ts';

const TIME_SCALE = 50;
const { folder, read, shell } = useShell(TIME_SCALE, {
  terraform: '[ "$*" = "state pull" ] && cat remote-state',
});
const GUIDE = 'docs/coming-from-terraform.md';

test('the commands of "Coming from Terraform, eksctl or k0sctl" work', async () => {
  const clock = new Clock(TIME_SCALE);
  const [hopsworks, k0s] = await Promise.all([SIMULATORS.hopsworks({ clock }), SIMULATORS.k0s({ clock })]);
  const eks = await startEks({ clock });
  for (const vendor of [hopsworks, k0s, eks]) onTestFinished(() => vendor.close());
  folder.write('connection.yaml', JSON.stringify(hopsworks.connection));
  folder.write('edge-connection.yaml', JSON.stringify(k0s.connection));
  folder.write('aws.yaml', JSON.stringify(eks.connection));
  folder.write('eksctl.yaml', EKSCTL);
  eks.seed({ name: 'web', version: '1.32' });
  folder.write('motd', 'Welcome');
  const [controller, worker] = k0sSpec.hosts;
  const hosts = [controller, { ...worker, files: [{ src: 'motd', dst: '/etc/motd' }] }];
  const seeds = [
    { kind: 'hopsworks', name: 'features', connection: 'prod', spec: hopsworksSpec },
    { kind: 'k0s', name: 'edge', connection: 'edge', spec: { ...k0sSpec, hosts } },
  ];
  folder.write('seed.json', JSON.stringify(seeds));
  await shell(`
    slipway connection set prod -f connection.yaml
    slipway connection set edge -f edge-connection.yaml
    slipway connection set aws -f aws.yaml
    slipway apply -f seed.json --yes
    for name in features edge; do slipway forget $name --yes; done`);

  const [{ id }] = hopsworks.clusters();
  folder.write('remote-state', stateOf(hopsworksState(id)));
  const k0sctl = K0SCTL.replace('  k0s:', '      files: [{ src: motd, dst: /etc/motd }]\n  k0s:');
  folder.write('k0sctl.yaml', k0sctl);
  folder.write('terraform/prod.tfvars', 'address = "192.0.2.7"');
  folder.write(
    'terraform/main.tf',
    `variable "address" {}
    resource "k0s_cluster" "lab" {
      name    = "lab"
      version = "v1.33.4+k0s.0"
      hosts   = [{ role = "single", ssh = { address = var.address, port = 22 } }]
    }`,
  );

  // The guide's two ways into EKS each adopt the same cluster.
  const commands = blocksIn(GUIDE, 'sh').join('');
  const { stdout } = await shell(commands.replace(/^.*--from eksctl/m, 'slipway forget web --yes\n$&'));
  expect(stdout).toMatch(
    /features \(hopsworks\): no changes[^]*address: 192.0.2.7[^]*edge \(k0s\): no changes[^]*web \(eks\): no changes/,
  );
  expect([read('removed.tf')]).toEqual(blocksIn(GUIDE, 'hcl'));
  expect(read('import.tf')).toContain(`id = "${id}"`);
  expect(parse(read('exported-k0sctl.yaml'))).toMatchObject(parse(k0sctl));
  expect(hopsworks.clusters()).toMatchObject([{ id }]);
});
