/** SSH on loopback: a bastion, and behind it the hosts, which have no port of their own. */
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { ExecResult } from 'just-bash';
import ssh2 from 'ssh2';
import { durably } from '../../../sdk/simulator/record-files.ts';
import type { K0sSimulator } from './simulator.ts';

export type Reply = Omit<ExecResult, 'stdout'> & { readonly stdout: Buffer };

/** Any host forwards, so a manifest can name one as a further bastion. The first has no address and no shell. */
export function serve(network: K0sSimulator, stream: Duplex, hostKeys: string[], address?: string): void {
  const server = new ssh2.Server({ hostKeys }, (client) => {
    let user = '';
    const isRefused = address !== undefined && network.faults.take('unauthorized') !== undefined;
    // A client that goes away is no concern of a server's.
    client.on('error', () => stream.end());
    client.on('authentication', (attempt) => {
      user = attempt.username;
      if (!isRefused && attempt.method === 'publickey' && isAuthorized(network, attempt)) attempt.accept();
      else attempt.reject(['publickey']);
    });
    client.on('tcpip', (accept, reject, { destIP, destPort }) => {
      network
        .dial(destIP, destPort)
        .then((keys) => (keys ? serve(network, accept(), keys, destIP) : reject()))
        .catch(() => client.end());
    });
    if (address === undefined) return;
    client.on('session', (acceptSession) => {
      acceptSession().on('exec', (accept, _reject, { command }) => {
        const channel = accept();
        buffer(channel.iterator({ destroyOnReturn: false }))
          .then((input) => durably(() => network.execute(address, user, command, input)))
          .then((reply) => (reply ? sendReply(channel, reply) : client.end()))
          .catch(() => client.end());
      });
    });
  });
  server.injectSocket(stream as Socket);
}

function isAuthorized({ authorizedKeys }: K0sSimulator, attempt: ssh2.PublicKeyAuthContext): boolean {
  const { key, blob, signature, hashAlgo } = attempt;
  if (!authorizedKeys.some((authorized) => authorized.equals(key.data))) return false;
  if (!blob || !signature) return true;
  return parsedKey(`${key.algo} ${key.data.toString('base64')}`).verify(blob, signature, hashAlgo);
}

function sendReply(channel: ssh2.ServerChannel, { stdout, stderr, exitCode }: Reply): void {
  if (stderr !== '') channel.stderr.write(stderr);
  channel.write(stdout, () => {
    channel.exit(exitCode);
    channel.end();
  });
}

/** ssh2 drops the leading zero of one ed25519 key in 256, and then cannot read it. */
export function newKey(type: 'ed25519' | 'ecdsa' = 'ed25519'): string {
  for (;;) {
    const { generateKeyPairSync, parseKey } = ssh2.utils;
    const pair = type === 'ecdsa' ? generateKeyPairSync(type, { bits: 256 }) : generateKeyPairSync(type);
    if (!(parseKey(pair.private) instanceof Error)) return pair.private;
  }
}

export function parsedKey(text: string): ssh2.ParsedKey {
  const key = ssh2.utils.parseKey(text);
  if (key instanceof Error) throw key;
  return key;
}

export function knownHostsLine(name: string, privateKey: string): string {
  const key = parsedKey(privateKey);
  return `${name} ${key.type} ${key.getPublicSSH().toString('base64')}\n`;
}
