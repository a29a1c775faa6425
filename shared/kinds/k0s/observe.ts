import { quote } from 'shlex';
import { NameTakenError, sameJson, SlipwayError, type Context, type Observation } from '../../sdk/core.ts';
import { sharedPart } from './config.ts';
import { flagProblem, wordsOf } from './install-flags.ts';
import { viewCluster, type ClusterView } from './host/cluster.ts';
import { controllerAddresses, environmentIn, isUpload, setupOf } from './host/setup.ts';
import { apiUrl } from './queries.ts';
import { assertFit } from './planning/checks.ts';
import { isController, labelOf, type Host } from './spec/host.ts';
import type { Spec } from './spec/spec.ts';
import { withFleet, type Fleet } from './ssh/fleet.ts';
import * as hosts from './survey.ts';
import type { Machine, Survey } from './survey.ts';
import type { K0s } from './types.ts';
import { compareVersions, tagOf } from './versions.ts';

/** `checkCreation` follows an observation that found nothing, and need not probe the hosts again. */
const lastSurvey = new WeakMap<Context<K0s>, Survey>();

export function observe(context: Context<K0s>): Promise<Observation<K0s> | undefined> {
  return withFleet(context, async (fleet) => {
    const survey = await hosts.survey(context, fleet, hosts.allHosts(context));
    lastSurvey.set(context, survey);
    const { machines, cluster } = await recognise(context, fleet, survey.machines);
    const ours = machines.filter(({ isOurs }) => isOurs);
    if (!ours.some((machine) => hosts.isOccupied(machine) || machine.facts.owner !== undefined))
      return absent(context, survey);

    const id = context.state.id ?? hosts.leaderOf(machines)?.facts.clusterId;
    const settled = context.state.members;
    await saveMembers(context, id, ours, cluster);
    const [version] = ours.flatMap(({ facts }) => facts.running?.version ?? []).sort(compareVersions);
    return {
      id: id ?? context.marker,
      spec: observedSpec(context.spec, machines),
      version,
      outputs: {
        id,
        api_url: apiUrl(machines),
        hosts: ours.map(({ label, node, address, host, facts }) => ({
          host: label,
          node: context.state.members[label]?.node ?? node,
          role: facts.running?.role ?? host.role,
          private_address: settled[label]?.address ?? address,
          version: facts.running?.version,
        })),
      },
      facts: { machines, unreachable: survey.unreachable, cluster, backups: await context.files.backups() },
    };
  });
}

/** Hosts that Slipway did not install are ours if the cluster with our id has them as members. */
async function recognise(
  { state }: Context<K0s>,
  fleet: Fleet,
  found: readonly Machine[],
): Promise<{ machines: Machine[]; cluster: ClusterView | undefined }> {
  const servesOurCluster = ({ facts }: Machine): boolean =>
    state.id !== undefined && facts.clusterId === state.id;
  const withControllers = found.map((machine) => ({
    ...machine,
    isOurs: machine.isOurs || servesOurCluster(machine),
  }));
  const leader = hosts.leaderOf(withControllers);
  const cluster = leader && (await viewCluster(fleet, leader));
  const isMember = ({ host, facts, label, node, address }: Machine): boolean => {
    if (!facts.hasJoined || facts.clusterId !== undefined) return false;
    // A cluster goes on listing a member that has since been given to another.
    if (state.members[label] && (facts.owner !== undefined || !cluster?.nodes.get(node)?.isReady))
      return false;
    if (isController(host)) return cluster?.etcd?.includes(address) ?? false;
    const own = [address, ...facts.addresses.map((entry) => entry.address)];
    return cluster?.nodes.get(node)?.addresses.some((listed) => own.includes(listed)) ?? false;
  };
  return {
    machines: withControllers.map((machine) => ({ ...machine, isOurs: machine.isOurs || isMember(machine) })),
    cluster,
  };
}

/** It forgets nothing: the hosts may only appear empty. */
function absent(context: Context<K0s>, { machines, unreachable }: Survey): undefined {
  if (unreachable.length > 0) throw hosts.unreachableError(unreachable);
  const foreign = machines.find(({ facts }) => facts.clusterId !== undefined);
  if (foreign?.facts.clusterId)
    throw new NameTakenError(`Host ${foreign.label}`, context.name, foreign.facts.clusterId);
  return undefined;
}

async function saveMembers(
  context: Context<K0s>,
  id: string | undefined,
  ours: Machine[],
  cluster: ClusterView | undefined,
): Promise<void> {
  const { state, marker } = context;
  const members = { ...state.members };
  for (const machine of ours) {
    const { label, facts } = machine;
    const adoptedFrom = facts.owner === marker ? undefined : (facts.owner ?? '');
    // What a host joined as stands, whatever a manifest now says of it.
    const settled = facts.hasJoined ? members[label] : undefined;
    const seen = hosts.memberOf(machine);
    const address = isController(machine.host) ? settled?.address : undefined;
    const known = cluster?.nodes.get(seen.node)?.isReady ? undefined : members[label]?.apiAddress;
    members[label] = {
      ...seen,
      node: settled?.node ?? seen.node,
      address: address ?? seen.address,
      adoptedFrom,
      apiAddress: adoptedFrom === '' ? (known ?? facts.apiAddress) : undefined,
    };
  }
  if (id !== state.id || !sameJson(members, state.members)) await context.saveState({ id, members });
}

/** The manifest, with what the hosts really have wherever they differ from it. */
function observedSpec(spec: Spec, machines: readonly Machine[]): Spec {
  const joined = new Map(
    machines
      .filter(({ facts, isOurs }) => isOurs && facts.hasJoined)
      .map((machine) => [machine.label, machine]),
  );
  const versions = [...joined.values()].flatMap(({ facts }) => facts.installed ?? []).sort(compareVersions);
  const observed = { ...spec, version: versions[0] ?? tagOf(spec.version) };
  const found = spec.hosts.flatMap((host): Host[] => {
    const machine = joined.get(labelOf(host.ssh));
    if (!machine) return [];
    const { facts } = machine;
    const { differences, files } = setupOf(spec, machine, machines);
    if (differences.includes('config') && facts.config)
      observed.config = sharedPart(facts.config, controllerAddresses(machines));
    const actual = { ...host, files: host.files?.filter((file) => !files.includes(file)) };
    if (differences.includes('environment')) actual.environment = environmentIn(facts.environment);
    if (differences.includes('install_flags') && facts.running) {
      actual.install_flags = wordsOf(
        new Map([...facts.running.flags].map(([name, value]) => [name, quote(value)])),
      ).filter((flag) => flagProblem(flag) === undefined);
    }
    return [actual];
  });
  return { ...observed, hosts: found.some(isController) ? found : spec.hosts };
}

export async function adopt(context: Context<K0s>, id: string): Promise<void> {
  await context.saveState({ id });
}

export async function checkCreation(context: Context<K0s>): Promise<void> {
  const survey =
    lastSurvey.get(context) ??
    (await withFleet(context, (fleet) =>
      hosts.survey(context, fleet, context.spec.hosts.map(hosts.targetOf)),
    ));
  assertFit(context, survey.machines);
  const named = context.spec.hosts.flatMap((host) => [
    ...(host.files ?? []).filter(isUpload).map((file) => file.sha256),
    host.k0s_binary_path === undefined ? undefined : host.k0s_sha256,
  ]);
  for (const hash of new Set(named)) if (hash !== undefined) await assertUploaded(context, hash);
}

export async function assertUploaded({ files }: Context<K0s>, hash: string): Promise<void> {
  if ((await files.uploadSize(hash)) !== undefined) return;
  throw new SlipwayError(
    'invalid',
    `No file with the hash ${hash} was uploaded. Apply the manifest with the CLI, which uploads it.`,
  );
}
