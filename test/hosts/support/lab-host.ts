import { execFile, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { installed } from './kube-apiserver.ts';

const BOOT_SCRIPT = join(import.meta.dirname, 'boot-host.sh');
const PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

const POD_CGROUPS = process.env.SLIPWAY_LAB_POD_CGROUPS?.split(' ').filter(Boolean) ?? [];
/** It takes a real k0s, and a machine with cgroup v1. */
export const CAN_RUN_PODS = POD_CGROUPS.length > 0;

export interface HostOptions {
  init?: 'systemd' | 'openrc';
  /** `sudoer` may use only sudo, and `doer` only doas. */
  user?: 'root' | 'sudoer' | 'doer';
  /** Paths on the host, and the files or folders of this machine that appear there, read-only. */
  mounts?: Record<string, string>;
}

export interface HostSetting extends HostOptions {
  name: string;
  address: string;
  bridge: string;
  cgroups: string;
  authorizedKey: string;
}

/** Runs a program and returns what it printed. */
export async function run(program: string, ...args: string[]) {
  return (await promisify(execFile)(program, args, { env: { PATH }, maxBuffer: 2 ** 26 })).stdout.trim();
}

/** Polls until `check` stops throwing. The limit only ends a test that hangs. */
export async function eventually<Result>(check: () => Promise<Result>) {
  for (const limit = AbortSignal.timeout(240_000); ; await sleep(250)) {
    try {
      return await check();
    } catch (error) {
      if (limit.aborted) throw error;
    }
  }
}

/** A cpuset takes no process until it has been given its parent's processors and memory. */
function newCgroup(parent: string, name: string) {
  const child = mkdtempSync(join(parent, `${name}-`));
  for (const folder of [parent, child])
    for (const file of ['cpuset.cpus', 'cpuset.mems'])
      if (parent.includes('/cpuset/'))
        writeFileSync(join(folder, file), readFileSync(join(folder, '..', file)));
  return child;
}

/** A machine as far as SSH can tell: its own network, processes, disk, init system and OpenSSH. */
export class LabHost {
  readonly name: string;
  readonly address: string;
  readonly init: NonNullable<HostOptions['init']>;
  readonly user: NonNullable<HostOptions['user']>;
  readonly #setting: HostSetting;
  readonly #folder = mkdtempSync(join(tmpdir(), 'host-'));
  readonly #network = join(this.#folder, 'network');
  readonly #cable: string;
  readonly #podSubnet: string;
  #machine?: ChildProcess;

  constructor(setting: HostSetting) {
    ({ name: this.name, address: this.address } = setting);
    this.init = setting.init ?? 'systemd';
    this.user = setting.user ?? 'root';
    this.#setting = setting;
    const number = setting.address.split('.').at(-1);
    this.#cable = `to-${number}`;
    this.#podSubnet = CAN_RUN_PODS ? `10.88.${number}.0/24` : '';
  }

  async create() {
    writeFileSync(this.#network, '');
    await run('unshare', `--net=${this.#network}`, 'true');
    await run('ip', 'link', 'add', this.#cable, 'type', 'veth', 'peer', 'eth0', 'netns', this.#network);
    await run('ip', 'link', 'set', this.#cable, 'master', this.#setting.bridge, 'up');
    const wiring = `ip link set lo up; ip address add ${this.address}/24 dev eth0; ip link set eth0 up`;
    await run('nsenter', `--net=${this.#network}`, 'sh', '-ec', wiring);
    if (CAN_RUN_PODS) await run('ip', 'route', 'add', this.#podSubnet, 'via', this.address);
    await this.powerOn();
  }

  async destroy() {
    await this.powerOff();
    await run('ip', 'link', 'delete', this.#cable);
    await run('umount', this.#network);
    rmSync(this.#folder, { recursive: true });
  }

  async powerOn() {
    const cgroups = [this.#setting.cgroups, ...POD_CGROUPS].map((parent) => newCgroup(parent, this.name));
    const mounts = Object.entries(this.#setting.mounts ?? {}).flatMap(([target, source]) => [source, target]);
    const command = [
      [
        'sh',
        '-ec',
        'for cgroup in $0; do echo 0 >"$cgroup/cgroup.procs"; done; exec "$@"',
        cgroups.join(' '),
      ],
      ['nsenter', `--net=${this.#network}`],
      ['unshare', '--mount', '--pid', '--uts', '--ipc', '--cgroup', '--fork', '--kill-child'],
      ['bash', BOOT_SCRIPT, this.#folder, installed('image'), this.name, this.init, ...mounts],
    ].flat();
    const logPath = join(this.#folder, 'console');
    const log = openSync(logPath, 'w');
    const env = {
      PATH,
      ADDRESS: this.address,
      POD_SUBNET: this.#podSubnet,
      AUTHORIZED_KEY: this.#setting.authorizedKey,
    };
    const machine = spawn(command[0], command.slice(1), { env, stdio: ['ignore', log, log] });
    closeSync(log);
    this.#machine = machine;

    await eventually(async () => {
      if (machine.exitCode === null)
        await run('nsenter', `--net=${this.#network}`, 'bash', '-c', ': </dev/tcp/127.0.0.1/22');
    });
    if (machine.exitCode !== null)
      throw new Error(`${this.name} did not boot:\n${readFileSync(logPath, 'utf8')}`);
  }

  /** A power cut: nothing gets to shut down, and only the disk is kept. */
  async powerOff() {
    const machine = this.#machine;
    this.#machine = undefined;
    if (machine?.exitCode !== null) return;
    const exited = once(machine, 'exit');
    process.kill(this.#initPid(), 'SIGKILL');
    await exited;
  }

  /** The host runs on, but packets to and from it vanish. */
  async unplug() {
    await run('ip', 'link', 'set', this.#cable, 'down');
  }

  /** Limits what it can receive, to a rate such as `8mbit`, until it is called with none. */
  async throttle(rate: string | undefined) {
    const limit = ['tbf', 'rate', rate ?? '', 'burst', '256kb', 'latency', '200ms'];
    await run('tc', 'qdisc', rate ? 'add' : 'delete', 'dev', this.#cable, 'root', ...(rate ? limit : []));
  }

  async plugIn() {
    await run('ip', 'link', 'set', this.#cable, 'up');
    await run('ip', 'neighbour', 'flush', 'to', this.address);
  }

  /** Runs a script as root at the host's console, not through SSH. `args` are its "$@". */
  run(script: string, ...args: string[]) {
    return run('nsenter', '--all', `--target=${this.#initPid()}`, 'sh', '-ec', script, 'sh', ...args);
  }

  async write(path: string, text: string) {
    await this.run('mkdir -p "${1%/*}"; printf %s "$2" >"$1"', path, text);
  }

  /** Those of the paths, which may hold wildcards, that exist. */
  async existing(...paths: string[]) {
    const found = await this.run('for path in $@; do [ ! -e "$path" ] || echo "$path"; done', ...paths);
    return found.split('\n').filter(Boolean);
  }

  #initPid() {
    return Number(readFileSync(join(this.#folder, 'pid'), 'utf8'));
  }
}
