/** What someone with a shell on the hosts might do to a cluster, and what they would find. */
import semver from 'semver';
import { allowIf } from '../../../sdk/simulator/checks.ts';
import type { ClusterTruth, OutsideAction } from '../../../sdk/simulator/contract.ts';
import { ARCHITECTURE_OF, binary, BINARY_PATH } from './releases.ts';
import { DISK_FAULT, register, unitPath } from './service.ts';
import type { Cluster, HostState, Process } from './state.ts';
import { isController, type World } from './world.ts';

const ADDED_FLAG = '--debug=true';

type Started = HostState & { process: Process };
type WriteFile = (host: HostState, path: string, content: string, mode: number) => void;

export function truthOf(world: World, cluster: Cluster): ClusterTruth {
  const hosts = world.hostsOf(cluster);
  const running = hosts.flatMap(({ process }) => (process && !process.crash ? process.version : []));
  const versions = running.length > 0 ? running : hosts.flatMap(({ lastVersion }) => lastVersion ?? []);
  const [version] = versions.sort(semver.compareBuild);
  const listed = [...(cluster.etcd ?? []), ...Object.values(cluster.nodes).map(({ host }) => host)];
  if (hosts.some(({ process, isDown }) => isDown || process?.crash)) return { version, condition: 'broken' };
  if (hosts.some((host) => host.jobs.length > 0 || (host.process && !world.isUp(host))))
    return { version, condition: 'busy' };
  const isWhole =
    running.length === hosts.length && listed.every((address) => hosts.some(({ id }) => id === address));
  return { version, condition: isWhole ? 'healthy' : 'broken' };
}

export function actOutside(world: World, cluster: Cluster, action: OutsideAction, write: WriteFile): string {
  if (action === 'repair') return repair(world, cluster);
  const hosts = world.hostsOf(cluster).filter((host): host is Started => host.process !== undefined);
  const controller = hosts.find(isController);
  const { version, condition } = truthOf(world, cluster);
  const isHealthy = controller && version !== undefined && condition === 'healthy';
  allowIf(isHealthy, `The cluster is ${condition}. Only a healthy one can be acted on.`);
  if (action === 'change') return addFlag(world, controller, write);
  if (action === 'upgrade') return upgrade(world, hosts, version, write);
  const host = hosts.find((other) => !isController(other)) ?? controller;
  host.hasBadDisk = true;
  host.process.crash = DISK_FAULT;
  world.hosts.save(host);
  return `Broke the disk of ${host.id}, so that k0s crashes there.`;
}

function addFlag(world: World, host: Started, write: WriteFile): string {
  const { args } = host.process;
  allowIf(!args.includes(ADDED_FLAG), `k0s on ${host.id} already runs with ${ADDED_FLAG}.`);
  args.push(ADDED_FLAG);
  write(host, unitPath(host, 'k0scontroller'), JSON.stringify([BINARY_PATH, ...args]), 0o644);
  world.hosts.save(host);
  return `Restarted k0s on ${host.id} with ${ADDED_FLAG}.`;
}

function upgrade(world: World, hosts: Started[], from: string, write: WriteFile): string {
  const isUniform = hosts.every(({ process }) => process.version === from);
  allowIf(isUniform, 'The hosts run different versions, as an upgrade is unfinished.');
  const version = `v${semver.inc(from, 'patch')}+k0s.0`;
  for (const host of hosts) {
    write(host, BINARY_PATH, binary(version, ARCHITECTURE_OF[host.machine] ?? ''), 0o755);
    host.process.version = version;
    host.lastVersion = version;
    world.hosts.save(host);
  }
  return `Upgraded k0s on every host to ${version}.`;
}

function repair(world: World, cluster: Cluster): string {
  const host = world.hostsOf(cluster).find(({ hasBadDisk }) => hasBadDisk);
  allowIf(host, 'No host of the cluster was broken from outside.');
  host.hasBadDisk = undefined;
  if (host.process?.crash === DISK_FAULT) {
    host.process = { ...host.process, crash: undefined, upAt: world.now };
    register(host, cluster, host.process);
  }
  world.hosts.save(host);
  world.clusters.save(cluster);
  return `Repaired the disk of ${host.id}.`;
}
