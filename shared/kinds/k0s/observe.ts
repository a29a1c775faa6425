import { isIP } from 'node:net';
import { quote } from 'shlex';
import { sameJson, NameTakenError, SlipwayError, type Context, type Observation } from '../../sdk/core.ts';
import { withKubeletsWord } from './health.ts';
import { viewCluster, type View } from './host/cluster.ts';
import { filesAt, receiptOf } from './host/files.ts';
import { flagsOfEntry, markEditsOf, ownMarks, setupOf, sharedConfig } from './host/setup.ts';
import { isUrl, uploadsOf } from './spec/uploads.ts';
import { flagProblem } from './install-flags.ts';
import { assertReached } from './messages.ts';
import { isEmpty, marksOf, type Marks } from './node-marks.ts';
import { outputsOf } from './outputs.ts';
import { assertFit } from './planning/checks.ts';
import { destinationOf } from './spec/files.ts';
import { isController, labelOf, targetOf, type Host } from './spec/host.ts';
import type { Spec } from './spec/spec.ts';
import { withFleet, type Fleet } from './ssh/fleet.ts';
import { allHosts, isOccupied, leaderOf, memberOf, survey, type Machine, type Survey } from './survey.ts';
import type { K0s } from './types.ts';
import { compareVersions, tagOf } from './versions.ts';

/** `checkCreation` follows an observation that found nothing, and need not probe the hosts again. */
const lastSurvey = new WeakMap<Context<K0s>, Survey>();

export function observe(context: Context<K0s>): Promise<Observation<K0s> | undefined> {
  return withFleet(context, async (fleet) => {
    const found = await survey(fleet, allHosts(context));
    lastSurvey.set(context, found);
    const view = await recognise(fleet, found);
    const { machines } = view;
    const ours = machines.filter(({ isOurs }) => isOurs);
    if (!ours.some((machine) => isOccupied(machine) || machine.facts.owner !== undefined)) {
      // Nothing is forgotten: the hosts may only appear empty.
      assertReached(found.unreachable);
      for (const { label, facts } of machines)
        if (facts.clusterId) throw hostTaken(label, context.name, facts.clusterId, lowestRunning(machines));
      return undefined;
    }

    const id = context.state.id ?? leaderOf(machines)?.facts.clusterId;
    await saveMembers(context, id, { ...view, machines: ours });
    return {
      id: id ?? context.marker,
      spec: observedSpec(context, view),
      version: lowestRunning(ours),
      outputs: outputsOf(context, { ...view, machines: ours }),
      facts: { ...view, backups: await context.files.backups() },
    };
  });
}

function lowestRunning(machines: readonly Machine[]): string | undefined {
  return machines.flatMap(({ facts }) => facts.running?.version ?? []).sort(compareVersions)[0];
}

/** Hosts that Slipway did not install are ours if the cluster with our id has them as members. */
async function recognise(fleet: Fleet, found: Survey): Promise<View> {
  const { state } = fleet.context;
  const servesOurCluster = ({ facts }: Machine): boolean =>
    state.id !== undefined && facts.clusterId === state.id;
  const withControllers = markOurs(found.machines, servesOurCluster);
  const leader = leaderOf(withControllers);
  const cluster = leader && (await viewCluster(fleet, leader));
  const isMember = ({ host, facts, label, node, address }: Machine): boolean => {
    if (!facts.hasJoined || facts.clusterId !== undefined) return false;
    // A cluster goes on listing a member that has since been given to another.
    if (state.members[label] && (facts.owner !== undefined || !cluster?.nodes.get(node)?.isReady))
      return false;
    if (isController(host)) return cluster?.etcd?.includes(address) ?? false;
    const own = [address, ...facts.addresses.map((entry) => entry.address)];
    const { addresses = [], machineId } = cluster?.nodes.get(node) ?? {};
    // A Node has no address if its kubelet finds none, or waits for a cloud provider. Cloned hosts share a machine ID.
    if (!addresses.some((listed) => isIP(listed))) return machineId === facts.machineId;
    return addresses.some((listed) => own.includes(listed));
  };
  const machines = markOurs(withControllers, isMember).map((machine) => withKubeletsWord(machine, cluster));
  return { ...found, machines, cluster };
}

function markOurs(machines: readonly Machine[], isOurs: (machine: Machine) => boolean): Machine[] {
  return machines.map((machine) => ({ ...machine, isOurs: machine.isOurs || isOurs(machine) }));
}

async function saveMembers(context: Context<K0s>, id: string | undefined, ours: View): Promise<void> {
  const { state, marker } = context;
  const members = { ...state.members };
  for (const machine of ours.machines) {
    const { label, facts } = machine;
    const adoptedFrom = facts.owner === marker ? undefined : (facts.owner ?? '');
    // What a host joined as stands, whatever a manifest now says of it.
    const settled = facts.hasJoined ? members[label] : undefined;
    const seen = memberOf(machine);
    const address = isController(machine.host) ? settled?.address : undefined;
    const known = ours.cluster?.nodes.get(seen.node)?.isReady ? undefined : members[label]?.apiAddress;
    members[label] = {
      ...seen,
      node: facts.nodeName ?? settled?.node ?? seen.node,
      address: address ?? seen.address,
      adoptedFrom,
      apiAddress: adoptedFrom === '' ? (known ?? facts.apiAddress) : undefined,
      adoptedDownloads: members[label] ? members[label].adoptedDownloads : downloadsOn(machine),
      marks: marksSetOn(context, machine, ours),
    };
  }
  const { nodes, awaitsNetwork = true } = ours.cluster ?? {};
  const hasNetwork = !awaitsNetwork && [...(nodes?.values() ?? [])].some(({ isReady }) => isReady);
  const update = {
    id,
    members,
    hasHadNetwork: state.hasHadNetwork ?? (hasNetwork || undefined),
    wasReset: undefined,
  };
  if (!sameJson({ ...state, ...update }, state)) await context.saveState(update);
}

/** No other tool leaves a receipt, so what an imported host has at a download's path is taken to be that download. */
function downloadsOn(machine: Machine): string[] | undefined {
  const { facts } = machine;
  const found = filesAt(machine, facts.installed ?? '').filter(
    (file, index) => isUrl(file.src) && facts.files[index]?.mode !== undefined,
  );
  return facts.hasJoined && found.length > 0 ? found.map(receiptOf) : undefined;
}

/** Once a Node is in step with the manifest, the manifest's marks are Slipway's, whoever put them there. */
function marksSetOn(context: Context<K0s>, machine: Machine, { cluster }: View): Marks | undefined {
  const edits = markEditsOf(context, machine, cluster);
  return edits && isEmpty(edits) ? marksOf(flagsOfEntry(machine.host)) : ownMarks(context, machine);
}

/** The manifest, with what the hosts really have wherever they differ from it. */
function observedSpec(context: Context<K0s>, view: View): Spec {
  const { spec } = context;
  const { machines } = view;
  const joined = machines.filter(({ facts, isOurs }) => isOurs && facts.hasJoined);
  const versions = joined
    .flatMap(({ facts }) => facts.running?.version ?? facts.installed ?? [])
    .sort(compareVersions);
  const observed = { ...spec, version: versions[0] ?? tagOf(spec.version) };
  const found = spec.hosts.flatMap((host): Host[] => {
    const machine = joined.find((candidate) => candidate.label === labelOf(host.ssh));
    if (!machine) return [];
    const { facts } = machine;
    const { differences, files } = setupOf(context, machine, view);
    if (differences.includes('config') && facts.config)
      observed.config = sharedConfig(context, facts.config, machines);
    const lacking = files.map((file) => destinationOf(file));
    const actual = { ...host, files: host.files?.filter((file) => !lacking.includes(destinationOf(file))) };
    if (differences.includes('environment')) actual.environment = facts.variables;
    if (differences.includes('install_flags') && facts.running) {
      const words = [...facts.running.flags].map(([name, value]) => `${name}=${quote(value)}`);
      actual.install_flags = words.filter((flag) => flagProblem(flag) === undefined);
    }
    return [actual];
  });
  return { ...observed, hosts: found.some(isController) ? found : spec.hosts };
}

export async function checkCreation(context: Context<K0s>): Promise<void> {
  const targets = context.spec.hosts.map(targetOf);
  const found = lastSurvey.get(context) ?? (await withFleet(context, (fleet) => survey(fleet, targets)));
  assertFit(context, found.machines);
  for (const hash of new Set(uploadsOf(context.spec))) await assertUploaded(context, hash);
}

export async function assertUploaded({ files }: Context<K0s>, hash: string): Promise<void> {
  if ((await files.uploadSize(hash)) !== undefined) return;
  throw new SlipwayError(
    'invalid',
    `No file with the hash ${hash} was uploaded. Apply the manifest with the CLI, which uploads it.`,
  );
}

function hostTaken(label: string, name: string, id: string, version: string | undefined): NameTakenError {
  const message =
    `Host ${label} already belongs to another k0s cluster. Use another host or, if Slipway does not manage that ` +
    `cluster yet, adopt it with \`slipway import -f FILE --id ${id}\`.`;
  return new NameTakenError(`Host ${label}`, name, id, message, version);
}
