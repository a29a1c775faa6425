import { createHash } from 'node:crypto';
import ssh2 from 'ssh2';
import { expect, it } from 'vitest';
import { binary } from '../../../shared/kinds/k0s/simulator/releases.ts';
import { begin, controller, expectStatus, host, manifest, OLD, worker } from './scene.ts';

it('no_drain restarts a worker without cordoning it', async () => {
  const spec = { no_drain: true };
  const { apply, events } = await begin([controller(1), worker(11)], spec);
  await apply([controller(1), worker(11, { environment: { A: 'b' } })], spec);
  expect(events(/ stop/)).toHaveLength(1);
  expect(events(/cordon|drain/)).toEqual([]);
});

it('no_wait succeeds beside a node that is not Ready, which otherwise fails', async () => {
  const hosts = [controller(1), worker(11)];
  const { slipway, world, apply } = await begin(hosts);
  world.isNodeReady = () => false;
  await apply([...hosts, worker(13)], { no_wait: true });
  const waited = await slipway.apply(manifest([...hosts, worker(13), worker(14)]));
  expect(waited.error).toContain('Ready');
});

it('dynamic_config restarts for a setting that k0s reads from the file, and for no other', async () => {
  const hosts = [controller(1)];
  const { slipway, apply, events, read } = await begin(hosts, { dynamic_config: true });
  expect(await read(1, '/etc/systemd/system/k0scontroller.service')).toContain('--enable-dynamic-config');

  const seed = { dynamic_config: true, config: { spec: { extensions: { helm: { concurrencyLevel: 2 } } } } };
  const { steps, notes } = await slipway.plan(manifest(hosts, seed));
  expect(steps).toEqual([]);
  expect(notes.join()).toContain('k0s config edit');

  await apply(hosts, { dynamic_config: true, config: { spec: { api: { sans: ['k8s.example.com'] } } } });
  expect(events(/ stop/)).toHaveLength(1);
});

it('k0s_download_url has its tokens filled, and needs a checksum to go with it', async () => {
  const { slipway, lab, apply, versions } = await begin();
  const content = binary(OLD, 'amd64');
  lab.world.web.set(`https://mirror.sandbox.invalid/${encodeURIComponent(OLD)}/k0s-amd64`, content);
  const source = { k0s_download_url: 'https://mirror.sandbox.invalid/%v/k0s-%p' };
  const unverified = await slipway.apply(manifest([host('single', 1, source)]));
  expectStatus(unverified, 'failed');
  expect(unverified.error).toContain('sha256sums.txt');

  await apply([
    host('single', 1, { ...source, k0s_sha256: createHash('sha256').update(content).digest('hex') }),
  ]);
  expect(versions()).toEqual([OLD]);
});

it('a 32-bit ARM controller gets its own binary, and the setting that etcd needs there', async () => {
  const { lab, apply, events, read } = await begin();
  lab.host('192.0.2.1').machine = 'armv7l';
  await apply([controller(1)]);
  expect(events(/download.*-arm$/)).toHaveLength(1);
  expect(await read(1, '/etc/systemd/system/k0scontroller.service.d/env.conf')).toContain(
    'ETCD_UNSUPPORTED_ARCH=arm',
  );
});

it('an encrypted key needs its passphrase, which a check of the connection tells', async () => {
  const { slipway, lab, connect } = await begin();
  const passphrase = 'open sesame';
  const options = { bits: 256, passphrase, cipher: 'aes256-ctr', rounds: 1 };
  const { private: text } = ssh2.utils.generateKeyPairSync('ecdsa', options);
  lab.authorizedKeys.push((ssh2.utils.parseKey(text, passphrase) as ssh2.ParsedKey).getPublicSSH());
  const check = () => slipway.call('POST', 'connections/sandbox-k0s/check');

  await connect({ keys: { locked: { private_key: text, passphrase: 'wrong one' } } });
  await expect(check()).rejects.toThrow('keys["locked"] cannot be used');
  await connect({ private_key: text, passphrase });
  expect((await check()).checked).toContain('can be read');
  expect((await slipway.plan(manifest([controller(1)]))).type).toBe('create');
});
