import pLimit from 'p-limit';
import type { Connection } from '../../model/connection.ts';
import type { ConnectionContext, Context, DriverTypes, Observation, Power } from '../../model/driver.ts';
import { messageOf, NameTakenError, shorten, SlipwayError, TransientError } from '../../model/errors.ts';
import { secondsOf } from '../../model/fields.ts';
import { kindNamed, withSchemas, type LoadedKind, type Spec } from '../../model/kind.ts';
import type { Lifecycle } from '../../model/lifecycle.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { Step } from '../../model/plan.ts';
import type { Files, Flags } from '../../model/services.ts';
import { check, parse } from '../../model/validation.ts';
import type { ClusterRecord, SavedState } from '../../store/records.ts';
import { assertConnectionOfKind, assertSecretsExist } from '../connections/checks.ts';
import type { Runtime } from '../runtime.ts';
import { Masking } from '../secrets/masking.ts';
import { readMapping } from '../stored.ts';
import type { Allowance } from '../upgrade-checks/targets.ts';
import { driverFault, listOf, loadDriver, type CheckedDriver } from './results.ts';
import { accessThrough, openFiles, transientOnFailure } from './services.ts';
import { openVault, packState, unpackState, type ClusterVault, type DriverState } from './state.ts';

export type Observed = Observation<DriverTypes>;

/** A poll that found the cluster. */
export type Present = Readonly<{ session: DriverSession; observed: Observed }>;
export type Poll = Present | Readonly<{ session: DriverSession; observed: undefined }>;

type Known = SavedState &
  Pick<ClusterRecord, 'marker' | 'vendorId' | 'power' | 'open' | 'endings'> &
  Partial<Pick<ClusterRecord, 'state' | 'rejectedUpgrade'>>;

/** By default, a session is for the cluster as it is stored, and can store nothing. */
export interface SessionOptions {
  /** The manifest being replaced. Pass undefined explicitly for a cluster that has none. */
  readonly previous?: Manifest | undefined;
  readonly power?: Power;
  readonly flags?: Flags;
  /** The manifest is that of a hop, and another follows. */
  readonly isMidway?: boolean;
  /** Used instead of the stored connection. */
  readonly connection?: Connection;
  /** Lets a cluster be deleted even if a secret that its spec refers to has since been removed. */
  readonly toleratesMissingSecrets?: boolean;
  /** The driver's time limit, if shorter than a whole step. */
  readonly seconds?: number;
  readonly save?: (state: SavedState) => Promise<void>;
}

interface Parts extends SessionOptions {
  readonly manifest: Manifest;
  readonly marker: string;
  readonly power: Power;
  readonly kind: LoadedKind;
  readonly driver: CheckedDriver;
  readonly masking: Masking;
  readonly vault: ClusterVault;
  readonly state: DriverState;
  readonly access: ConnectionContext<DriverTypes>;
  readonly files: Files;
  readonly allowance: Allowance;
  readonly standing: Pick<Context<DriverTypes>, 'hasUnfinishedUpgrade' | 'isRollingBack'>;
}

const MESSAGE_LIMIT = 3000;

/** Prepares a driver to work on one cluster. Nothing else builds a driver's context. */
export async function openSession(
  runtime: Runtime,
  record: Known,
  manifest: Manifest,
  options: SessionOptions = {},
): Promise<DriverSession> {
  const subject = { manifest, marker: record.marker, previous: manifest, power: record.power, ...options };
  const definition = kindNamed(runtime.kinds, manifest.kind);
  const [kind, driver, connection, stored] = await Promise.all([
    withSchemas(definition),
    loadDriver(definition),
    options.connection ?? runtime.store.connections.reveal(manifest.connection),
    readMapping(runtime, manifest.name, record.memory),
  ]);
  assertConnectionOfKind(manifest, connection);
  if (!options.toleratesMissingSecrets) assertSecretsExist(manifest, Object.keys(connection.secrets));
  const masking = new Masking(kind, connection, [manifest.name, manifest.spec, subject.previous?.spec]);
  const access = accessThrough(runtime, kind, manifest.connection, connection, masking, options.seconds);
  const vault = await openVault(runtime, kind, record, masking);
  const state = unpackState(stored, record.vendorId, masking, vault);
  const backups = {
    keep: manifest.lifecycle.backup?.keep,
    endings: record.endings,
    isScheduled: record.open?.isScheduledBackup,
  };
  const files = openFiles(runtime, manifest.name, backups);
  const { check_targets: checkTargets, secrets } = connection;
  const allowance = { name: manifest.connection, checkTargets, secrets: Object.keys(secrets) };
  const standing = {
    hasUnfinishedUpgrade:
      record.open?.upgrade?.stage === 'begun' ||
      (record.state === 'needs-attention' && record.rejectedUpgrade?.outcome === 'needs-attention'),
    isRollingBack: record.open?.rollingBack,
  };
  const parts = { kind, driver, masking, vault, state, access, files, allowance, standing };
  return new DriverSession(runtime, { ...subject, ...parts });
}

/** For a session on a cluster that is yet to be created or adopted under this record. */
export function asNew({ marker }: ClusterRecord): Known {
  return { marker, power: 'running' };
}

/** Runs a driver on one cluster. The driver gets secrets through `context`, and all that it returns is masked. */
export class DriverSession {
  readonly kind: LoadedKind;
  readonly driver: CheckedDriver;
  readonly masking: Masking;
  readonly manifest: Manifest;
  readonly context: Context<DriverTypes>;
  readonly allowance: Allowance;
  /** The whole, masked text of each message that was too long to store. */
  readonly cutMessages: Set<string> = new Set();
  readonly #runtime: Runtime;
  readonly #vault: ClusterVault;

  constructor(runtime: Runtime, parts: Parts) {
    const { kind, driver, masking, vault, manifest, previous, save } = parts;
    this.#runtime = runtime;
    this.#vault = vault;
    this.kind = kind;
    this.driver = driver;
    this.masking = masking;
    this.manifest = manifest;
    this.allowance = parts.allowance;

    const stored = check(driver.state, parts.state);
    if (!stored.valid) throw driverFault(kind, `cannot read its stored state: ${listOf(stored.violations)}.`);
    let current = stored.value as object;
    // Steps of a batch save concurrently, and an older state must not overwrite a newer one.
    const oneAtATime = pLimit(1);
    this.context = {
      ...parts.access,
      name: manifest.name,
      marker: parts.marker,
      spec: parts.toleratesMissingSecrets ? this.#fillStored(manifest.spec) : this.#fillWanted(manifest.spec),
      previous: previous && this.#fillStored(previous.spec),
      power: parts.power,
      lifecycle: governingLifecycle(manifest, previous),
      servesAtGate: parts.isMidway || isGated(manifest) || isGated(previous),
      ...parts.standing,
      flags: parts.flags ?? {},
      vault: {
        get: (name) => vault.contents.get(name),
        async put(name, value): Promise<void> {
          if (!kind.requires?.vault || !save) throw new Error('This vault cannot be written.');
          await vault.put(name, value);
          await oneAtATime(() => save({ vault: vault.ref }));
        },
      },
      files: parts.files,
      get state(): object {
        return current;
      },
      saveState: async (update: object): Promise<void> => {
        const updated = { ...current, ...update };
        const checked = check(driver.state, updated);
        // Inside `send`, a `SlipwayError` would mean that the call had no effect.
        if (!checked.valid)
          throw new Error(`Its state schema rejects the update: ${listOf(checked.violations)}.`);
        current = updated;
        if (save) await oneAtATime(async () => save(await this.storeState()));
      },
    };
  }

  /** The vendor's id, if the driver has stored one. */
  get storedId(): string | undefined {
    const { id } = this.context.state as DriverState;
    return typeof id === 'string' ? id : undefined;
  }

  /** Stores the driver's state as it is now, and returns what to put on the record. */
  async storeState(): Promise<SavedState> {
    const { name, state } = this.context;
    const packed = await packState(state as DriverState, this.masking, this.#vault);
    const ref = await transientOnFailure('The table', this.#runtime.store.documents.put(name, packed));
    return { memory: ref, vault: this.#vault.ref };
  }

  /**
   * Copies the context and adds members. A spread would lose the `state` getter, and so miss later `saveState` calls.
   */
  contextWith<Extra extends object>(extra: Extra): Context<DriverTypes> & Extra {
    const context = Object.defineProperties({}, Object.getOwnPropertyDescriptors(this.context));
    return Object.assign(context as Context<DriverTypes>, extra);
  }

  observe(): Promise<Observed | undefined> {
    return this.call(() => this.driver.observe(this.context));
  }

  /** Like `observe`, but someone else's cluster of the name counts as none. Use it when nothing will be created. */
  async poll(): Promise<Poll> {
    const observed = await this.call(() =>
      this.driver.observe(this.context).catch((error: unknown) => {
        if (error instanceof NameTakenError) return undefined;
        throw error;
      }),
    );
    return { session: this, observed };
  }

  /** Runs driver code. Anything that it throws is rethrown as a `SlipwayError` whose message is safe to store. */
  async call<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      const message = this.message(messageOf(error));
      if (error instanceof TransientError) throw new TransientError(message, error);
      if (error instanceof SlipwayError) {
        const { existingId, existingVersion } = error.details;
        throw new SlipwayError(error.code, message, {
          existingId: existingId && this.message(existingId),
          existingVersion: existingVersion && this.message(existingVersion),
        });
      }
      if (this.context.signal.aborted) throw new TransientError(`The step ran out of time: ${message}`);
      const stack = error instanceof Error ? this.masking.redact(error.stack ?? '') : undefined;
      this.#runtime.log.error('A driver call threw', { cluster: this.context.name, stack });
      throw new SlipwayError('internal', `Unexpected error in the ${this.kind.name} driver: ${message}`);
    }
  }

  /** Redacts and shortens text from a driver or a vendor, so that it is safe to store. */
  message(text: string): string {
    const masked = this.masking.redact(text);
    if (masked.length > MESSAGE_LIMIT) this.cutMessages.add(masked);
    return shorten(masked, MESSAGE_LIMIT);
  }

  concealSteps(steps: Step[]): Step[] {
    return steps.map((step) => {
      const { title, subject, goal } = step;
      return { ...step, title: this.masking.forDisplay(title), ...this.masking.conceal({ subject, goal }) };
    });
  }

  #fillWanted(spec: Spec): Spec {
    try {
      return parse(this.kind.spec, this.masking.fill(spec), 'With its secrets filled in, the spec');
    } catch (error) {
      throw new SlipwayError('invalid', this.message(messageOf(error)));
    }
  }

  /** Never throws: a stored spec must stay usable even if its secrets' current values would fail validation. */
  #fillStored(spec: Spec): Spec {
    const filled = this.masking.fill(spec);
    return this.kind.spec.safeParse(filled).data ?? filled;
  }
}

function isGated(manifest: Manifest | undefined): boolean {
  const { soak = '0s', checks = [] } = manifest?.lifecycle.upgrade ?? {};
  return secondsOf(soak) > 0 || checks.length > 0;
}

/** Deletion protection in either manifest forbids restoring a backup, even if `restore_backup` is set. */
function governingLifecycle({ lifecycle }: Manifest, previous: Manifest | undefined): Lifecycle {
  if (!lifecycle.deletion_protection && !previous?.lifecycle.deletion_protection) return lifecycle;
  const upgrade = { ...lifecycle.upgrade, restore_backup: false };
  return { ...lifecycle, deletion_protection: true, upgrade };
}
