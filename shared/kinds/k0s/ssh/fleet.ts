/** The connections of one invocation. Each host and bastion is dialled once, and all are closed at the end. */
import { createHash } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { Readable } from 'node:stream';
import pLimit, { type LimitFunction } from 'p-limit';
import {
  messageOf,
  sameJson,
  SlipwayError,
  TransientError,
  unreadable,
  type Context,
} from '../../../sdk/core.ts';
import { awaitAll } from '../../../sdk/invocation.ts';
import { asRoot, lines, restAfter, section, sectionsOf, sh, type Script } from '../host/shell.ts';
import { labelOf, type Hop, type Host } from '../spec/host.ts';
import type { K0s, Pin } from '../types.ts';
import { credentialsFor, knownKeys, routeTo, type Credentials } from './access.ts';
import { CommandError, LoginError, Session, TimeoutError } from './session.ts';

const COMMAND_SECONDS = 45;
const TRANSFER_SECONDS = 200;
const MOST_OUTPUT_MB = 64;

const SUCCEEDED = '\n@@slipway-succeeded\n';
const FAILED = /\n@@slipway-failed (\d+)\n/;

export async function withFleet<Result>(
  context: Context<K0s>,
  work: (fleet: Fleet) => Promise<Result>,
): Promise<Result> {
  const fleet = new Fleet(context);
  return work(fleet).finally(() => fleet.close());
}

export class Fleet {
  readonly context: Context<K0s>;
  readonly #sessions = new Map<string, Promise<Session>>();
  readonly #credentials = new Map<string | undefined, Credentials>();
  readonly #firstSeen: Record<string, Pin> = {};
  readonly #limit: LimitFunction;

  constructor(context: Context<K0s>) {
    this.context = context;
    this.#limit = pLimit(context.spec.concurrency || Infinity);
    setMaxListeners(0, context.signal);
  }

  /** Works within `concurrency`. All of the work has ended before any of it throws. */
  each<Item, Result>(items: readonly Item[], work: (item: Item) => Promise<Result>): Promise<Result[]> {
    return awaitAll(items.map((item) => this.#limit(work, item)));
  }

  /** Runs a script as root. It travels on standard input, so no secret in it is on a command line. */
  async run(host: Host, script: Script): Promise<string> {
    // The shell reads up to the closing brace before it runs anything, so a script cut short does nothing.
    const input = Readable.from([`{\n${withEndMark(script).text}\n} </dev/null\n`]);
    return this.#exec(host, asRoot(), input, COMMAND_SECONDS);
  }

  /** Like `run`, but returns exactly what the script printed, which may be anything. */
  async read(host: Host, script: Script): Promise<string> {
    const printed = restAfter('output', await this.run(host, lines(section('output'), script)));
    if (printed === undefined) throw unreadable(`${labelOf(host.ssh)}: the start of its output is missing`);
    return printed;
  }

  /** Runs a script that holds no secret as root, with `content` as its input. */
  async upload(host: Host, script: Script, content: Readable): Promise<void> {
    await this.#exec(host, asRoot(withEndMark(script)), content, TRANSFER_SECONDS);
  }

  /** A file's content. The stream fails at its end unless what came has the file's hash. */
  async download(host: Host, file: Script): Promise<Readable> {
    const hashing = asRoot(withEndMark(sh`${section('hash')}; sha256sum ${file}`));
    const expected = sectionsOf(await this.#exec(host, hashing, Readable.from([]), TRANSFER_SECONDS))('hash');
    const session = await this.#connect(host);
    async function* verified(): AsyncGenerator<Buffer> {
      const hash = createHash('sha256');
      for await (const chunk of session.exec(asRoot(sh`cat ${file}`), Readable.from([]), TRANSFER_SECONDS)) {
        hash.update(chunk as Buffer);
        yield chunk as Buffer;
      }
      if (!expected.startsWith(hash.digest('hex')))
        throw unreadable(`${labelOf(host.ssh)}: what it sent is not the file that was asked for`);
    }
    return Readable.from(verified(), { objectMode: false });
  }

  /** The key that the last hop presents. Nothing is offered to it. */
  async presentedKey(route: Hop[], trusted: readonly Pin[]): Promise<Pin> {
    let presented: Pin | undefined;
    const refuse = (pin: Pin): boolean => {
      presented = pin;
      return false;
    };
    const failure = await this.#dial(route, trusted, refuse).catch((error: unknown) => error);
    if (presented) return presented;
    throw failure instanceof SlipwayError ? failure : new TransientError(messageOf(failure));
  }

  /** Stores the keys that were seen for the first time. */
  async pinKeys(): Promise<void> {
    const { hostKeys } = this.context.state;
    const pinned = { ...this.#firstSeen, ...hostKeys };
    if (!sameJson(pinned, hostKeys)) await this.context.saveState({ hostKeys: pinned });
  }

  async close(): Promise<void> {
    const opened = await Promise.allSettled(this.#sessions.values());
    // A bastion comes before the hosts behind it, and has to go after them.
    for (const result of opened.reverse()) if (result.status === 'fulfilled') result.value.close();
  }

  async #exec(host: Host, command: string, input: Readable, seconds: number): Promise<string> {
    const label = labelOf(host.ssh);
    const session = await this.#connect(host);
    const output = await boundedText(session.exec(command, input, seconds)).catch((error: unknown) => {
      // Keepalives end a dead connection sooner, so this host is up, and must not be taken for gone.
      if (error instanceof TimeoutError)
        throw unreadable(`${label}: it is up, but a command gave ${error.message}`);
      if (!(error instanceof CommandError)) throw new TransientError(`${label}: ${messageOf(error)}`);
      const mark = FAILED.exec(error.message);
      if (!mark) throw unreadable(`${label}: ${error.message.trim()}`);
      const said = error.message.slice(0, mark.index).trim() || `exit status ${mark[1]}`;
      throw new SlipwayError('vendor', `${label}: ${said}`);
    });
    const end = output.lastIndexOf(SUCCEEDED);
    if (end < 0) throw unreadable(`${label}: it replied, but not with the result of Slipway's command`);
    return output.slice(0, end);
  }

  #connect(host: Host): Promise<Session> {
    return this.#session(routeTo(host, this.context.connection)).catch((error: unknown) => {
      if (error instanceof SlipwayError) throw error;
      const message = `${labelOf(host.ssh)}: ${messageOf(error)}`;
      const details = { hadNoEffect: true };
      throw error instanceof LoginError ? unreadable(message, details) : new TransientError(message, details);
    });
  }

  #session(route: Hop[]): Promise<Session> {
    const id = JSON.stringify(route);
    const session = this.#sessions.get(id) ?? this.#verified(route);
    this.#sessions.set(id, session);
    return session;
  }

  async #verified(route: Hop[]): Promise<Session> {
    const { connection, state, name } = this.context;
    const hop = route.at(-1) as Hop;
    const label = labelOf(hop);
    const { listed, revoked } = knownKeys(connection.known_hosts, hop);
    const pinned = state.hostKeys[label];
    const trusted = listed.length > 0 || !pinned ? listed : [pinned];
    let refused: Pin | undefined;
    const accepts = (presented: Pin): boolean => {
      const isAmong = (pins: Pin[]): boolean => pins.some((pin) => pin.fingerprint === presented.fingerprint);
      if (isAmong(revoked) || (trusted.length > 0 && !isAmong(trusted))) refused = presented;
      else if (trusted.length === 0) this.#firstSeen[label] = presented;
      return refused === undefined;
    };
    return this.#dial(route, trusted, accepts).catch((error: unknown) => {
      if (!refused) throw error;
      const remedy =
        listed.length + revoked.length > 0
          ? "correct the connection's known_hosts"
          : `run \`slipway trust-host ${name} ${label}\``;
      throw new Error(
        `the host key of ${label} has changed, to ${refused.fingerprint}. If you expect that, ${remedy}`,
      );
    });
  }

  async #dial(route: Hop[], trusted: readonly Pin[], accepts: (presented: Pin) => boolean): Promise<Session> {
    const { connection, signal } = this.context;
    const hop = route.at(-1) as Hop;
    // Unlocking a key is slow by design.
    const credentials = this.#credentials.get(hop.key_path) ?? credentialsFor(hop, connection);
    this.#credentials.set(hop.key_path, credentials);
    const bastion = route.at(-2);
    const through =
      bastion &&
      (await this.#session(route.slice(0, -1)).catch((error: unknown) => {
        if (error instanceof SlipwayError) throw error;
        const message = `bastion ${labelOf(bastion)}: ${messageOf(error)}`;
        throw error instanceof LoginError ? new LoginError(message) : new Error(message);
      }));
    return Session.open({ hop, credentials, through, trusted, accepts, signal });
  }
}

async function boundedText(output: Readable): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of output as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MOST_OUTPUT_MB * 1024 * 1024)
      throw new Error(`the command printed more than ${MOST_OUTPUT_MB} MB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

/** The mark tells a script's own result from a banner, a forced command, or output that was cut short. */
function withEndMark(script: Script): Script {
  return sh`(
    ${script}
    )
    code=$?
    if [ "$code" = 0 ]; then printf '\\n@@slipway-succeeded\\n'
    else printf '\\n@@slipway-failed %s\\n' "$code" >&2; exit "$code"; fi`;
}
