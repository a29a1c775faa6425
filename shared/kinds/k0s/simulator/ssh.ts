/** SSH on loopback: a bastion, and behind it the hosts, which have no port of their own. */
import { once } from 'node:events';
import net from 'node:net';
import type { Duplex } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import ssh2 from 'ssh2';
import { parsedKey } from './keys.ts';

export interface Reply {
  readonly stdout: Buffer;
  readonly stderr: string;
  readonly exitCode: number;
}

export interface Network {
  readonly bastionKey: string;
  /** The public keys that every host accepts, in SSH's wire format. */
  readonly authorizedKeys: readonly Buffer[];
  /** The keys of the host at that address, if one is up. */
  dial(address: string, port: number): Promise<readonly string[] | undefined>;
  /** Called once for each login to a host. */
  refusesLogin(): boolean;
  /** Undefined cuts the connection instead of replying. */
  execute(address: string, user: string, command: string, input: Buffer): Promise<Reply | undefined>;
}

export interface Bastion {
  readonly port: number;
  close(): Promise<void>;
}

export async function startBastion(network: Network): Promise<Bastion> {
  const sockets = new Set<net.Socket>();
  const listener = net.createServer({ noDelay: true }, (socket) => {
    sockets.add(socket.on('close', () => sockets.delete(socket)));
    serve(network, socket, [network.bastionKey], undefined);
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  return {
    port: (listener.address() as net.AddressInfo).port,
    close: () =>
      new Promise((resolve) => {
        listener.close(() => resolve());
        for (const socket of sockets) socket.destroy();
      }),
  };
}

/** Any host forwards, so a manifest can name one as a further bastion. The first has no shell. */
function serve(
  network: Network,
  stream: Duplex,
  hostKeys: readonly string[],
  address: string | undefined,
): void {
  const server = new ssh2.Server({ hostKeys: [...hostKeys] }, (client) => {
    let user = '';
    const isRefused = address !== undefined && network.refusesLogin();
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
          .then((input) => network.execute(address, user, command, input))
          .then((reply) => (reply ? sendReply(channel, reply) : client.end()))
          .catch(() => client.end());
      });
    });
  });
  server.injectSocket(stream as net.Socket);
}

function isAuthorized(
  { authorizedKeys }: Network,
  { key, blob, signature, hashAlgo }: ssh2.PublicKeyAuthContext,
): boolean {
  if (!authorizedKeys.some((authorized) => authorized.equals(key.data))) return false;
  return (
    !blob ||
    !signature ||
    parsedKey(`${key.algo} ${key.data.toString('base64')}`).verify(blob, signature, hashAlgo)
  );
}

function sendReply(channel: ssh2.ServerChannel, { stdout, stderr, exitCode }: Reply): void {
  if (stderr !== '') channel.stderr.write(stderr);
  channel.write(stdout, () => {
    channel.exit(exitCode);
    channel.end();
  });
}
