/** Which hosts a connection may be used on, with which key, and which host keys are trusted. */
import { createHash, createHmac } from 'node:crypto';
import ipaddr from 'ipaddr.js';
import ssh2 from 'ssh2';
import { SlipwayError } from '../../../sdk/core.ts';
import type { Connection } from '../connection.ts';
import { labelOf, type Hop, type Host } from '../spec/host.ts';
import type { Pin } from '../types.ts';

const ALGORITHMS: ssh2.ServerHostKeyAlgorithm[] = [
  'ssh-ed25519',
  'ecdsa-sha2-nistp256',
  'ecdsa-sha2-nistp384',
  'ecdsa-sha2-nistp521',
  'rsa-sha2-512',
  'rsa-sha2-256',
];

/** The hops to a host, the host itself last. */
export function routeTo({ ssh: { bastion, ...target } }: Host, connection: Connection): Hop[] {
  const named = bastion ? [bastion, target] : [target];
  const forbidden = named.find(({ address }) => !isAllowed(address, connection.allowed_hosts));
  if (forbidden) {
    throw new SlipwayError(
      'refused',
      `${labelOf(forbidden)} is not among the connection's allowed_hosts. Add it there, or use another connection.`,
    );
  }
  return connection.bastion ? [connection.bastion, ...named] : named;
}

/** A name is never resolved for this: what it resolves to could change between the check and the call. */
export function isAllowed(address: string, patterns: readonly string[] | undefined): boolean {
  const name = address.toLowerCase();
  return (
    patterns?.some((pattern) => {
      if (pattern.startsWith('*.'))
        return !ipaddr.isValid(name) && name.endsWith(pattern.slice(1).toLowerCase());
      if (!ipaddr.isValidCIDR(pattern)) return name === pattern.toLowerCase();
      const range = ipaddr.parseCIDR(pattern);
      const isPlain = ipaddr.IPv4.isValidFourPartDecimal(name) || ipaddr.IPv6.isValid(name);
      return isPlain && ipaddr.parse(name).kind() === range[0].kind() && ipaddr.parse(name).match(range);
    }) ?? true
  );
}

export async function checkConnection({ connection }: { connection: Connection }): Promise<string> {
  if (connection.private_key !== undefined) keyFor({}, connection);
  for (const name of Object.keys(connection.keys ?? {})) keyFor({ key_path: name }, connection);
  const agent = connection.ssh_agent ? ` The ssh-agent holds ${await countAgentKeys()} key(s).` : '';
  return `Its keys can be read.${agent} Hosts are named by manifests, so only a plan tries them.`;
}

export interface Credentials {
  readonly key?: ssh2.ParsedKey;
  /** The path of the ssh-agent's socket. */
  readonly agent?: string;
}

/** With an agent, the connection need not have the key that a hop names. */
export function credentialsFor(hop: Hop, connection: Connection): Credentials {
  if (!connection.ssh_agent) return { key: keyFor(hop, connection) };
  const { key_path: name } = hop;
  const isNamed = name !== undefined && Object.hasOwn(connection.keys ?? {}, name);
  const hasKey = isNamed || connection.private_key !== undefined;
  return { key: hasKey ? keyFor(isNamed ? hop : {}, connection) : undefined, agent: agentSocket() };
}

function agentSocket(): string {
  if (process.env.SSH_AUTH_SOCK) return process.env.SSH_AUTH_SOCK;
  throw new SlipwayError(
    'invalid',
    'The connection has ssh_agent, but the service has no SSH_AUTH_SOCK. Start `slipway serve` where that is set or, on AWS, give the connection a private_key.',
  );
}

function countAgentKeys(): Promise<number> {
  const agent = ssh2.createAgent(agentSocket());
  return new Promise((resolve, reject) =>
    agent.getIdentities((error, keys) => {
      if (keys?.length) return resolve(keys.length);
      const problem = error ? `cannot be reached (${error.message})` : 'holds no key. Add one with `ssh-add`';
      reject(new SlipwayError('invalid', `The ssh-agent ${problem}.`));
    }),
  );
}

function keyFor({ key_path: name }: Pick<Hop, 'key_path'>, connection: Connection): ssh2.ParsedKey {
  const named = Object.entries(connection.keys ?? {}).find(([key]) => key === name)?.[1];
  // A converted manifest names a key by its path, and a connection with a single key has no names.
  const isOnlyKey = connection.keys === undefined && name?.includes('/') === true;
  const entry = name === undefined || isOnlyKey ? connection : named;
  const { private_key: text, passphrase } =
    typeof entry === 'string' ? { private_key: entry, passphrase: connection.passphrase } : (entry ?? {});
  const field = name === undefined || isOnlyKey ? 'private_key' : `keys[${JSON.stringify(name)}]`;
  if (text === undefined) {
    throw new SlipwayError(
      'invalid',
      `The connection has no ${field}. Add it, or change the host's ssh.key_path.`,
    );
  }
  const key = ssh2.utils.parseKey(text, passphrase);
  if (key instanceof Error)
    throw new SlipwayError('invalid', `The connection's ${field} cannot be used: ${key.message}.`);
  return key;
}

/** A public key in SSH's wire format, which begins with its type. */
export function pinOf(key: Buffer): Pin {
  return {
    algorithm: key.length < 4 ? '' : key.toString('latin1', 4, 4 + key.readUInt32BE(0)),
    fingerprint: `SHA256:${createHash('sha256').update(key).digest('base64').replace(/=+$/, '')}`,
  };
}

/** The trusted types come first, so that a host with several keys presents the one that is known. */
export function algorithmsFor(trusted: readonly Pin[]): ssh2.ServerHostKeyAlgorithm[] {
  const isKnown = (name: string): boolean =>
    trusted.some(({ algorithm }) => algorithm === (name.startsWith('rsa-') ? 'ssh-rsa' : name));
  return ALGORITHMS.toSorted((left, right) => Number(isKnown(right)) - Number(isKnown(left)));
}

/** The keys that a known_hosts file lists for a host, and those that it revokes. */
export function knownKeys(file: string | undefined, hop: Hop): { listed: Pin[]; revoked: Pin[] } {
  const name = (hop.port === 22 ? hop.address : `[${hop.address}]:${hop.port}`).toLowerCase();
  const lines = (file ?? '').split('\n').map((line) => line.trim().split(/\s+/));
  const keysIn = (entries: string[][]): Pin[] =>
    entries.flatMap(([names = '', , key]) =>
      key !== undefined && namesHost(names, name) ? [pinOf(Buffer.from(key, 'base64'))] : [],
    );
  return {
    listed: keysIn(lines.filter(([first = '']) => !/^[#@]/.test(first))),
    revoked: keysIn(lines.filter(([first]) => first === '@revoked').map((words) => words.slice(1))),
  };
}

function namesHost(names: string, name: string): boolean {
  if (names.startsWith('|1|')) {
    const [salt = '', hash] = names.slice(3).split('|');
    return createHmac('sha1', Buffer.from(salt, 'base64')).update(name).digest('base64') === hash;
  }
  const matching = names.split(',').filter((pattern) => {
    const literal = pattern.replace(/^!/, '').replace(/[^\w*?]/g, '\\$&');
    return new RegExp(`^${literal.replace(/\*+/g, '.*').replaceAll('?', '.')}$`, 'i').test(name);
  });
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith('!'));
}
