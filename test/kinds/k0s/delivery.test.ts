import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { binary } from '../../../shared/kinds/k0s/simulator/releases.ts';
import {
  at,
  begin,
  controller,
  expectStatus,
  host,
  manifest,
  NAME,
  node,
  OLD,
  PATCH,
  worker,
} from './scene.ts';

const BUNDLE = '/var/lib/k0s/images/bundle.tar';
const sha256Of = (text: string) => createHash('sha256').update(text).digest('hex');

describe('an upgrade that also changes files, config and environment', () => {
  const before = [controller(1), worker(11, { files: [{ data: 'old', dst: BUNDLE }] })];
  const files = [
    { data: 'new', dst: BUNDLE },
    { data: 'more', dst: '/opt/added' },
  ];
  const hosts = [controller(1), worker(11, { files, environment: { A: 'b' } })];
  const spec = { version: PATCH, config: { spec: { api: { sans: ['k8s.example.com'] } } } };

  async function expectAsBefore({ slipway, read, versions }: Awaited<ReturnType<typeof begin>>) {
    expect(versions()).toEqual([OLD, OLD]);
    expect([await read(11, BUNDLE), await read(11, '/opt/added')]).toEqual(['old', undefined]);
    expect(await read(1, '/etc/k0s/k0s.yaml')).not.toContain('k8s.example.com');
    expect(await slipway.plan(manifest(before))).toMatchObject({ steps: [], changes: [] });
  }

  it('restarts each host once, with all of them in place, and `rollback` takes them back', async () => {
    const scene = await begin(before);
    const { slipway, events, read, apply } = scene;
    await apply(hosts, spec);
    expect(events(/ start /)).toEqual([`${at(1)} start ${PATCH}`, `${at(11)} start ${PATCH}`]);
    expect(await read(11, BUNDLE)).toBe('new');
    expect(await read(1, '/etc/k0s/k0s.yaml')).toContain('k8s.example.com');

    expectStatus(await slipway.run('rollback', NAME));
    await expectAsBefore(scene);
  });

  it('is rolled back with later edits to the same fields, which the rollback lists', async () => {
    const scene = await begin(before);
    await scene.apply(hosts, spec);
    await scene.apply([controller(1), worker(11, { files, environment: { A: 'b', LATER: 'c' } })], spec);

    const rollback = await scene.slipway.run('rollback', NAME);
    expectStatus(rollback);
    expect(JSON.stringify(rollback.changes)).toContain('LATER');
    await expectAsBefore(scene);
  });

  it('takes them back when it fails', async () => {
    const scene = await begin(before);
    scene.lab.faults.arm({ type: 'fail-upgrade', after: 1 });
    expectStatus(await scene.slipway.apply(manifest(hosts, spec)), 'rolled-back');
    await expectAsBefore(scene);
  });

  it('stops no host if the new version refuses the config, or a file cannot be had', async () => {
    const { slipway, events } = await begin(before);
    const refused = { version: PATCH, config: { spec: { api: { port: 70_000 } } } };
    expect((await slipway.apply(manifest(before, refused))).error).toContain('spec.api.port');
    const missing = worker(11, { files: [{ src: 'https://mirror.sandbox.invalid/none', dst: BUNDLE }] });
    expect((await slipway.apply(manifest([controller(1), missing], { version: PATCH }))).error).toContain(
      'Could not download',
    );
    expect(events(/ stop/)).toEqual([]);
  });
});

it("an upgrade to 1.35.1 drops the flag that points at k0sctl's spent token", async () => {
  const hosts = [controller(1), worker(11)];
  const { shell, apply, versions } = await begin(hosts, { version: 'v1.34.1+k0s.0' });
  await shell(
    11,
    `set -e; echo '# overwritten by k0sctl after join' > /etc/k0s/k0stoken; rm -f /var/lib/slipway/flags; systemctl stop k0sworker
    k0s install worker --force --data-dir=/var/lib/k0s --token-file=/etc/k0s/k0stoken; systemctl start k0sworker`,
  );
  await apply(hosts, { version: 'v1.35.1+k0s.0' });
  expect(versions()).toEqual(['v1.35.1+k0s.0', 'v1.35.1+k0s.0']);
});

it('an upload goes on from the part that the host has, and starts again if that is wrong', async () => {
  const { slipway, shell, read, apply } = await begin([host('single', 1)]);
  const withPart = async (content: string, part: string) => {
    const sha256 = slipway.files.upload(content);
    await shell(
      1,
      `mkdir -p /var/lib/slipway/uploads; printf ${part} > /var/lib/slipway/uploads/${sha256}.part`,
    );
    return [host('single', 1, { files: [{ src: 'bundle', sha256, dst: BUNDLE }] })];
  };
  await apply(await withPart('first bundle', 'first'));
  expect(await read(1, BUNDLE)).toBe('first bundle');

  const spoilt = await withPart('second bundle', 'spoilt');
  expect((await slipway.apply(manifest(spoilt))).error).toContain('The checksum of an upload');
  expect(await read(1, BUNDLE)).toBe('first bundle');
  await apply(spoilt);
  expect(await read(1, BUNDLE)).toBe('second bundle');
});

describe('upload_binary', () => {
  async function uploading(served: string, listed: string) {
    const server = createServer(({ url }, response) =>
      response.end(url!.endsWith('sha256sums.txt') ? `${sha256Of(listed)} *k0s-${OLD}-amd64\n` : served),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const scene = await begin();
    await scene.connect({ release_url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` });
    return {
      ...scene,
      operation: await scene.slipway.apply(manifest([host('single', 1, { upload_binary: true })])),
    };
  }

  it('needs no download on the host', async () => {
    const { operation, events, versions } = await uploading(binary(OLD, 'amd64'), binary(OLD, 'amd64'));
    expectStatus(operation);
    expect([versions(), events(/download/)]).toEqual([[OLD], []]);
  });

  it('installs nothing that differs from the published checksum', async () => {
    const { operation, read } = await uploading(binary(OLD, 'amd64'), 'another');
    expect(operation.error).toContain('The checksum of');
    expect(await read(1, '/usr/local/bin/k0s')).toBeUndefined();
  });
});

it('use_existing_k0s runs the binary that is there, and never replaces or removes it', async () => {
  const hosts = [host('single', 1, { use_existing_k0s: true })];
  const { slipway, lab, shell, read, apply, events, versions } = await begin();
  const put = async (version: string) => {
    await (await lab.machine(at(1))).fs.writeFile('/usr/local/bin/k0s', binary(version, 'amd64'));
    await shell(1, 'chmod 755 /usr/local/bin/k0s');
  };
  await expect(slipway.plan(manifest(hosts))).rejects.toThrow('no k0s was found on it');
  await put(OLD);
  await apply(hosts);
  await expect(slipway.plan(manifest(hosts, { version: PATCH }))).rejects.toThrow(`its k0s is ${OLD}`);
  await put(PATCH);
  await apply(hosts, { version: PATCH });
  expect([versions(), events(/download/)]).toEqual([[PATCH], []]);

  expectStatus(await slipway.run('delete', NAME));
  expect(await read(1, '/usr/local/bin/k0s')).toBe(binary(PATCH, 'amd64'));
});

it('evict_taint is on a node from its drain until it is back, also after a failure', async () => {
  const hosts = [controller(1), worker(11)];
  const { slipway, lab, cluster, events } = await begin(hosts);
  const wanted = manifest(hosts, { version: PATCH, evict_taint: {} });
  expect((await slipway.plan(wanted)).notes.join()).toContain('whatever their disruption budgets say');
  lab.host(at(1)).failing['k0s kubectl drain'] = 'a pod will not go';
  expectStatus(await slipway.apply(wanted), 'rolled-back');
  expect(cluster().nodes[node(11)].taints).toEqual([]);

  lab.host(at(1)).failing = {};
  expectStatus(await slipway.apply(wanted, { retry: true }));
  expect(events(/ taint |^192\.0\.2\.11 start/).slice(-3)).toEqual([
    `${at(1)} taint node ${node(11)} k0sctl.k0sproject.io/evict=true:NoExecute`,
    `${at(11)} start ${PATCH}`,
    `${at(1)} taint node ${node(11)} k0sctl.k0sproject.io/evict:NoExecute-`,
  ]);
});

it('ssh_agent says what is missing where the service has no agent', async () => {
  const { slipway, connect } = await begin();
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('SSH_AUTH_SOCK', '');
  await connect({ private_key: undefined, ssh_agent: true });
  await expect(slipway.plan(manifest([controller(1)]))).rejects.toThrow('the service has no SSH_AUTH_SOCK');
});
