/** The k0s executable, with the preconditions that the real one has. */
import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import type { ExecResult } from 'just-bash';
import { stringify } from 'yaml';
import { secondsOf } from '../../../sdk/core.ts';
import { kubectl } from './kubectl.ts';
import type { Machine } from './machine.ts';
import { ARCHITECTURE_OF, BINARY_PATH } from './releases.ts';
import { configAt, dataDir, KINE_LOG, PID, runsKubelet, unitPath } from './service.ts';
import { dataSchema, error, flag, ok, type Cluster } from './state.ts';

const SERVICES = ['k0scontroller', 'k0sworker'];
const LOG_LEVELS = { containerd: 'info', etcd: 'info', 'kube-apiserver': '1', kubelet: '1' };

type Command = (machine: Machine, args: string[], stdin: string) => ExecResult | Promise<ExecResult>;

/** Every other command needs the control plane. */
const LOCAL_COMMANDS = new Map<string, Command>(
  Object.entries({ status, config: validate, install, reset, restore, kubectl }),
);

export async function k0s(machine: Machine, words: string[], stdin: string): Promise<ExecResult> {
  const [version = '', arch = '', ...args] = words;
  const { state, world } = machine;
  if (ARCHITECTURE_OF[state.machine] !== arch) return error('cannot execute binary file: Exec format error');
  const failure = machine.failure(['k0s', ...args]);
  if (failure) return failure;
  const [name = '', ...rest] = args;
  if (name === 'version') return ok(version);
  const local = LOCAL_COMMANDS.get(name);
  if (local) return local(machine, rest, stdin);
  const cluster = world.served(state);
  if (!cluster || dataDir(args) !== dataDir(state.process?.args ?? []))
    return error('cannot reach the control plane');
  return control(machine, cluster, args);
}

function status({ state, world, fs, willBeKilled }: Machine): ExecResult {
  const { process } = state;
  if (!process || !world.isUp(state))
    return error('status: dial unix /run/k0s/status.sock: no such file or directory');
  const hasWorkloads = runsKubelet(state);
  const reachable = world.hosts.all().filter((host) => host.cluster === state.cluster && !host.isDown);
  const reachesApi = reachable.some((host) => world.served(host));
  // It asks the API, for minutes, and ignores SIGTERM meanwhile.
  if (hasWorkloads && process.args[0] === 'controller' && !world.served(state)) {
    if (!willBeKilled) world.harm.push(`k0s status hung on ${state.id}`);
    fs.writeFileSync(`/proc/${PID}/cmdline`, [BINARY_PATH, ...process.args, ''].join('\0'));
    return { stdout: '', stderr: '', exitCode: 137 };
  }
  return ok(
    JSON.stringify({
      Version: process.version,
      Pid: PID,
      Role: process.args[0],
      Workloads: hasWorkloads,
      SingleNode: process.args.includes('--single=true'),
      Args: [BINARY_PATH, ...process.args],
      WorkerToAPIConnectionStatus: { Message: '', Success: hasWorkloads && reachesApi },
    }),
  );
}

async function validate(machine: Machine, args: string[]): Promise<ExecResult> {
  const setting = await configAt(machine, flag(args, '--config'));
  const type = setting('storage.type') ?? 'etcd';
  const port = setting('api.port') ?? 6443;
  if (type !== 'etcd' && type !== 'kine') return error('spec.storage.type: Unsupported value');
  if (
    String(setting('network.podCIDR')).includes(':') &&
    !flag(args, '--feature-gates')?.includes('IPv6SingleStack=true')
  )
    return error('feature gate IPv6SingleStack must be explicitly enabled to use IPv6 single stack');
  return typeof port === 'number' && port < 65_536
    ? ok()
    : error('spec.api.port: must be between 1 and 65535');
}

/** As k0s does, it sorts the flags spells each as `--name=value`, and writes out every log level. */
async function install(machine: Machine, [role = '', ...flags]: string[]): Promise<ExecResult> {
  const path = unitPath(machine.state, `k0s${role}`);
  if (!flags.includes('--force') && (await machine.read(path)) !== undefined)
    return error(`Init already exists: ${path}`);
  const kept = flags
    .filter((word) => word !== '--force')
    .map((word) => (word.includes('=') ? word : `${word}=true`))
    .map((word) =>
      word.replace(/^--logging=(.*)/, (_whole, given: string) => `--logging=${allLevels(given)}`),
    );
  await machine.fs.writeFile(path, JSON.stringify([BINARY_PATH, role, ...kept.sort()]));
  return ok();
}

function allLevels(given: string): string {
  const levels = new Map([
    ...Object.entries(LOG_LEVELS),
    ...given.split(',').map((pair) => pair.split('=') as [string, string]),
  ]);
  return [...levels].map((pair) => pair.join('=')).join(',');
}

async function reset(machine: Machine, args: string[]): Promise<ExecResult> {
  const { state, world, fs } = machine;
  if (state.process) return error('k0s seems to be running, please stop k0s before reset');
  for (const path of [dataDir(args), ...SERVICES.map((service) => unitPath(state, service))])
    await fs.rm(path, { recursive: true, force: true });
  world.watch(state, 'reset', () =>
    Object.assign(state, { cluster: undefined, lastVersion: undefined, hasBadDisk: undefined }),
  );
  return ok();
}

async function control(machine: Machine, cluster: Cluster, args: string[]): Promise<ExecResult> {
  const { state, world } = machine;
  const command = args.slice(0, 2).join(' ');
  if (args[0] === 'backup') return backup(machine, cluster, flag(args, '--save-path') ?? '.');
  if (command === 'kubeconfig admin')
    return ok(kubeconfig(`${state.id}:6443`, { 'client-key-data': `admin-key-${cluster.id}` }));
  if (command === 'token create') return createToken(machine, cluster, args);
  if (command === 'token invalidate') {
    world.watch(state, command, () => delete cluster.tokens[args.at(-1) ?? '']);
    return ok();
  }
  const { etcd } = cluster;
  if (args[0] !== 'etcd') return error(`unknown command "${command}" for "k0s"`);
  if (!etcd) return error('wrong storage type: kine');
  if (command === 'etcd member-list') {
    const members = etcd
      .filter((address) => world.isListed(address))
      .map((address) => [world.hosts.get(address)?.hostname ?? address, `https://${address}:2380`] as const);
    return ok(JSON.stringify({ members: Object.fromEntries(members) }));
  }
  const peer = flag(args, '--peer-address') ?? state.id;
  if (command !== 'etcd leave' || !etcd.includes(peer)) return error(`peer not found: ${peer}`);
  world.watch(state, `${command} ${peer}`, () => etcd.splice(etcd.indexOf(peer), 1));
  return ok();
}

function kubeconfig(server: string, user: object): string {
  const cluster = { server: `https://${server}`, 'certificate-authority-data': 'c2FuZGJveA==' };
  return stringify({ clusters: [{ name: 'local', cluster }], users: [{ name: 'user', user }] });
}

function createToken({ state, world }: Machine, cluster: Cluster, args: string[]): ExecResult {
  if (state.process?.args.includes('--single=true'))
    return error('refusing to create token: cannot join into a single node cluster');
  const id = randomBytes(3).toString('hex');
  const expiry = flag(args, '--expiry');
  world.watch(state, 'token create', () => {
    cluster.tokens[id] =
      expiry === undefined ? Number.MAX_SAFE_INTEGER : world.clock.after(secondsOf(expiry), world.now);
  });
  const server = `${state.id}:${flag(args, '--role') === 'controller' ? 9443 : 6443}`;
  return ok(
    gzipSync(kubeconfig(server, { token: `${id}.${randomBytes(8).toString('hex')}` })).toString('base64'),
  );
}

async function backup(machine: Machine, cluster: Cluster, folder: string): Promise<ExecResult> {
  if (!(await machine.fs.exists(folder))) return error(`the save-path directory (${folder}) does not exist`);
  await machine.fs.writeFile('/tmp/backup/data.json', JSON.stringify(dataSchema.parse(cluster)));
  machine.world.note(machine.state, 'backup');
  return machine.run(
    'cd /tmp/backup && cp /etc/k0s/k0s.yaml . && tar -czf "$TO/k0s_backup_1.tar.gz" * && rm -r /tmp/backup',
    { TO: folder },
  );
}

/** It leaves one etcd member, with the address that the archived config gives. */
async function restore(machine: Machine, args: string[]): Promise<ExecResult> {
  const { state, world, fs } = machine;
  if (state.process) return error('k0s seems to be running! k0s must be down during the restore operation.');
  if (await fs.exists(`${dataDir(args)}/pki`)) return error('the data directory is not empty');
  const unpacked = await machine.run('mkdir -p /tmp/restore && tar -xzf "$FROM" -C /tmp/restore', {
    FROM: args.at(-1) ?? '',
  });
  if (unpacked.exitCode !== 0) return unpacked;
  const data = dataSchema.parse(JSON.parse((await machine.read('/tmp/restore/data.json')) ?? ''));
  const setting = await configAt(machine, '/tmp/restore/k0s.yaml');
  const peer = setting('storage.etcd.peerAddress');
  await fs.rm('/tmp/restore', { recursive: true });
  if (setting('storage.type') !== 'kine' && peer === undefined) return error('etcd snapshot not found');
  if (await fs.exists(KINE_LOG)) world.harm.push('a database was restored under the log of another');
  const rival = world.hosts.all().find((other) => other.cluster === data.id && world.served(other));
  if (rival) world.harm.push(`a backup was restored while ${rival.id} served the cluster`);
  await machine.fs.writeFile(`${dataDir(args)}/pki/admin.conf`, kubeconfig(`${state.id}:6443`, {}));
  world.clusters.save({ ...data, etcd: typeof peer === 'string' ? [peer] : undefined });
  state.cluster = data.id;
  world.note(state, 'restore');
  return ok();
}
