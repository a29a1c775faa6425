/** What a kind tells the conformance suite, and what each of its cases works with. */
import { expect } from 'vitest';
import type { Kind } from '../../../shared/model/kind.ts';
import type { Operation } from '../../../shared/model/operation.ts';
import type { Call, ClusterTruth, Simulator } from '../../../shared/model/simulator.ts';
import type { ManifestInput } from '../client.ts';
import { startHarness, type Harness } from '../harness.ts';

export interface Conformance<Vendor extends Simulator = Simulator> {
  /** It needs a `simulator`, whose type is `Vendor`. */
  readonly kind: Kind;
  readonly specs: Specs;
  /** What the vendor holds, read from the simulator and free of ids and times. Equal states give equal values. */
  atVendor(vendor: Vendor): unknown;
  /** The values in the simulator's connection that must never be shown. */
  credentials(vendor: Vendor): string[];
  /** Calls that may be sent again after a lost reply, because no read can show whether they arrived. */
  readonly repeatable?: RegExp;
  /** Flows that write only to something whose reads never lag. They get no case with lags, which would test nothing. */
  readonly neverLags?: readonly FlowName[];
  /**
   * How `upgraded` ends if the vendor finishes it and a check then fails.
   * @default - either, as long as it is true
   */
  readonly afterFailedCheck?: 'rolled-back' | 'needs-attention';
  /** Gives a second simulator the first one's server identity, for a driver that pins it, such as an SSH host key. */
  shareServerIdentity?(vendor: Vendor, other: Vendor): void;
}

/** If an optional spec is omitted, the cases that need it are skipped. */
export interface Specs {
  readonly created: object;
  /** A change of `created` that is made in place. */
  readonly updated: object;
  /** An upgrade of `created`. Leave it out for a kind without upgrades. */
  readonly upgraded?: object;
  /** One more upgrade on from `upgraded`. */
  readonly upgradedFurther?: object;
  /** A spec that uses `${secret:TOKEN}` in a value that reaches the vendor. */
  readonly withSecret: object;
}

export type FlowName = 'create' | 'update' | 'upgrade' | 'failed upgrade' | 'delete';

/** One cluster of the kind, with Slipway on one side and the simulated vendor on the other. */
export interface Scene<Vendor extends Simulator = Simulator> {
  readonly slipway: Harness;
  readonly vendor: Vendor;
  readonly name: string;
  readonly manifest: (spec: keyof Specs) => ManifestInput;
  /** The calls to the vendor that were meant to change something. */
  readonly mutations: () => Call[];
  /** What the vendor holds. */
  readonly state: () => unknown;
  /** The vendor's id of the cluster. */
  readonly id: () => string;
  readonly truth: () => ClusterTruth;
  /** A snapshot that would reveal a repeated call or an orphaned resource. */
  readonly footprint: (callsBefore: number) => { state: unknown; clusters: number; callsSent: number };
}

export function sceneOf<Vendor extends Simulator>(
  subject: Conformance<Vendor>,
  slipway: Harness,
  name: string = 'conformer',
): Scene<Vendor> {
  const kind = subject.kind.name;
  const vendor = slipway.simulator<Vendor>(kind);
  const mutations = (): Call[] => vendor.calls.filter(({ mutating }) => mutating);
  function id(): string {
    const [cluster] = vendor.clusters();
    if (!cluster) throw new Error('The simulator holds no cluster.');
    return cluster.id;
  }
  return {
    slipway,
    vendor,
    name,
    mutations,
    id,
    manifest: (spec) => ({ kind, name, connection: `sandbox-${kind}`, spec: subject.specs[spec] }),
    state: () => subject.atVendor(vendor),
    truth: () => vendor.truthOf(id()),
    footprint: (callsBefore) => ({
      state: subject.atVendor(vendor),
      clusters: vendor.clusters().length,
      callsSent: mutations()
        .slice(callsBefore)
        .filter(({ rejected, summary }) => !rejected && !subject.repeatable?.test(summary)).length,
    }),
  };
}

/** A new Slipway and a new simulator, with no cluster yet. */
export async function begin(subject: Conformance): Promise<Scene> {
  return sceneOf(subject, await startHarness({ kinds: [subject.kind] }));
}

export async function beginCreated(subject: Conformance): Promise<Scene> {
  const scene = await begin(subject);
  expectStatus(await scene.slipway.apply(scene.manifest('created')), 'succeeded');
  return scene;
}

/** On a mismatch, it shows the operation's own error. */
export function expectStatus(operation: Operation, status: Operation['status']): void {
  expect(operation.status, operation.error).toBe(status);
}
