/** One SSH connection, and the only code that speaks to ssh2. */
import { addAbortListener } from 'node:events';
import { PassThrough, type Duplex, type Readable } from 'node:stream';
import { promisify } from 'node:util';
import ssh2 from 'ssh2';
import type { Hop } from '../spec/host.ts';
import type { Pin } from '../types.ts';
import { algorithmsFor, pinOf, type Credentials } from './access.ts';

interface SessionOptions {
  readonly hop: Hop;
  readonly credentials: Credentials;
  readonly through: Session | undefined;
  readonly trusted: readonly Pin[];
  /** Called before the key is offered. */
  readonly accepts: (presented: Pin) => boolean;
  readonly signal: AbortSignal;
}

const CONNECT_SECONDS = 15;
const LONGEST_STDERR = 1_000_000;

/** The command ran to its end, and failed. */
export class CommandError extends Error {}

/** The connection is alive, and the command or the tunnel took too long. */
export class TimeoutError extends Error {}

/** The server responded, and did not accept the key. */
export class LoginError extends Error {}

export class Session {
  readonly #client = new ssh2.Client();
  /** Rejects once the connection is over, so that nothing waits on a dead one. */
  readonly #ended = new Promise<never>((_resolve, reject) => {
    this.#client.on('error', reject).on('close', () => reject(new Error('the connection was closed')));
  });

  static async open({
    hop,
    credentials,
    through,
    trusted,
    accepts,
    signal,
  }: SessionOptions): Promise<Session> {
    signal.throwIfAborted();
    const sock = through && (await through.#tunnelTo(hop));
    const session = new Session();
    const client = session.#client;
    const ready = new Promise<void>((resolve) => client.once('ready', resolve));
    // A listener that stayed would keep the connection's buffers until the signal's time is up.
    const aborting = addAbortListener(signal, () => client.destroy());
    client.once('close', () => aborting[Symbol.dispose]());
    // ssh2 takes a parsed key in this list, which its typings do not know.
    const { key, agent } = credentials;
    const logins: ssh2.AnyAuthMethod[] = [];
    if (key) logins.push({ type: 'publickey', username: hop.user, key });
    if (agent !== undefined) logins.push({ type: 'agent', username: hop.user, agent });
    client.connect({
      ...(sock ? { sock } : { host: hop.address, port: hop.port }),
      username: hop.user,
      authHandler: logins as unknown as ssh2.AuthenticationType[],
      algorithms: { serverHostKey: algorithmsFor(trusted) },
      hostVerifier: (presented: Buffer) => accepts(pinOf(presented)),
      readyTimeout: CONNECT_SECONDS * 1000,
      keepaliveInterval: 5000,
    });
    client.setNoDelay(true);
    await Promise.race([ready, session.#ended]).catch((error: Error & ssh2.ClientErrorExtensions) => {
      client.destroy();
      if (error.level === 'agent') throw new LoginError(`ssh-agent: ${error.message}`);
      throw error.level === 'client-authentication' ? new LoginError(error.message) : error;
    });
    return session;
  }

  /** A command's output. The stream fails unless the command is seen to succeed, so half is never taken for all. */
  exec(command: string, input: Readable, seconds: number): Readable {
    const output = new PassThrough();
    const finished = new Promise<void>((resolve, reject) => {
      input.on('error', reject);
      this.#client.exec(command, (error, channel) => {
        if (error) return reject(error);
        let stderr = '';
        channel.stderr.setEncoding('utf8').on('data', (chunk: string) => {
          // None of it is quoted then: a cut could split a secret, which would no longer be masked.
          if (stderr.length > LONGEST_STDERR) reject(new Error('the command printed too much'));
          else stderr += chunk;
        });
        channel.on('error', reject).on('close', (code: unknown) => {
          if (code === 0) resolve();
          else if (typeof code === 'number') reject(new CommandError(stderr || `exit status ${code}`));
          else reject(new Error('the connection was lost before the command ended'));
        });
        channel.pipe(output, { end: false });
        input.pipe(channel);
      });
    });
    this.#within(seconds, finished).then(
      () => output.end(),
      (error: Error) => {
        input.destroy();
        output.destroy(error);
      },
    );
    return output;
  }

  close(): void {
    this.#client.end();
  }

  #tunnelTo({ address, port }: Hop): Promise<Duplex> {
    const forward = promisify(this.#client.forwardOut.bind(this.#client));
    return this.#within(CONNECT_SECONDS, forward('127.0.0.1', 0, address, port));
  }

  #within<Result>(seconds: number, work: Promise<Result>): Promise<Result> {
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<never>((_resolve, reject) => {
      timer = setTimeout(() => reject(new TimeoutError(`no response in ${seconds} s`)), seconds * 1000);
    });
    return Promise.race([work, late, this.#ended]).finally(() => clearTimeout(timer));
  }
}
