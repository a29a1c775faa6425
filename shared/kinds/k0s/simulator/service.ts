/** What happens when the k0s service starts and stops. */
import { randomUUID } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import semver from 'semver';
import { parse } from 'yaml';
import { valueAt } from '../../../sdk/core.ts';
import { kubeletCertificate } from './certificate.ts';
import { noteUpgrade } from './kubernetes.ts';
import type { Machine } from './machine.ts';
import { flag, minorOf, type Cluster, type HostState, type Process } from './state.ts';
import { isController, kubeletFlag, nodeName, type Node } from './world.ts';

/** Where a config that asks for kine has SQLite's write-ahead log, whatever the data directory. */
export const KINE_LOG = '/var/lib/k0s/db/state.db-wal';

export const DISK_FAULT = 'input/output error (a simulated fault)';

export const PID = 700;

const RESERVED_LABEL = /(^|,)node-role\.kubernetes\.io\//;
const BOOT_SECONDS = 0.5;

type Settings = (setting: string) => unknown;

export function unitPath({ init }: HostState, service: string): string {
  return init === 'openrc' ? `/etc/init.d/${service}` : `/etc/systemd/system/${service}.service`;
}

export function dataDir(args: readonly string[]): string {
  return flag(args, '--data-dir') ?? '/var/lib/k0s';
}

export async function configAt(machine: Machine, path: string = '/etc/k0s/k0s.yaml'): Promise<Settings> {
  const config: unknown = parse((await machine.read(path)) ?? '');
  return (setting) => valueAt(config, ['spec', ...setting.split('.')]);
}

/** Like systemd's, it succeeds even if k0s then dies. */
export async function start(machine: Machine, unit: string): Promise<void> {
  const { state, world } = machine;
  if (state.process) return;
  const [path = '', ...args] = JSON.parse(unit) as string[];
  const version = /simulated-k0s (\S+)/.exec((await machine.read(path)) ?? '')?.[1] ?? 'v0.0.0';
  const direction = state.lastVersion === undefined ? 0 : semver.compareBuild(version, state.lastVersion);
  if (direction !== 0) {
    const fault = world.faults.take(direction > 0 ? 'fail-upgrade' : 'fail-rollback');
    state.brokenVersion = fault && version;
  }
  if (direction > 0) noteUpgrade(world, state, version);
  state.lastVersion = version;
  const process: Process = { version, args, upAt: world.clock.after(BOOT_SECONDS, world.now) };
  const refusal = (await enter(machine, process)) ?? (await startKubelet(machine, process));
  process.crash = state.brokenVersion === version ? `k0s ${version} crashed (a simulated fault)` : refusal;
  if (state.hasBadDisk) process.crash ??= DISK_FAULT;
  world.watch(state, `start ${version}`, () => {
    state.process = process;
    const cluster = world.clusterOf(state);
    if (cluster && refusal === undefined) register(state, cluster, process);
  });
}

export async function stop({ state, world, fs }: Machine): Promise<void> {
  if (!state.process) return;
  await fs.rm(`/proc/${PID}`, { recursive: true, force: true });
  const node = world.clusterOf(state)?.nodes[nodeName(state)];
  if (node && world.isUp(state)) node.heartbeat = world.now - 1000;
  world.watch(state, 'stop', () => (state.process = undefined));
}

/** Begins, joins or returns to a cluster. Returns why it cannot, if it cannot. */
async function enter(machine: Machine, { args, version }: Process): Promise<string | undefined> {
  const { state, world } = machine;
  const setting = await configAt(machine, flag(args, '--config'));
  const isControl = args[0] === 'controller';
  if (isControl && String(setting('storage.kine.dataSource')).includes('wrong-password'))
    return 'kine: password authentication failed';
  const usesEtcd = (setting('storage.type') ?? (args.includes('--single=true') ? 'kine' : 'etcd')) === 'etcd';
  const peer = setting('storage.etcd.peerAddress') ?? state.id;
  if (isControl && usesEtcd && peer !== state.id) return 'etcd: cannot assign the requested peer address';
  if (isControl && setting('storage.type') === 'kine' && !setting('storage.kine'))
    await machine.fs.writeFile(KINE_LOG, 'writes');

  const tokenFile = flag(args, '--token-file');
  const spent = (await machine.read(tokenFile ?? '/none'))?.startsWith('#');
  if (!isControl && version === 'v1.35.1+k0s.0' && spent)
    return 'failed to decode join token: illegal base64 data';
  const credentials = `${dataDir(args)}/${isControl ? 'pki/admin.conf' : 'kubelet.conf'}`;
  const known = (await machine.fs.exists(credentials)) ? world.clusterOf(state) : undefined;
  if (isControl && known && known.minor > minorOf(version))
    return 'the datastore was written by a later version';
  if (known) return undefined;

  let server = state.id;
  if (tokenFile === undefined) {
    if (!isControl) return 'a worker needs a join token';
    state.cluster = randomUUID();
    const empty = { minor: 0, nodes: {}, controlNodes: [], tokens: {}, annotations: {}, objects: {} };
    const lacksNetwork = setting('network.provider') === 'custom' || undefined;
    world.clusters.save({
      id: state.cluster,
      ...empty,
      lacksNetwork,
      etcd: usesEtcd ? [state.id] : undefined,
    });
    world.note(state, 'initialise');
  } else {
    const token = gunzipSync(Buffer.from((await machine.read(tokenFile)) ?? '', 'base64')).toString();
    server = /server: https:\/\/(.*):\d+/.exec(token)?.[1] ?? '';
    const refusal = join(machine, server, token, isControl);
    if (refusal !== undefined) return refusal;
  }
  const lag = world.faults.take('lagging-list');
  if (lag) world.unlistedUntil.set(state.id, world.clock.after(lag.seconds, world.now));
  await machine.fs.writeFile(credentials, `clusters:\n- cluster:\n    server: https://${server}:6443\n`);
  return undefined;
}

/** A kubelet gets a certificate once, and can be no other node than the one that it names. Returns why it cannot run. */
async function startKubelet(machine: Machine, process: Process): Promise<string | undefined> {
  const state = { ...machine.state, process };
  if (!runsKubelet(state)) return undefined;
  if (RESERVED_LABEL.test(flag(process.args, '--labels') ?? '')) return 'kubelet: unknown reserved labels';
  const folder = `${flag(process.args, '--kubelet-root-dir') ?? `${dataDir(process.args)}/kubelet`}/pki`;
  const issuedTo = await machine.read(`${folder}/issued-to`);
  if (issuedTo !== undefined)
    return issuedTo === nodeName(state)
      ? undefined
      : `node "${issuedTo}" is not allowed to modify node "${nodeName(state)}"`;
  await machine.fs.writeFile(`${folder}/issued-to`, nodeName(state));
  await machine.fs.writeFile(`${folder}/kubelet-client-current.pem`, kubeletCertificate(nodeName(state)));
  return undefined;
}

/** A token is a kubeconfig. Returns why it is refused, if it is. */
function join(machine: Machine, server: string, token: string, isControl: boolean): string | undefined {
  const { state, world } = machine;
  const cluster = world.served(world.hosts.get(server));
  if (!cluster) return `${server} does not respond`;
  const expiry = cluster.tokens[/token: (\w+)\./.exec(token)?.[1] ?? ''] ?? 0;
  if (expiry < world.now || isControl !== token.includes(`${server}:9443`))
    return 'the join token is not valid';
  if (isControl && cluster.etcd?.includes(state.id)) return 'etcd: peer URL already exists';
  if (isControl && cluster.etcd?.some((address) => !world.served(world.hosts.get(address))))
    return 'etcd: unhealthy cluster';
  state.cluster = cluster.id;
  if (isControl) cluster.etcd?.push(state.id);
  return undefined;
}

export function register(state: HostState, cluster: Cluster, { version, upAt, crash }: Process): void {
  const name = nodeName(state);
  if (isController(state)) {
    // Even a controller that then crashes has migrated the data.
    cluster.minor = Math.max(cluster.minor, minorOf(version));
    if (!cluster.controlNodes.includes(name)) cluster.controlNodes.push(name);
  }
  if (!runsKubelet(state) || crash !== undefined) return;
  cluster.nodes[name] = {
    unschedulable: false,
    annotations: {},
    ...(cluster.nodes[name] ?? firstMarks(state)),
    host: state.id,
    address: kubeletFlag(state, '--node-ip') ?? state.kubeletAddress,
    heartbeat: upAt,
  };
}

/** A kubelet sets these when it makes its Node, and never again. */
function firstMarks({ process }: HostState): Pick<Node, 'labels' | 'taints'> {
  const args = process?.args ?? [];
  const labels = (flag(args, '--labels')?.split(',') ?? []).map(
    (label) => label.split('=') as [string, string],
  );
  const isTainted = args.includes('--enable-worker=true') && !args.includes('--no-taints=true');
  const role = isTainted ? ['node-role.kubernetes.io/control-plane:NoSchedule'] : [];
  return {
    labels: Object.fromEntries(labels),
    taints: [...(flag(args, '--taints')?.split(',') ?? []), ...role],
  };
}

export function runsKubelet(state: HostState): boolean {
  const args = state.process?.args ?? [];
  return !isController(state) || args.includes('--enable-worker=true') || args.includes('--single=true');
}
