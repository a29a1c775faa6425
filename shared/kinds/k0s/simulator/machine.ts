/** One host's disk and shell. Commands are interpreted, never matched, so a quoting mistake shows. */
import { Bash, InMemoryFs, type ExecResult } from 'just-bash';
import { programsOf } from './programs.ts';
import { error, machineIdOf, type HostState } from './state.ts';
import type { World } from './world.ts';

/** What just-bash, or the constructor, puts there each time. */
const NOT_KEPT = /^\/(bin|usr\/bin|dev|proc|run\/k0s)(\/|$)/;
/** Renewing a lock, or remembering a hash, changes nothing that lasts. */
const TRANSIENT = /^\/(dev\/|run\/slipway(\/lock.*|\/jobs|\/hashes.*)?$)/;

class Disk extends InMemoryFs {
  /** How many times something that lasts was written or removed. */
  changes = 0;

  override writeFile(...call: Parameters<InMemoryFs['writeFile']>): Promise<void> {
    if (!TRANSIENT.test(call[0])) this.changes += 1;
    return super.writeFile(...call);
  }

  override appendFile(...call: Parameters<InMemoryFs['appendFile']>): Promise<void> {
    if (!TRANSIENT.test(call[0])) this.changes += 1;
    return super.appendFile(...call);
  }

  override rm(...call: Parameters<InMemoryFs['rm']>): Promise<void> {
    if (!TRANSIENT.test(call[0])) this.changes += 1;
    return super.rm(...call);
  }
}

export class Machine {
  readonly state: HostState;
  readonly world: World;
  readonly fs = new Disk();
  /** Who the running command runs as. A host runs one at a time. */
  user = 'root';
  /** The running command is under a `timeout` that sends SIGKILL. */
  willBeKilled = false;
  readonly #shell: Bash;

  constructor(state: HostState, world: World) {
    this.state = state;
    this.world = world;
    for (const folder of ['/tmp', '/root', '/usr/local/bin']) this.fs.mkdirSync(folder, { recursive: true });
    this.fs.writeFileSync('/etc/machine-id', `${machineIdOf(state.id)}\n`);
    this.fs.writeFileSync(state.init === 'systemd' ? '/run/systemd/system/.keep' : '/sbin/openrc-run', '');
    // `k0s status` decides whether anything listens on it.
    this.fs.writeFileSync('/run/k0s/status.sock', '');
    for (const [path, { mode, content }] of Object.entries(state.disk)) {
      if (content === undefined) this.fs.mkdirSync(path, { recursive: true });
      else this.fs.writeFileSync(path, Buffer.from(content, 'base64'), undefined, { mode });
    }
    this.#shell = new Bash({
      fs: this.fs,
      cwd: '/',
      env: { HOME: '/root' },
      customCommands: programsOf(this),
      // It would patch the globals of the whole process, which the service shares.
      defenseInDepth: false,
    });
  }

  run(command: string, env: Record<string, string> = {}, input?: Buffer): Promise<ExecResult> {
    const stdin = input?.toString('latin1') ?? '';
    return this.#shell.exec(command, { env, rawScript: true, stdin, stdinKind: 'bytes' });
  }

  async read(path: string): Promise<string | undefined> {
    return (await this.fs.exists(path)) ? this.fs.readFile(path) : undefined;
  }

  /** What a test has asked this command to fail with. */
  failure(words: readonly string[]): ExecResult | undefined {
    const line = words.join(' ');
    const message = Object.entries(this.state.failing).find(([start]) => line.startsWith(start))?.[1];
    return message === undefined ? undefined : error(message);
  }

  async save(): Promise<void> {
    const disk: HostState['disk'] = {};
    for (const path of this.fs.getAllPaths().filter((candidate) => !NOT_KEPT.test(candidate))) {
      const { mode, isFile } = await this.fs.stat(path);
      disk[path] = {
        mode,
        content: isFile ? Buffer.from(await this.fs.readFileBuffer(path)).toString('base64') : undefined,
      };
    }
    this.state.disk = disk;
    this.world.hosts.save(this.state);
  }
}
