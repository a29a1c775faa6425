/** Which hosts a connection may be used on, and with which key. */
import ipaddr from 'ipaddr.js';
import ssh2 from 'ssh2';
import { SlipwayError } from '../../../sdk/core.ts';
import type { Connection } from '../connection.ts';
import { labelOf, type Hop, type Host } from '../spec/host.ts';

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
  return 'Its keys can be read. Hosts are named by manifests, so only a plan tries them.';
}

export function keyFor({ key_path: name }: Pick<Hop, 'key_path'>, connection: Connection): ssh2.ParsedKey {
  const named = Object.entries(connection.keys ?? {}).find(([key]) => key === name)?.[1];
  const entry = name === undefined ? connection : named;
  const { private_key: text, passphrase } =
    typeof entry === 'string' ? { private_key: entry, passphrase: connection.passphrase } : (entry ?? {});
  const field = name === undefined ? 'private_key' : `keys[${JSON.stringify(name)}]`;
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
