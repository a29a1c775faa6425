import { createHash, createHmac } from 'node:crypto';
import type { ServerHostKeyAlgorithm } from 'ssh2';
import type { Hop } from '../spec/host.ts';
import type { Pin } from '../types.ts';

const ALGORITHMS: ServerHostKeyAlgorithm[] = [
  'ssh-ed25519',
  'ecdsa-sha2-nistp256',
  'ecdsa-sha2-nistp384',
  'ecdsa-sha2-nistp521',
  'rsa-sha2-512',
  'rsa-sha2-256',
];

/** A public key in SSH's wire format, which begins with its type. */
export function pinOf(key: Buffer): Pin {
  return {
    algorithm: key.length < 4 ? '' : key.toString('latin1', 4, 4 + key.readUInt32BE(0)),
    fingerprint: `SHA256:${createHash('sha256').update(key).digest('base64').replace(/=+$/, '')}`,
  };
}

/** The trusted types come first, so that a host with several keys presents the one that is known. */
export function algorithmsFor(trusted: readonly Pin[]): ServerHostKeyAlgorithm[] {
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
