/**
 * The contract between the engine and a kind. The engine owns order, locks, retries, deadlines, history and
 * rollback; a driver only observes, plans and acts. No call sleeps or polls, and every call may be repeated.
 *
 * Drivers see specs with their secrets filled in. The engine validates and masks what they return.
 *
 * Evidence is yes, no or unknown. For unknown, throw `TransientError`, or `unreadable` if something replied.
 * Throw `SlipwayError` for a definite refusal, and return `failed` for a failure that the vendor reports. A step
 * that gets the vendor's not-found for the stored id throws `clusterNotFound`. Quote a vendor's text whole: the
 * engine masks it, and only then cuts it.
 */
import type * as z from 'zod';
import type { Clock } from './clock.ts';
import type { Files, Flags, Task, ToolCall, ToolResult, Vault } from './services.ts';
import type { Json } from './json.ts';
import type { Spec } from './kind.ts';
import type { KubernetesApi, SpecObject } from './kubernetes.ts';
import type { Lifecycle } from './lifecycle.ts';
import type { CancelCaveat, Change, Step } from './plan.ts';
import type { Findings } from './readiness.ts';

export type Power = 'running' | 'stopped';

export interface DriverTypes {
  spec: Spec;
  connection: unknown;
  /** What the driver keeps about a cluster between steps and between operations. Its `id` is the vendor's. */
  state: unknown;
  /** What an observation holds besides the spec. It is never stored. */
  facts: unknown;
}

/** What is wanted of a cluster, and what the driver has saved about it. */
export interface Wanted<T extends DriverTypes> {
  /** The cluster's name in Slipway. */
  readonly name: string;
  /** Unique to this cluster, and not reused if it is deleted. Tag what you create with it, to recover a lost create. */
  readonly marker: string;
  /** The target spec. In a rollback it is the old one; in a delete, the stored one. */
  readonly spec: T['spec'];
  /** The spec being replaced: the last one applied or, in a rollback, the one that failed. */
  readonly previous: T['spec'] | undefined;
  readonly power: Power;
  readonly lifecycle: Lifecycle;
  /**
   * A soak, checks or another hop lie between an upgrade's steps and the `configure` steps. What the upgrade takes
   * away has to come back in the `upgrade` phase then.
   */
  readonly servesAtGate?: boolean;
  /**
   * An upgrade has begun, and is neither committed nor rolled back: an earlier operation's, or this one's when it is
   * planned again after a redeploy. A rollback has to lead to before that upgrade.
   */
  readonly hasUnfinishedUpgrade?: boolean;
  /** A rollback is under way. Its gate passes once `plan.apply` has no `upgrade` change left. */
  readonly isRollingBack?: boolean;
  readonly state: T['state'];
  readonly flags: Flags;
}

export interface Context<T extends DriverTypes> extends Wanted<T> {
  readonly connection: T['connection'];
  /** The connection's name, which is what a scope limits a caller by. */
  readonly connectionName: string;
  /** Fires shortly before the Lambda's time is up. Pass it to every call. */
  readonly signal: AbortSignal;
  readonly clock: Clock;
  /** Empty unless the kind sets `requires.vault`. It can be written in steps only. */
  readonly vault: Vault;
  readonly files: Files;
  /** Runs one of the kind's `requires.tools`. Throws a clear refusal if it is not installed. */
  runTool(name: string, call: ToolCall): Promise<ToolResult>;
  /** Stores these members of `state` before it returns, and updates `state`. A preview stores nothing. */
  saveState(update: Partial<T['state']>): Promise<void>;
  /** Masks a credential that the driver obtained, such as an access token, in this invocation's messages. */
  redact(credential: string): void;
}

export interface ActionContext<T extends DriverTypes> extends Context<T> {
  /** Unique to this step of this operation, and the same whenever the step is repeated. */
  readonly stepId: string;
  /**
   * The stored id, if planning found its cluster gone or being deleted. It is the only id that a create may discard.
   */
  readonly goneId: string | undefined;
}

export interface StartContext<T extends DriverTypes> extends ActionContext<T> {
  /**
   * Wrap every call that changes something. The engine first records the intent, and lets only one
   * invocation through. If `mutation` throws anything but a definite refusal, the outcome is unknown, and
   * `start` is not called again until the action's settling time has passed.
   */
  send<Result>(mutation: () => Promise<Result>): Promise<Result>;
}

export interface CheckContext<T extends DriverTypes> extends ActionContext<T> {
  /** Time since `start` last returned `started`. Early on, a vendor may still show the earlier state. */
  readonly secondsSinceStart: number;
}

export type Progress =
  | { readonly status: 'done' }
  | {
      readonly status: 'pending';
      readonly progress: string;
      readonly retryAfterSeconds?: number;
      readonly isBusy?: boolean;
    }
  | { readonly status: 'failed'; readonly reason: string; readonly isUnseen?: boolean };

/** `started`: call `check` from now on. `pending`: it cannot start yet; call `start` again. */
export type StartResult = Progress | { readonly status: 'started' };

/** `again`: nothing is under way and the goal is not reached; call `start` again. */
export type CheckResult = Progress | { readonly status: 'again'; readonly progress: string };

export interface Action<T extends DriverTypes = DriverTypes, Goal = unknown> {
  /** Parses the step's goal when it is read back from the store. */
  readonly goal: z.ZodType<Goal>;
  readonly deadlineSeconds: number;
  /** For a spec with its own timeout. It overrides `deadlineSeconds`, and `lifecycle.deadlines` overrides both. */
  deadlineFor?(spec: T['spec']): number;
  /**
   * How long after sending a poll is sure to show the effect: the longest request, plus the vendor's lag.
   * @default 90
   */
  readonly settleSeconds?: number;
  /** It is made of parts that take seconds, each begun by a poll. So it is polled five times as often at first. */
  readonly isQuick?: boolean;
  /** Polls, and sends only what is still missing. */
  start(context: StartContext<T>, goal: Goal): Promise<StartResult>;
  /** Polls once. */
  check(context: CheckContext<T>, goal: Goal): Promise<CheckResult>;
}

export interface Observation<T extends DriverTypes> {
  /** The vendor's id, as `import --id` takes it. */
  readonly id: string;
  /** What exists, in the form of a manifest's spec. An import stores it if the manifest differs. */
  readonly spec: T['spec'];
  /** The version that runs now, where that is not the version of `spec`. */
  readonly version?: string;
  /** @default 'running' */
  readonly power?: Power;
  /** When the vendor's standard support for the running version ends. Events announce it. */
  readonly supportEndsAt?: number;
  /** If the vendor takes the last upgrade back only for a time: when that time ends. */
  readonly rollbackUntil?: number;
  readonly outputs: Record<string, Json | undefined>;
  readonly facts: T['facts'];
}

export interface PlanInput<T extends DriverTypes> extends Wanted<T> {
  /** Undefined when the cluster does not exist. */
  readonly observed: Observation<T> | undefined;
}

export interface ExistingInput<T extends DriverTypes> extends Wanted<T> {
  readonly observed: Observation<T>;
}

export interface DriverPlan {
  /**
   * In the order of their phases. Ignored if there is a `replace` change: the engine then plans a delete and a
   * create.
   */
  readonly steps: Step[];
  /** Paths start inside the spec. Leave it empty for a create: the engine lists the whole spec. */
  readonly changes: Change[];
  /**
   * Values chosen for fields that the manifest omits, which must not change later. They are merged into the stored
   * spec.
   */
  readonly pins?: Spec;
  readonly notes?: string[];
  /** What to tell someone who imports the cluster. An import shows these in place of `notes`. */
  readonly importNotes?: string[];
  /** Set it if the upgrade cannot simply be rolled back once its `upgrade` steps have begun. */
  readonly onCancel?: CancelCaveat;
}

export type RollbackPlan = { readonly steps: Step[] } | { readonly impossible: string };

export interface Driver<T extends DriverTypes = DriverTypes> {
  /** Raise it when an action's name or goal changes. Operations under way are then planned again. */
  readonly version: number;
  /** Must accept `{}`, which is what a new cluster has. */
  readonly state: z.ZodType<T['state']>;
  readonly actions: Readonly<Record<string, Action<T>>>;

  /**
   * Reads the cluster. With a stored id, it returns undefined only on the vendor's own not-found for that id, and
   * must keep the id: the engine has yet to confirm the not-found. Without one it searches for the marker, and throws
   * `NameTakenError` if someone else's cluster has the name.
   */
  observe(context: Context<T>): Promise<Observation<T> | undefined>;
  /**
   * Whether the delete's own steps saw every part of the cluster removed, first-hand. Then one not-found confirms it.
   * A vendor's acceptance of a delete call is not that.
   */
  sawRemoval?(wanted: Wanted<T>): boolean;
  /** Saves an existing cluster's id, so that `observe` finds it. Changes nothing at the vendor. */
  adopt(context: Context<T>, id: string): Promise<void>;
  /**
   * Returns `done` if healthy, `pending` if unhealthy but it may recover, `failed` if it will not, and `busy` if it
   * is too early to tell. It checks against `input.spec`, which may differ from the spec that `observe` was given.
   */
  health(input: ExistingInput<T>): Progress;

  readonly plan: Planners<T>;
  /** Present on kinds whose plans have `upgrade` steps. */
  readonly upgrade?: Upgrades<T>;
  /** The steps of each of the kind's `tasks`. `subject` names the backup to restore, or the credential to rotate. */
  readonly tasks?: Partial<Record<Task, TaskPlanner<T>>>;
  /** Checks that change nothing, and throw if they find a problem. */
  readonly preflight?: {
    /** Tries the connection, and returns a sentence that says what was tried. */
    connection?(context: ConnectionContext<T>): Promise<string>;
    /** Runs before a new cluster is planned. */
    creation?(context: Context<T>): Promise<void>;
  };
  /** Present on kinds that can describe clusters that Slipway does not manage. */
  readonly discovery?: Discovery<T>;
  /** A kubeconfig with the access that the connection has, fetched now. */
  kubeconfig?(context: Context<T>): Promise<string>;
  /** Present on kinds that can reach their Kubernetes API. It gives them `workloads` checks and readiness scans. */
  readonly kubernetes?: Kubernetes<T>;
  /** What the machines have to say after a failure. It is called once, before any rollback, for `slipway logs`. */
  logs?(context: Context<T>): Promise<Log[]>;
}

/** Both only read, and have 22 seconds. */
export interface Discovery<T extends DriverTypes> {
  /** For `slipway discover`: every cluster that the connection sees, each with the least spec that adopts it. */
  list(context: ConnectionContext<T>): Promise<Discovered[]>;
  /** One cluster with its whole spec, for an importer to complete a draft from. Undefined if there is none. */
  describe(context: ConnectionContext<T>, id: string): Promise<Discovered | undefined>;
}

export interface Discovered {
  /** As in `Observation`. */
  readonly id: string;
  /** Its name at the vendor. */
  readonly name: string;
  /** As a person would write it. */
  readonly spec: Spec;
  readonly notes?: string[];
}

export interface Kubernetes<T extends DriverTypes> {
  /** Runs `work` with access to the API, and then closes whatever it opened. */
  withApi<Result>(context: Context<T>, work: (api: KubernetesApi) => Promise<Result>): Promise<Result>;
  /** The Kubernetes version that a spec asks for. Leave it out if the kind's upgrades do not move Kubernetes. */
  version?(spec: T['spec']): string;
  /** Whether an upgrade to this spec drains nodes. If not, a disruption budget cannot block it. */
  drains(spec: T['spec']): boolean;
  /** The objects that the driver applies from the spec. */
  objects?(spec: T['spec']): SpecObject[];
  /**
   * The kind's own part of a readiness scan, such as what its vendor knows. `spec` is where the upgrade's last hop
   * ends; `slipway readiness` has none, and gives only `to`. If it throws, the scan fails.
   */
  findings?(context: Context<T>, target: { to: string; spec?: T['spec'] }): Promise<Findings>;
}

export interface Log {
  /** Whose it is, such as "k0s on 192.0.2.1:22". */
  readonly source: string;
  /** The engine masks it, and then keeps its end. */
  readonly text: string;
}

/** Planners are pure functions: they make no calls. */
export interface Planners<T extends DriverTypes> {
  /** Throws for a change that cannot be made. Planning after a successful run gives no steps. */
  apply(input: PlanInput<T>): DriverPlan;
  /** The engine puts these steps in the `teardown` phase. */
  delete(input: ExistingInput<T>): Step[];
  /**
   * A delete's steps if the poll finds no cluster: the delete call for the stored id, and removal of related
   * resources.
   */
  leftovers?(input: Wanted<T>): Step[];
  /** The steps that reach `power`, and no others. Present on kinds that can stop and start. */
  power?(input: ExistingInput<T>): Step[];
}

export interface Upgrades<T extends DriverTypes> {
  /**
   * The spec to store once the upgrade is committed and before the other edits. Secrets are not filled.
   * For a rollback that is asked for later, `from` is the upgrade's other end. What is the same at both ends did not
   * move with the upgrade, and stays as `previous` has it.
   */
  specAfter(previous: T['spec'], desired: T['spec'], from?: T['spec']): T['spec'];
  /**
   * What a rollback of the upgrade from `previous` to `spec` aims at: `previous`, with the parts that an upgrade
   * moves as they run now or, if an earlier upgrade is unfinished, as they last ran whole.
   * @default specAfter(previous, observed.spec)
   */
  runningSpec?(input: ExistingInput<T> & { readonly previous: T['spec'] }): T['spec'];
  /** Plans the rollback from what is observed to `spec`. The engine puts the steps in the `rollback` phase. */
  planRollback(input: ExistingInput<T>): RollbackPlan;
  /**
   * The versions to pass through on the way from what runs to `spec`, in order and without either end. Those of
   * `lifecycle.upgrade.via` that lie on the way are among them. Throws if a later hop is one that it would refuse.
   * @default - the versions in `via` that lie on the way
   */
  hops?(input: ExistingInput<T>): string[];
  /**
   * `desired`, with the parts that an upgrade moves as they should be at a version on the way. Secrets are not filled.
   * @default - `desired`, with this version at the kind's `versionPath`
   */
  specAt?(previous: T['spec'], desired: T['spec'], version: string): T['spec'];
}

/** Declared as a method, so that its parameters are bivariant and any driver is assignable to `Driver`. */
type TaskPlanner<T extends DriverTypes> = {
  plan(input: ExistingInput<T>, subject: string | undefined): Step[];
}['plan'];

export type ConnectionContext<T extends DriverTypes> = Pick<
  Context<T>,
  'connection' | 'connectionName' | 'signal' | 'clock' | 'runTool' | 'redact'
>;

export const done: Progress = { status: 'done' };
export const started: StartResult = { status: 'started' };

export function pending(progress: string, retryAfterSeconds?: number): Progress {
  return { status: 'pending', progress, retryAfterSeconds };
}

/** For `health`: the vendor is working on the cluster, such as taking its own backup, and reports no problem. */
export function busy(progress: string): Progress {
  return { status: 'pending', progress, isBusy: true };
}

export function failed(reason: string): Progress {
  return { status: 'failed', reason };
}

/** For `check`: the vendor accepted the call, but no poll has shown its effect. It may still have worked. */
export function unseen(reason: string): Progress {
  return { status: 'failed', reason, isUnseen: true };
}

export function again(progress: string): CheckResult {
  return { status: 'again', progress };
}
