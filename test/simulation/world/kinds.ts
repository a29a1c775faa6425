/** What the simulation knows of each kind. k0s is left out: its SSH sessions need real sockets and real time. */
import type { CastaiAksSimulator } from '../../../shared/kinds/castai-aks/simulator/simulator.ts';
import { castaiAks } from '../../conformance/cases/castai-aks.ts';
import { hopsworks } from '../../conformance/cases/hopsworks.ts';
import { oceanEcs } from '../../conformance/cases/ocean-ecs.ts';
import { tanzuAks } from '../../conformance/cases/tanzu-aks.ts';
import { apps, onVersion, specWith, system } from '../../kinds/tanzu-aks/fixtures.ts';
import type { Parts } from '../history.ts';
import type { Chance } from './chance.ts';
import { EKS_ALL, EKS_VERSIONS } from './eks.ts';

/** What people vary in a spec. */
export interface Shape {
  readonly version: string;
  readonly size: number;
  /** Turns on something that a guard is there for: a part to be removed, or a stop. */
  readonly isTrimmed: boolean;
}

export interface Profile {
  readonly kind: string;
  /** Oldest first. */
  readonly versions: readonly string[];
  readonly versionPath: string;
  /** The vendor upgrades by itself and never goes back, so a later version satisfies a manifest. */
  readonly acceptsLater?: boolean;
  /** The kind cannot work out the hops, and without `via` goes straight to any version. */
  readonly needsVia?: boolean;
  spec(shape: Shape): object;
  /** Verbs that not every kind has. */
  readonly verbs: readonly string[];
  /** Part of the cluster's identity, for an unused secret to be equal to. */
  readonly identity: string;
  /** The vendor's calls, by their effect. */
  readonly creates: RegExp;
  readonly destroys: RegExp;
  readonly disrupts: RegExp;
  credentials(simulator: any): string[];
  /** Takes one of the simulator's clusters. */
  isStopped?(cluster: any): boolean;
  /** The ids of the credentials that Slipway has made for the cluster, and that still work. */
  issued?(simulator: any): string[];
  /** How many things Slipway has made for the cluster outside it. */
  belongings?(simulator: any): number;
  /** Takes one of the simulator's clusters. */
  parts?(cluster: any): Parts;
  /** In place of the simulator's own. */
  connection?(simulator: any): object;
  /** Sets the simulator up for one run, and says how. */
  prepare?(simulator: any, chance: Chance): string;
  /** Something else owns the cluster. People import it, and in the end forget it. */
  readonly adoption?: {
    make(simulator: any, name: string): void;
    /** The only calls that may change it. */
    readonly allows: RegExp;
  };
}

const tenOf = (name: (index: number) => string) => Array.from({ length: 10 }, (_, index) => name(index));

const PROFILES: readonly Profile[] = [
  {
    kind: 'hopsworks',
    versions: ['3.4.3', '3.7.0', '3.8.0', '3.9.0', '3.9.1', '3.10.0'],
    versionPath: 'spec.version',
    spec: ({ version, size, isTrimmed }) => ({
      ...hopsworks.specs.created,
      version,
      workers: [{ instance_type: 'm5.xlarge', count: size }],
      ...(isTrimmed && size === 1 && { update_state: 'stop' }),
    }),
    verbs: ['stop', 'start'],
    identity: 'us-east-2',
    creates: /^POST \/api\/clusters$/,
    destroys: /^DELETE \/api\/clusters\/[^/]+$/,
    disrupts: /\/(stop|upgrade)$/,
    credentials: (simulator) => hopsworks.credentials(simulator),
    isStopped: ({ state }) => state === 'stopped',
  },
  {
    kind: 'ocean-ecs',
    versions: tenOf((index) => `ami-0${index}`).slice(1),
    versionPath: 'spec.image_id',
    needsVia: true,
    spec: ({ version, size }) => ({ ...oceanEcs.specs.withSecret, image_id: version, max_size: 10 + size }),
    verbs: ['stop', 'start'],
    identity: 'us-west-2',
    creates: /^POST .*\/cluster$/,
    destroys: /^DELETE /,
    disrupts: /^POST .*\/roll$/,
    credentials: (simulator) => oceanEcs.credentials(simulator),
    isStopped: ({ instances }) => instances.length === 0,
  },
  {
    kind: 'tanzu-aks',
    versions: ['1.27', '1.28', '1.29', '1.30', '1.31', '1.32', '1.33'],
    versionPath: 'spec.config.kubernetes_version',
    acceptsLater: true,
    spec: ({ version, size, isTrimmed }) =>
      specWith({
        ...onVersion(version),
        nodepool: [
          { ...system, count: size, tags: { licence: '${secret:TOKEN}' } },
          ...(isTrimmed ? [] : [apps]),
        ],
      }),
    verbs: [],
    identity: 'retail',
    creates: /^POST .*\/aksclusters$/,
    destroys: /^DELETE /,
    disrupts: /^DELETE /,
    credentials: (simulator) => tanzuAks.credentials(simulator),
  },
  {
    kind: 'castai-aks',
    versions: tenOf((index) => `1.${index}.0`),
    versionPath: 'spec.agent_version',
    needsVia: true,
    spec: ({ version, size }) => ({
      ...castaiAks.specs.created,
      agent_version: version,
      // Without this, the kind counts a cluster that is still connecting as healthy.
      wait_for_cluster_ready: true,
      autoscaler_settings: { enabled: true, cluster_limits: { cpu: { max_cores: 16 * size } } },
    }),
    verbs: ['rotate'],
    identity: 'shop-nodes',
    creates: /^POST .*\/external-clusters$/,
    destroys: /^DELETE .*\/external-clusters\/[^/]+$|\/disconnect$/,
    disrupts: /\/(disconnect|uninstall)$/,
    credentials: (simulator) => castaiAks.credentials(simulator),
    issued: ({ world }: CastaiAksSimulator) =>
      world.applications.all().flatMap(({ passwords }) => passwords.map(({ keyId }) => keyId)),
    belongings: ({ world }: CastaiAksSimulator) =>
      world.applications.all().length + world.resources.all().length,
  },
];

/** A further kind gets seeds of its own, so that those in `fixes.ts` and the sample keep their runs. */
const FIRST_EKS_SEED = 10_000;

/** A seed's profile, and how many turns that profile has had before. */
export function profileOf(seed: number) {
  const profiles = seed < FIRST_EKS_SEED ? PROFILES : [EKS_ALL, EKS_VERSIONS];
  return { profile: profiles[seed % profiles.length], turn: Math.floor(seed / profiles.length) };
}

/** A manifest may name a minor version, where the vendor reports its patch too. */
function isVersion(running: string | undefined, named: string | undefined) {
  return running === named || Boolean(running?.startsWith(`${named}.`));
}

export function satisfies({ versions, acceptsLater }: Profile, running: string | undefined, wanted: string) {
  // A rollback stores the exact version that ran, which no manifest names.
  const later = versions.slice(versions.findIndex((named) => isVersion(wanted, named)) + 1);
  return [wanted, ...(acceptsLater ? later : [])].some((named) => isVersion(running, named));
}

/** The version so many steps on from this one, as a manifest would name it. */
export function versionAfter(profile: Profile, version: string | undefined, steps: number) {
  const { versions } = profile;
  return versions[Math.min(Math.max(rankOf(profile, version), 0) + steps, versions.length - 1)];
}

/** Its place among the profile's versions, or -1. */
export function rankOf({ versions }: Profile, version: string | undefined) {
  return versions.findIndex((named) => isVersion(version, named));
}
