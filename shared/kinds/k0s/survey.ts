/** Probing several hosts at once, and what follows from that: their names, addresses and owners. */
import { isIP } from 'node:net';
import { flagValues, SlipwayError, TransientError, type Context, type Wanted } from '../../sdk/core.ts';
import { canonical, privateAddress } from './addresses.ts';
import { configOf, storageOf, textSetting, type Storage } from './config.ts';
import type { Lease } from './host/jobs.ts';
import { probe, readProbe, type HostFacts } from './host/probe.ts';
import { givenFlags, kubeletArgsOf } from './install-flags.ts';
import { isController, labelOf, labelsOf, runsPods, targetOf, type Host, type Target } from './spec/host.ts';
import type { Fleet } from './ssh/fleet.ts';
import type { K0s, Member } from './types.ts';

/** A host that was probed. */
export interface Machine extends Target, Omit<Member, 'host'> {
  readonly facts: HostFacts;
  /** It belongs to this cluster. Any other host that k0s occupies is never touched. */
  readonly isOurs: boolean;
  /** With no load balancer, a worker knows one controller only. This one's is being removed. */
  readonly isStranded: boolean;
}

export interface Unreachable extends Target {
  readonly error: string;
  /** Something replied there, such as a banner or a refusal of the key, so the host may well be up. */
  readonly hasReplied: boolean;
}

export interface Survey {
  readonly machines: readonly Machine[];
  readonly unreachable: readonly Unreachable[];
}

type Known = Pick<Wanted<K0s>, 'spec' | 'state' | 'flags'>;

/** The spec's hosts, and then those that have left it and are yet to be removed. Skipped ones too. */
export function allHosts({ spec, state }: Known): Target[] {
  const wanted = spec.hosts.map(targetOf);
  const labels = new Set(labelsOf(wanted));
  const members = Object.entries(state.members).map(([label, { host }]) => ({ label, host }));
  return [...wanted, ...members.filter(({ label }) => !labels.has(label))];
}

/** Whether `name`, as a person gave it, means this host: its label, or the name of its node. */
export function isNamed({ state }: Known, label: string, name: string): boolean {
  return [label, `${label}:22`, state.members[label]?.node].includes(name.toLowerCase());
}

export function isSkipped(known: Known, label: string): boolean {
  return flagValues(known.flags, 'skipHosts').some((name) => isNamed(known, label, name));
}

/** The manifest's hosts, less the skipped ones. */
export function listed(known: Known): Target[] {
  return known.spec.hosts.map(targetOf).filter(({ label }) => !isSkipped(known, label));
}

export function isOccupied({ facts }: Machine): boolean {
  return (
    facts.service !== undefined ||
    facts.running !== undefined ||
    facts.hasJoined ||
    facts.setAside !== undefined
  );
}

/** It shows no sign of k0s or of Slipway. So does a host whose disk is not mounted yet. */
export function isBlank(machine: Machine): boolean {
  const { owner, installed, staged } = machine.facts;
  return !isOccupied(machine) && owner === undefined && installed === undefined && staged.length === 0;
}

export async function survey(fleet: Fleet, targets: readonly Target[], lease?: Lease): Promise<Survey> {
  const { context } = fleet;
  const reachable = targets.filter(({ label }) => !isSkipped(context, label));
  const results = await fleet.each(reachable, async ({ label, host }): Promise<Machine | Unreachable> => {
    try {
      const output = await fleet.run(host, probe(host, lease));
      return machineOf(context, host, readProbe(host, output, context.clock.now()));
    } catch (error) {
      const isHostsFault =
        error instanceof TransientError || (error instanceof SlipwayError && error.code === 'vendor');
      if (!isHostsFault) throw error;
      return { label, host, error: error.message, hasReplied: error.code === 'vendor' };
    }
  });
  await fleet.pinKeys();
  return {
    machines: results.filter((result) => 'facts' in result),
    unreachable: results.filter((result) => 'error' in result),
  };
}

function machineOf({ spec, state, marker }: Context<K0s>, host: Host, facts: HostFacts): Machine {
  const label = labelOf(host.ssh);
  const member = state.members[label];
  const settled = facts.hasJoined || facts.setAside ? member : undefined;
  const registered = facts.hasJoined && runsPods(host) ? (facts.nodeName ?? settled?.node) : undefined;
  const name = registered ?? requestedName(host) ?? settled?.node ?? facts.hostname;
  const told = member ? undefined : kubeletArgsOf(facts.running?.flags).get('--node-ip');
  const adopted = told !== undefined && isIP(told) > 0 ? told : undefined;
  const peer = facts.hasJoined ? textSetting(facts.config, 'storage.etcd.peerAddress') : undefined;
  const saved = host.private_interface === member?.host.private_interface ? settled?.address : undefined;
  const itsController = Object.entries(state.members).find(
    ([, other]) => other.address === facts.apiAddress,
  )?.[0];
  // An imported host keeps the owner it came with. One that has since been given to another cluster does not.
  const isAdopted = member?.adoptedFrom === (facts.owner ?? '');
  const isOfAnotherCluster = state.id !== undefined && (facts.clusterId ?? state.id) !== state.id;
  return {
    label,
    host,
    facts,
    node: name.toLowerCase(),
    address: canonical(
      host.private_address ??
        saved ??
        peer ??
        adopted ??
        privateAddress(host, facts, configOf(spec.config) ?? facts.config),
    ),
    isStranded:
      itsController !== undefined &&
      spec.hosts.includes(host) &&
      !spec.hosts.some(({ ssh }) => labelOf(ssh) === itsController),
    isOurs: !isOfAnotherCluster && (facts.owner === marker || isAdopted),
  };
}

/** The node's name that a host's entry asks for, if any. */
export function requestedName(host: Host): string | undefined {
  return (kubeletArgsOf(givenFlags(host)).get('--hostname-override') ?? host.hostname)?.toLowerCase();
}

/** The controller to read from and to run commands on: the first that is ready, other than those named. */
export function leaderOf(machines: readonly Machine[], avoid: readonly string[] = []): Machine | undefined {
  return machines.find(
    ({ host, facts, isOurs, label }) =>
      isOurs && isController(host) && facts.isApiReady && !avoid.includes(label),
  );
}

/** The datastore that a controller has, whatever the manifest asks for. */
export function storageOn({ facts, host }: Machine): Storage {
  return storageOf(facts.config, (facts.running?.role ?? host.role) === 'single');
}

export function memberOf({ host, node, address }: Machine): Member {
  const { files: _files, environment: _environment, ...kept } = host;
  return { host: kept, node, address };
}
