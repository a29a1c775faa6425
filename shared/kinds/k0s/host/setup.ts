/** What a host should be set up with, and where it is not. */
import { digestOf, sameJson, type Wanted } from '../../../sdk/core.ts';
import { isOnlyAddress } from '../addresses.ts';
import {
  configOf,
  controllerConfig,
  nodeConfig,
  setting,
  sharedPart,
  virtualAddresses,
  type Config,
} from '../config.ts';
import { givenFlags, KUBELET_ARGS, kubeletArgsOf, meaningOf, type InstallFlags } from '../install-flags.ts';
import { markEdits, marksOf, withoutReservedLabels, type MarkEdits, type Marks } from '../node-marks.ts';
import { destinationOf, type HostFile } from '../spec/files.ts';
import { dataDirOf, isController, labelOf, runsPods, type Host } from '../spec/host.ts';
import type { Spec } from '../spec/spec.ts';
import { leaderOf, type Machine } from '../survey.ts';
import type { K0s } from '../types.ts';
import { tagOf } from '../versions.ts';
import type { ClusterView } from './cluster.ts';
import { filesAt, hasFile } from './files.ts';
import { configFileOf } from './layout.ts';
import { pathsToUndo } from './undo.ts';

export interface Setup {
  readonly flags: InstallFlags;
  readonly environment: Record<string, string>;
  /** Undefined on workers, and where the controller's file stays as it is. */
  readonly config: Config | undefined;
  /** Those that the host lacks, or has in another form. */
  readonly files: HostFile[];
  /** In a rollback, the paths that the host itself can put back. */
  readonly undone: string[];
  /** The controller that a stranded worker is to use from now on. */
  readonly apiAddress: string | undefined;
  /** Slipway itself installed the service, with these flags, and it runs with them. */
  readonly hasService: boolean;
  /** What differs on the host now, by the name of the field. Each takes a restart. */
  readonly differences: string[];
}

type Known = Pick<Wanted<K0s>, 'spec' | 'state'>;
type Seen = Readonly<{ machines: readonly Machine[]; cluster?: ClusterView }>;

/** With dynamic configuration, a restart is needed only for these. */
const READ_FROM_FILE = ['api', 'storage', 'network.controlPlaneLoadBalancing', 'installConfig'];

export function setupOf(known: Known, machine: Machine, { machines, cluster }: Seen): Setup {
  const { spec, state } = known;
  const { host, facts, label } = machine;
  const version = tagOf(spec.version);
  const undone = pathsToUndo(facts.undo, version);
  const flags = flagsOf(spec, machine);
  const needsArchFlag = isController(host) && facts.arch === 'arm';
  const environment = { ...(needsArchFlag ? { ETCD_UNSUPPORTED_ARCH: 'arm' } : {}), ...host.environment };
  // Earlier releases kept receipts among the uploads.
  const presumed = [...facts.uploads, ...(state.members[label]?.adoptedDownloads ?? [])];
  const files = filesAt(machine, version).filter(
    (file, index) => !hasFile(file, facts.files[index], presumed) && !undone.includes(destinationOf(file)),
  );
  const hasOwnConfig = isController(host) && !undone.includes(configFileOf(host));
  const { config, differs } = hasOwnConfig ? configFor(known, machine, machines) : {};

  const staying = machines.filter((other) => spec.hosts.includes(other.host));
  const apiAddress = machine.isStranded ? leaderOf(staying)?.address : undefined;
  const differences = [
    differs === true && 'config',
    !hasFlags(machine, flags, cluster) && 'install_flags',
    !sameJson(environment, facts.variables) && 'environment',
    files.length + undone.length > 0 && 'files',
    apiAddress !== undefined && 'api_server',
  ].filter((field) => field !== false);
  const hasService =
    facts.running !== undefined &&
    facts.recordedFlags === flagsDigest(flags) &&
    !differences.some((field) => field === 'install_flags' || field === 'environment');
  return { flags, environment, config, files, undone, apiAddress, hasService, differences };
}

/** Controllers' addresses are left out of the comparison, so that adding or removing one restarts no other. */
export function sharedConfig({ spec, state }: Known, config: Config, machines: readonly Machine[]): Config {
  const members = Object.values(state.members).filter(({ host }) => isController(host));
  return sharedPart(config, [
    '127.0.0.1',
    ...controllerAddresses({ spec, state }, machines),
    ...members.flatMap(({ host, address }) => [host.ssh.address, address]),
    ...(state.formerAddresses ?? []),
  ]);
}

function controllerAddresses({ spec, state }: Known, machines: readonly Machine[]): string[] {
  return spec.hosts.filter(isController).flatMap(({ ssh }) => {
    const member = machines.find(({ label }) => label === labelOf(ssh)) ?? state.members[labelOf(ssh)];
    return member?.address ? [ssh.address, member.address] : [ssh.address];
  });
}

function configFor(
  known: Known,
  machine: Machine,
  machines: readonly Machine[],
): { config?: Config; differs?: boolean } {
  const { spec } = known;
  const { host, facts, address } = machine;
  // With no config in the manifest, controllers keep theirs.
  const kept = machines.find((other) => other.isOurs && other.facts.config)?.facts.config;
  const base = configOf(spec.config) ?? (kept ? sharedConfig(known, kept, machines) : {});
  const namesAddress =
    virtualAddresses(base).length > 0 ||
    (facts.hasJoined && facts.config
      ? setting(facts.config, 'api.address') !== undefined
      : !isOnlyAddress(address, facts));
  const sans = controllerAddresses(known, machines);
  const whole = controllerConfig(base, host.role === 'single', { address, sans, namesAddress });

  const comparable = (config: Config): unknown => {
    if (!spec.dynamic_config) return sharedConfig(known, config, machines);
    const shared = sharedConfig(known, nodeConfig(config), machines);
    return READ_FROM_FILE.map((path) => setting(shared, path));
  };
  const differs = !sameJson(comparable(whole), comparable(facts.config ?? {}));
  if (spec.dynamic_config) {
    const isSeeded = machines.some(
      (other) =>
        other.facts.isApiReady && other.facts.running?.flags.get('--enable-dynamic-config') === 'true',
    );
    // Without a config in the manifest, the file is the only copy of the seed.
    return { config: isSeeded && spec.config !== undefined ? nodeConfig(whole) : whole, differs };
  }
  return { config: differs || !facts.hasJoined || !facts.config ? whole : undefined, differs };
}

/** The flags that follow from the entry alone. */
export function flagsOfEntry(host: Host): Map<string, string> {
  const flags = givenFlags(host);
  flags.set('--data-dir', dataDirOf(host));
  if (isController(host)) flags.set('--config', configFileOf(host));
  if (host.role === 'single') flags.set('--single', 'true');
  if (host.role === 'controller+worker') flags.set('--enable-worker', 'true');
  if (host.no_taints) flags.set('--no-taints', 'true');
  if (runsPods(host) && host.kubelet_root_dir !== undefined)
    flags.set('--kubelet-root-dir', host.kubelet_root_dir);
  return flags;
}

function flagsOf(spec: Spec, { host, facts, node, address }: Machine): InstallFlags {
  const flags = withoutReservedLabels(flagsOfEntry(host));
  if (isController(host) && spec.dynamic_config) flags.set('--enable-dynamic-config', 'true');
  if (!runsPods(host)) return flags;

  const own = kubeletArgsOf(flags);
  // Left to itself, a kubelet takes the address of its name or of its default route.
  const isChosen =
    (host.private_address ?? host.private_interface) !== undefined ||
    address !== host.ssh.address ||
    kubeletArgsOf(facts.running?.flags).get('--node-ip') === address;
  const needsAddress = isChosen && flags.get('--enable-cloud-provider') !== 'true';
  const needsName = host.hostname !== undefined || node !== facts.hostname.toLowerCase();
  const words = [
    flags.get(KUBELET_ARGS),
    needsAddress && !own.has('--node-ip') && `--node-ip=${address}`,
    needsName && !own.has('--hostname-override') && `--hostname-override=${node}`,
  ].filter(Boolean);
  return words.length > 0 ? flags.set(KUBELET_ARGS, words.join(' ')) : flags;
}

export function flagsDigest(flags: InstallFlags): string {
  return digestOf(meaningOf(flags));
}

/** A kubelet that has chosen the wanted name or address by itself needs no restart to be told it. */
function hasFlags(
  { facts, node, address }: Machine,
  wanted: InstallFlags,
  cluster: Seen['cluster'],
): boolean {
  if (!facts.running) return true;
  const implied = new Map([['--hostname-override', facts.hostname]]);
  if (cluster?.nodes.get(node)?.addresses.includes(address) ?? true) implied.set('--node-ip', address);
  const [actual, meant] = [meaningOf(facts.running.flags, implied), meaningOf(wanted, implied)];
  // k0s may respell a value in a way that is not known here. Then the record of what was asked for is trusted.
  const hasSameNames = sameJson(Object.keys(actual).sort(), Object.keys(meant).sort());
  return sameJson(actual, meant) || (hasSameNames && facts.recordedFlags === flagsDigest(wanted));
}

/** Until Slipway has changed any, they are those that the kubelet registered with. */
export function ownMarks({ state }: Known, { label, facts }: Machine): Marks | undefined {
  return state.members[label]?.marks ?? (facts.running && marksOf(facts.running.flags));
}

/** Undefined if the host has no Node, or that cannot be seen. */
export function markEditsOf(known: Known, machine: Machine, cluster: Seen['cluster']): MarkEdits | undefined {
  const node = runsPods(machine.host) ? cluster?.nodes.get(machine.node) : undefined;
  const wanted = marksOf(flagsOfEntry(machine.host));
  return node && markEdits(node.marks, ownMarks(known, machine) ?? wanted, wanted);
}
