import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { convert } from '../../cli/convert/conversion.ts';
import { documentsOf } from '../../shared/kinds/k0s/config.ts';
import { scratchFolder } from '../cli/files.ts';
import { K0SCTL, k0sSpec } from './fixtures/k0s.ts';
import { converter } from './support.ts';

const run = converter();
const scratch = scratchFolder();

function cluster(...hosts: object[]) {
  const spec = { hosts, k0s: { version: 'v1.34.3+k0s.0' } };
  return stringify({ apiVersion: 'k0sctl.k0sproject.io/v1beta1', kind: 'Cluster', spec });
}

describe('installFlags', () => {
  const withFlags = (installFlags: string[]) =>
    run({ 'k0sctl.yaml': cluster({ role: 'controller', ssh: { address: '192.0.2.1' }, installFlags }) });

  test.each([
    [['--force', '--start', '--token-file /etc/token'], {}],
    [['--single'], { role: 'single' }],
    [['--enable-worker=true', '--no-taints'], { role: 'controller+worker', no_taints: true }],
    [['--enable-worker=false'], {}],
    [['-c /srv/k0s.yaml'], { config_path: '/srv/k0s.yaml' }],
    [['--data-dir', '/data/k0s'], { data_dir: '/data/k0s' }],
    [['--env A=b=c'], { environment: { A: 'b=c' } }],
    [
      ['--kubelet-extra-args=--v=2 --max-pods=9'],
      { install_flags: ["--kubelet-extra-args='--v=2 --max-pods=9'"] },
    ],
    [
      ['--kubelet-extra-args="--eviction-hard=nodefs.available<5%"'],
      {
        install_flags: ['--kubelet-extra-args="--eviction-hard=nodefs.available<5%"'],
      },
    ],
  ])('%j', async (flags, fields) => {
    const { spec, problems } = await withFlags(flags);
    expect([spec.hosts, problems]).toEqual([
      [{ role: 'controller', ssh: { address: '192.0.2.1' }, ...fields }],
      [],
    ]);
  });

  test('--enable-dynamic-config becomes the field', async () => {
    const { spec, problems } = await withFlags(['--enable-dynamic-config']);
    expect([spec.dynamic_config, spec.hosts[0].install_flags, problems]).toEqual([true, undefined, []]);
  });
});

test('objects and config keep the meaning that kubectl and k0s give their YAML', async () => {
  const object =
    'kind: Pod\nspec: { mode: 0400, shared: yes, off: no, text: "yes", zip: "0400", port: 80 }\n';
  const meant = {
    kind: 'Pod',
    spec: { mode: 256, shared: true, off: false, text: 'yes', zip: '0400', port: 80 },
  };
  const config = 'kind: ClusterConfig\nspec: { telemetry: { enabled: no } }\n';
  const text = [cluster({ role: 'single', ssh: { address: '192.0.2.1' } }), object, config].join('---\n');

  const { spec } = await run({ 'k0sctl.yaml': text });
  expect([spec.manifests, spec.config.spec]).toEqual([[meant], { telemetry: { enabled: false } }]);
  expect(documentsOf(object)).toMatchObject([{ spec: { mode: 256, zip: '0400', port: 80 } }]);
});

describe('a configuration in several files', () => {
  const files = {
    'cluster.yaml': K0SCTL,
    'more/config.yml':
      'apiVersion: k0s.k0sproject.io/v1beta1\nkind: ClusterConfig\nspec: { api: { port: 7443 } }\n',
  };

  test('is read from a folder, or from the paths that are named', async () => {
    const { spec, folder } = await run(files, '.');
    expect(spec.config.spec).toEqual({ ...k0sSpec.config.spec, api: { port: 7443 } });
    const { clusters } = await convert([`${folder}/more`, `${folder}/cluster.yaml`], { environment: {} });
    expect(clusters[0].manifest.spec).toEqual(spec);
  });

  test("takes a ClusterConfig's kind in any case, as k0sctl does", async () => {
    const lowered = files['more/config.yml'].replace('ClusterConfig', 'clusterconfig');
    const { spec } = await run({ ...files, 'more/config.yml': lowered }, '.');
    expect([spec.config.spec.api, spec.manifests]).toEqual([{ port: 7443 }, undefined]);
  });

  test('is refused if two of them hold a Cluster', async () => {
    await expect(run({ ...files, 'other.yaml': K0SCTL }, '.')).rejects.toThrow('and hold 2');
  });
});

describe('ssh_config', () => {
  let homes = 0;
  function resolving(files: Record<string, string>, ssh: object = { address: 'edge-1' }) {
    homes += 1;
    for (const [name, text] of Object.entries(files)) scratch.write(`${homes}/.ssh/${name}`, text);
    const environment = { HOME: scratch.path(String(homes)) };
    return run({ 'k0sctl.yaml': cluster({ role: 'single', ssh }) }, undefined, { environment });
  }
  const CONFIG = `Host edge-*
  HostName %h.example.com
  User debian
  Port 2222
  IdentityFile ~/.ssh/edge
  ProxyJump ops@jump

Host jump
  HostName 192.0.2.9
`;
  const RESOLVED = {
    address: 'edge-1.example.com',
    user: 'debian',
    port: 2222,
    key_path: '~/.ssh/edge',
    bastion: { address: '192.0.2.9', user: 'ops' },
  };

  test.each([
    ['as it is', { config: CONFIG }],
    ['saved on Windows', { config: `\uFEFF${CONFIG.replaceAll('\n', '\r\n')}` }],
    [
      'with = and in lower case',
      { config: CONFIG.replace(/^( *)(\w+) /gm, (_, gap, name) => `${gap}${name.toLowerCase()}=`) },
    ],
    ['with comments and tabs', { config: `# mine\n${CONFIG.replaceAll('  ', '\t').trimEnd()}` }],
    ['through Include', { config: 'Include conf.d/*\n', 'conf.d/edge': CONFIG }],
  ])('gives the host, user, port, key and jump host, %s', async (_how, files) => {
    const { spec, warnings, problems } = await resolving(files);
    expect([spec.hosts[0].ssh, problems]).toEqual([RESOLVED, []]);
    expect(warnings.join()).toContain('from ssh_config, for edge-1');
  });

  test("does not override k0sctl's file", async () => {
    const { spec } = await resolving(
      { config: CONFIG },
      { address: 'edge-1', user: 'ops', port: 23, keyPath: '/key' },
    );
    expect(spec.hosts[0].ssh).toEqual({ ...RESOLVED, user: 'ops', port: 23, key_path: '/key' });
  });

  test('has no command of it run, and says so', async () => {
    const config = 'Match exec "exit 0"\n  User wrong\nHost *\n  ProxyCommand nc %h %p\n';
    const { spec, warnings, problems } = await resolving({ config });
    expect(spec.hosts[0].ssh.user).toBeUndefined();
    expect(warnings.join()).toContain('`Match exec`, which is not run');
    expect(problems.join()).toContain('is a ProxyCommand');
  });

  test('is refused if it includes itself', async () => {
    await expect(resolving({ config: 'Include config\n' })).rejects.toThrow('go round in a circle');
  });
});
