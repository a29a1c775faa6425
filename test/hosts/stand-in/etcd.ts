import { hostname } from 'node:os';
import { nodeConfig, type Config } from './config.ts';
import { run, tool } from './invocation.ts';

export const ETCD_URL = 'http://127.0.0.1:2379';

export const peerUrl = (address: string) =>
  `https://${address.includes(':') ? `[${address}]` : address}:2380`;
export const etcdctl = (...args: string[]) => run(tool('etcdctl'), `--endpoints=${ETCD_URL}`, ...args);

export function identityFlags(config: Config, others: string[] = []) {
  const own = peerUrl(config.peerAddress);
  return [
    `--name=${hostname()}`,
    `--data-dir=${config.dataFolder}`,
    `--initial-advertise-peer-urls=${own}`,
    `--initial-cluster=${[...others, `${hostname()}=${own}`].join(',')}`,
  ];
}

async function memberList() {
  const { storage } = nodeConfig();
  if (storage !== 'etcd') throw new Error(`wrong storage type: ${storage}`);
  const lines = (await etcdctl('member', 'list')).trim().split('\n');
  return lines.map((line) => line.split(', ')).map(([id, , name, url]) => ({ id, name, url }));
}

export async function members() {
  return Object.fromEntries((await memberList()).map(({ name, url }) => [name, url]));
}

/** Returns the members that were there before. */
export async function addMember(name: string, address: string) {
  const before = await memberList();
  await etcdctl('member', 'add', name, `--peer-urls=${peerUrl(address)}`);
  return before.map((member) => `${member.name}=${member.url}`);
}

export async function leave(address = nodeConfig().peerAddress) {
  const member = (await memberList()).find(({ url }) => url === peerUrl(address));
  if (!member) throw new Error(`peer not found: ${peerUrl(address)}`);
  await etcdctl('member', 'remove', member.id);
}
