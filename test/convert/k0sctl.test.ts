import { expect, test } from 'vitest';
import { writeK0sctl } from '../../shared/kinds/k0s/importer/k0sctl/write.ts';
import { KINDS } from '../../shared/kinds/index.ts';
import { parseManifest } from '../../shared/model/manifest.ts';
import { K0SCTL, k0sSpec } from './fixtures/k0s.ts';
import { converter } from './support.ts';

const run = converter();

const RICH = `---
apiVersion: k0sctl.k0sproject.io/v1beta1
kind: cluster
metadata: { name: "\${NAME:-edge}" }
spec:
  hosts:
    - role: controller
      installFlags: [--enable-worker, --data-dir /srv/k0s, --debug]
      noTaints: yes
      ssh: &ssh
        address: $FIRST
        port: \${PORT}
        keyPath: ~/.ssh/edge
        bastion: { address: jump.example, user: ops }
      environment: { HTTP_PROXY: proxy, maxSize: 1.30, JOIN_TOKEN: $JOIN_TOKEN }
      hooks:
        apply: { before: ['echo $$HOME'] }
    - role: worker
      k0sDownloadURL: https://mirror.example/k0s-%v
      ssh: { <<: *ssh, address: 192.0.2.11 }
      files:
        - { data: hello, dst: /etc/motd, perm: 0640 }
        - { src: 'https://mirror.example/a', dstDir: /opt, dirPerm: 448 }
  k0s:
    version: 1.33.4+k0s.0
    dynamicConfig: true
    config:
      spec: { api: { port: 6443 }, telemetry: { enabled: true } }
  options:
    wait: { enabled: false }
    drain: { gracePeriod: 30s, deleteEmptyDirData: false }
    concurrency: { limit: 5, workerDisruptionPercent: 25, uploads: 5 }
    evictTaint: { enabled: false, effect: NoExecute }
---
apiVersion: k0s.k0sproject.io/v1beta1
kind: ClusterConfig
spec: { telemetry: { enabled: false } }
---
apiVersion: v1
kind: Secret
metadata: { name: registry }
stringData: { login: hunter22 }
---
`;
const environment = { FIRST: '192.0.2.1', PORT: '2222', JOIN_TOKEN: 'a: "b"' };

test('a plain file gives the same cluster, however it was saved', async () => {
  const { spec, warnings, problems } = await run({ 'k0sctl.yaml': K0SCTL }, '.');
  expect([spec, warnings, problems]).toEqual([k0sSpec, [], []]);
  const saved = Buffer.from(`\uFEFF${K0SCTL.replaceAll('\n', '\r\n')}`, 'utf16le');
  expect((await run({ saved })).spec).toEqual(k0sSpec);
});

test('documents, variables, anchors, flags and options all arrive', async () => {
  const { manifests, spec, secrets, clusters, ...findings } = await run({ 'k0sctl.yaml': RICH }, '.', {
    environment,
  });
  expect(findings).toMatchObject({ warnings: [], problems: [] });
  const ssh = { port: 2222, key_path: '~/.ssh/edge', bastion: { address: 'jump.example', user: 'ops' } };
  expect(manifests[0].name).toBe('edge');
  expect(spec).toEqual({
    version: 'v1.33.4+k0s.0',
    hosts: [
      {
        role: 'controller+worker',
        ssh: { ...ssh, address: '192.0.2.1' },
        no_taints: true,
        install_flags: ['--debug'],
        data_dir: '/srv/k0s',
        environment: { HTTP_PROXY: 'proxy', maxSize: '1.30', JOIN_TOKEN: '${secret:edge.JOIN_TOKEN}' },
        hooks: { apply: { before: ['echo $HOME'] } },
      },
      {
        role: 'worker',
        ssh: { ...ssh, address: '192.0.2.11' },
        k0s_download_url: 'https://mirror.example/k0s-%v',
        files: [
          { data: 'hello', dst: '/etc/motd', perm: '0640' },
          { src: 'https://mirror.example/a', dst_dir: '/opt', dir_perm: '0700' },
        ],
      },
    ],
    config: {
      apiVersion: 'k0s.k0sproject.io/v1beta1',
      kind: 'ClusterConfig',
      spec: { api: { port: 6443 }, telemetry: { enabled: false } },
    },
    dynamic_config: true,
    manifests: [
      {
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name: 'registry' },
        stringData: { login: '${secret:edge.login}' },
      },
    ],
    concurrency: 5,
    no_wait: true,
    drain: { grace_period: '30s', delete_empty_dir_data: false },
    worker_disruption_percent: 25,
  });
  expect(secrets).toEqual({ 'edge.JOIN_TOKEN': 'a: "b"', 'edge.login': 'hunter22' });
  expect(clusters[0].connection).toEqual({ private_key: '', keys: { '~/.ssh/edge': '' } });
});

test('what export writes converts back to the same spec', async () => {
  const source = RICH.replace(', JOIN_TOKEN: $JOIN_TOKEN', '')
    .replace('hunter22', 'x')
    .replace('--debug', '--debug=true');
  const before = await parseManifest(
    (await run({ 'k0sctl.yaml': source }, '.', { environment })).manifests[0],
    KINDS,
  );
  const { manifests, warnings } = await run({ 'k0sctl.yaml': writeK0sctl(before as any, () => {}) });
  expect([await parseManifest(manifests[0], KINDS), warnings]).toEqual([before, []]);
});

test('export writes a secret as a variable, and says to set it', () => {
  const warnings: string[] = [];
  const hosts = [{ ...k0sSpec.hosts[0], environment: { A: '${secret:edge.token}' } }];
  const text = writeK0sctl({ name: 'edge', spec: { ...k0sSpec, hosts } } as any, (line) =>
    warnings.push(line),
  );
  expect(text).toContain('A: ${EDGE_TOKEN}');
  expect(warnings).toContainEqual(expect.stringContaining('set EDGE_TOKEN to the secret edge.token'));
});

test('openSSH becomes ssh, and what Slipway lacks is named', async () => {
  const text = K0SCTL.replace('ssh:\n', 'openSSH:\n        options: { ForwardAgent: true }\n')
    .replace('installFlags:', 'useExistingK0s: true\n      installFlags:')
    .replace('  k0s:', '    - { role: worker, reset: true, ssh: { address: old } }\n  k0s:')
    .concat('  options:\n    evictTaint: { enabled: true }\n');
  const { spec, warnings, problems } = await run({ 'k0sctl.yaml': text });
  const hosts = k0sSpec.hosts.with(1, { ...k0sSpec.hosts[1], use_existing_k0s: true } as any);
  expect([spec, problems]).toEqual([{ ...k0sSpec, hosts, evict_taint: { enabled: true } }, []]);
  expect(warnings.join('\n')).toMatch(/reset[^]*became `ssh`[^]*ForwardAgent/);
});

test('an unset variable, a missing version and a host without SSH are not guessed', async () => {
  const text = K0SCTL.replace('192.0.2.11', '${WORKER}')
    .replace(/ssh:\n.*/, 'localhost:\n        enabled: true')
    .replace(/ +version.*\n/, '');
  expect((await run({ 'k0sctl.yaml': text })).problems).toEqual([
    expect.stringContaining('hosts[0].ssh: is required: Slipway reaches hosts over SSH'),
    expect.stringContaining('version: is not in the file'),
    expect.stringMatching(
      /^k0sctl.yaml:13 Cluster hosts\[1\].ssh.address: needs the environment variable WORKER/,
    ),
  ]);
});

test.each([
  [`${K0SCTL}---\n${K0SCTL}`, 'must hold one Cluster'],
  [K0SCTL + '---\n'.repeat(20_000), 'limit of 20,000 documents'],
  ['kind: hopsworks\n', 'must hold one Cluster'],
  [K0SCTL.replace('  name', '\tname'), 'k0sctl.yaml:4 not valid YAML'],
])('a file that k0sctl would refuse is refused: %#', async (text, message) => {
  await expect(run({ 'k0sctl.yaml': text })).rejects.toThrow(message);
});
