/** What is refused before anything changes. Every reason is given at once. */
import { flagValues, SlipwayError, type Wanted } from '../../../sdk/core.ts';
import { hasBinary, uploadedBinary } from '../host/binary.ts';
import { configFileOf } from '../host/layout.ts';
import { isUpload } from '../spec/uploads.ts';
import { DEFAULT_CONFIG_FILE, DEFAULT_DATA_DIR } from '../install-flags.ts';
import { ownBinaryProblem, shortList } from '../messages.ts';
import { dataDirOf, isController, labelOf, labelsOf, runsPods, targetOf } from '../spec/host.ts';
import { allHosts, isNamed, isOccupied, requestedName, type Machine } from '../survey.ts';
import type { K0s } from '../types.ts';
import { compareVersions, minorsBetween, tagOf } from '../versions.ts';

const CLOCK_TOLERANCE_SECONDS = 30;

function refuse(problems: (string | false)[]): void {
  const found = problems.filter((problem) => problem !== false);
  if (found.length > 0) throw new SlipwayError('refused', shortList(found, ' '));
}

export function assertAttached({ spec }: Wanted<K0s>): void {
  const candidates = spec.hosts.flatMap((host, index) => [
    host.k0s_binary_path !== undefined && !host.k0s_sha256 && `spec.hosts[${index}].k0s_binary_path`,
    ...(host.files ?? []).map(
      (file, at) => isUpload(file) && !file.sha256 && `spec.hosts[${index}].files[${at}].src`,
    ),
  ]);
  const paths = candidates.filter((path) => path !== false);
  if (paths.length === 0) return;
  throw new SlipwayError(
    'invalid',
    `${shortList(paths)} names a local file that was never uploaded. Apply the manifest with the CLI, or give the hash of an upload.`,
  );
}

export function assertSkipsKnown(wanted: Wanted<K0s>): void {
  // Once a skipped host has been removed, the engine plans again with the spec as its own predecessor.
  if (wanted.previous === wanted.spec) return;
  const labels = labelsOf([...allHosts(wanted), ...(wanted.previous?.hosts ?? []).map(targetOf)]);
  refuse(
    flagValues(wanted.flags, 'skipHosts').map(
      (name) =>
        !labels.some((label) => isNamed(wanted, label, name)) &&
        `--skip-host ${name} names no host of this cluster, which has ${shortList(labels)}.`,
    ),
  );
}

export function assertFit(wanted: Wanted<K0s>, machines: readonly Machine[]): void {
  const version = tagOf(wanted.spec.version);
  const listed = new Set(wanted.spec.hosts.map(({ ssh }) => labelOf(ssh)));
  const staying = machines.filter(({ label }) => listed.has(label));
  const median =
    staying.map(({ facts }) => facts.clockOffset).sort((a, b) => a - b)[Math.floor(staying.length / 2)] ?? 0;
  refuse([
    ...staying.flatMap((machine) =>
      [...problemsOf(machine, version, median), ...fixedFields(wanted, machine)].map(
        (problem) => problem && `${machine.label} ${problem}`,
      ),
    ),
    ...shared(machines, 'node name', ({ node }) => node),
    ...shared(machines, 'private address', ({ address }) => address),
    ...(minorsBetween('1.30', version) < 0
      ? shared(machines, 'machine ID', ({ facts }) => facts.machineId)
      : []),
  ]);
}

function problemsOf(machine: Machine, version: string, medianOffset: number): (string | false)[] {
  const { host, facts, address, isOurs } = machine;
  const skew = Math.round(Math.abs(facts.clockOffset - medianOffset));
  const mustDownload =
    !host.use_existing_k0s && uploadedBinary(host, version) === undefined && !hasBinary(machine, version);
  return [
    (facts.system !== 'Linux' || facts.arch === undefined) && 'is not Linux on amd64, arm64 or 32-bit ARM.',
    facts.init === undefined && 'has neither systemd nor OpenRC.',
    mustDownload && !facts.canDownload && 'has neither curl nor wget. Install one, or give it upload_binary.',
    ownBinaryProblem(machine, version),
    address === '' &&
      'has no private address that Slipway can find. Check private_interface, or give private_address.',
    !facts.hasJoined &&
      skew > CLOCK_TOLERANCE_SECONDS &&
      `has a clock that is ${skew} s off the others'. Synchronise it.`,
    !isOurs &&
      isOccupied(machine) &&
      'already has a k0s, and this cluster does not list it. Leave it out or, if nothing on it is needed, run `k0s reset` there.',
    isOurs &&
      facts.running !== undefined &&
      facts.service === undefined &&
      'runs k0s outside a service. Stop that process.',
    host.kubelet_root_dir !== undefined &&
      compareVersions(version, 'v1.32.1+k0s.0') < 0 &&
      'has a kubelet_root_dir, which needs k0s 1.32.1.',
  ];
}

function fixedFields({ state }: Wanted<K0s>, machine: Machine): (string | false)[] {
  const { host, facts, label, node, address, isOurs } = machine;
  const member = state.members[label];
  if (!isOurs || !member || facts.service === undefined) return [];
  const flags = facts.running?.flags;
  const changed = {
    role: facts.running
      ? facts.running.role !== host.role
      : (facts.service === 'controller') !== isController(host),
    data_dir: flags !== undefined && (flags.get('--data-dir') ?? DEFAULT_DATA_DIR) !== dataDirOf(host),
    config_path:
      flags !== undefined &&
      isController(host) &&
      (flags.get('--config') ?? DEFAULT_CONFIG_FILE) !== configFileOf(host),
    kubelet_root_dir:
      flags !== undefined && runsPods(host) && flags.get('--kubelet-root-dir') !== host.kubelet_root_dir,
    k0s_install_path: facts.installed === undefined && facts.hasJoined,
    hostname: !runsPods(host) && member.node !== node,
    private_address: isController(host) && member.address !== address,
  };
  const again = 'Remove the host in one apply, and add it again in the next.';
  const isRenamed = runsPods(host) && facts.hasJoined && (requestedName(host) ?? node) !== node;
  return [
    ...Object.entries(changed).map(([field, differs]) => differs && `cannot change its ${field}. ${again}`),
    isRenamed &&
      `cannot change its hostname: its node is ${node}. Leave hostname out or, to rename it, remove the host in one apply and add it in the next.`,
  ];
}

function shared(machines: readonly Machine[], what: string, valueOf: (machine: Machine) => string): string[] {
  return machines.flatMap((machine, at) => {
    const value = valueOf(machine);
    const other = machines.slice(0, at).find((earlier) => value !== '' && valueOf(earlier) === value);
    if (!other) return [];
    return `${other.label} and ${machine.label} have the same ${what}, ${value}. Each host needs its own.`;
  });
}

/** Every host counts, not only the first controller. */
export function assertUpgradable({ spec }: Wanted<K0s>, joined: readonly Machine[]): void {
  const version = tagOf(spec.version);
  const newer = joined.find(({ facts }) => facts.installed && compareVersions(facts.installed, version) > 0);
  const behind = joined.find(
    ({ facts, host }) =>
      facts.installed && minorsBetween(facts.installed, version) > (isController(host) ? 1 : 3),
  );
  refuse([
    newer !== undefined &&
      `${newer.label} has k0s ${newer.facts.installed}, and k0s cannot be downgraded to ${version}. Set spec.version to ${newer.facts.installed} or later.`,
    behind !== undefined &&
      `${behind.label} has k0s ${behind.facts.installed}, and ${version} would skip a minor version. Upgrade one minor version at a time.`,
  ]);
}
