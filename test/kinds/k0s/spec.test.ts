import { createHmac } from 'node:crypto';
import fc from 'fast-check';
import { Bash } from 'just-bash';
import { describe, expect, it } from 'vitest';
import { sh } from '../../../shared/kinds/k0s/host/shell.ts';
import k0s from '../../../shared/kinds/k0s/kind.ts';
import { specSchema } from '../../../shared/kinds/k0s/spec/spec.ts';
import { isAllowed, knownKeys } from '../../../shared/kinds/k0s/ssh/access.ts';
import { controller, host, OLD, worker } from './scene.ts';

const parse = (hosts: object[], more = {}) => specSchema.safeParse({ version: OLD, hosts, ...more });

describe('the spec', () => {
  it.each([
    ['needs a controller', [worker(1)], {}],
    ['must be the only one', [host('single', 1), worker(2)], {}],
    ['same SSH address', [controller(1), worker(1)], {}],
    ['same hostname', [controller(1, { hostname: 'A' }), worker(2, { hostname: 'a' })], {}],
    // k0sctl skips the rules for a host when it is the only one.
    ['controller+worker only', [controller(1, { no_taints: true })], {}],
    ['must be an IP address', [controller(1, { private_address: 'ten' })], {}],
    ['not closed', [controller(1, { install_flags: ['--labels="a'] })], {}],
    ['use `data_dir`', [controller(1, { install_flags: ['--data-dir /x'] })], {}],
    ['cannot hold $', [controller(1, { install_flags: ['--labels=$HOME'] })], {}],
    ['must be one line', [controller(1, { environment: { A: 'b\nc' } })], {}],
    ['absolute path', [controller(1, { data_dir: '/var/..' })], {}],
    ['exactly one of `src` and `data`', [controller(1, { files: [{ dst: '/a' }] })], {}],
    ['must be a k0s version', [controller(1)], { version: '1.33' }],
    ['must be valid YAML', [controller(1)], { config: 'a: [' }],
    ['serves one controller', [controller(1), controller(2)], { config: 'spec: {storage: {type: kine}}' }],
  ])('says: %s', (message, hosts, more) => {
    expect(parse(hosts, more).error?.issues.map((issue) => issue.message)).toEqual([
      expect.stringContaining(message),
    ]);
  });

  it('gives local files their hashes, in a form that it accepts and leaves alone', async () => {
    const sha256 = 'a'.repeat(64);
    const find = async (pattern: string) =>
      (pattern === 'charts' ? ['a.tgz', 'more/b.tgz'] : ['']).map((relativePath) => ({
        relativePath,
        sha256,
        mode: 0o640,
      }));
    const files = [
      { src: 'charts', dst_dir: '/charts/' },
      { src: 'etc/motd', dst_dir: '/etc', perm: '644' },
    ];
    const attached = await k0s.attachFiles!(
      parse([controller(1, { files, k0s_binary_path: 'k0s' })]).data!,
      find,
    );
    expect(attached.hosts[0]).toMatchObject({
      k0s_sha256: sha256,
      files: [
        { dst: '/charts/a.tgz', perm: '0640', sha256 },
        { dst: '/charts/more/b.tgz' },
        { dst: '/etc/motd', perm: '644' },
      ],
    });
    expect(await k0s.attachFiles!(specSchema.parse(attached), find)).toEqual(attached);
  });
});

it.each([
  ['10.1.2.3', true],
  ['10.2.0.1', false],
  ['0x0a010203', false],
  ['a.lab.example', true],
  ['notlab.example', false],
  ['GATE', true],
  ['fd00::1', true],
])('allowed_hosts judges %s', (address, expected) => {
  expect(isAllowed(address, ['10.1.0.0/16', '*.lab.example', 'gate', 'fd00::/8'])).toBe(expected);
});

it('reads hashed, patterned, excluded and revoked known_hosts', () => {
  const key = `ssh-ed25519 ${Buffer.from('\0\0\0\vssh-ed25519key').toString('base64')}`;
  const hashed = `|1|c2FsdA==|${createHmac('sha1', 'salt').update('[a]:2222').digest('base64')}`;
  const file = `${hashed} ${key}\n*.lab,!b.lab ${key}\n# c ${key}\n@revoked d ${key}`;
  const count = (address: string, port = 22) =>
    Object.values(knownKeys(file, { address, port, user: 'root' })).map((pins) => pins.length);
  expect([count('a', 2222), count('a'), count('a.lab'), count('b.lab'), count('d')]).toEqual([
    [1, 0],
    [0, 0],
    [1, 0],
    [0, 0],
    [0, 1],
  ]);
});

it('passes any text through two shells as one word', async () => {
  const shell = new Bash({ defenseInDepth: false });
  const unit = fc.constantFrom(...Array.from(`ab '"\\$\`!*?;&|<>(){}#~=-\n\té`));
  await fc.assert(
    fc.asyncProperty(fc.string({ unit }), async (text) => {
      const { stdout } = await shell.exec(sh`sh -c ${sh`printf '[%s]' ${text}`.text}`.text, {
        rawScript: true,
      });
      expect(stdout).toBe(`[${text}]`);
    }),
    { seed: 1, numRuns: 100 },
  );
});
