/** A kind is one value. It is read at every start, so any part that is slow to load is given as a function. */
import type * as z from 'zod';
import type { Driver, Power } from './driver.ts';
import { SlipwayError } from './errors.ts';
import type { KindFlag } from './flags.ts';
import type { Importer } from './importer.ts';
import { valueAt, withValueAt } from './json.ts';
import type { Query } from './query.ts';
import type { FindLocalFiles, Task } from './services.ts';
import type { StartSimulator } from './simulator.ts';

export type Spec = Record<string, unknown>;

export type Lazy<T> = T | (() => Promise<T>);

export interface Kind<S extends Spec = Spec> {
  /** What a manifest's `kind` says. */
  readonly name: string;
  /** The product's name, as people write it. */
  readonly title: string;
  /** Must accept its own output: stored specs are parsed again once their secrets are filled. */
  readonly spec: Lazy<z.ZodType<S>>;
  /** A strict object of the connection's fields besides `kind` and `secrets`. */
  readonly connection: Lazy<z.ZodObject>;
  /** The connection's fields that are not secret. Every other value in it is masked in messages. */
  readonly publicConnectionFields: readonly string[];
  /**
   * The field of the spec that an upgrade changes, such as `config.kubernetes_version`.
   * @default 'version'
   */
  readonly versionPath?: string;
  /** For a version that is not one field of the spec. The `upgrade` action cannot set such a version. */
  version?(spec: S): string | undefined;
  /** Present on kinds that can stop and start. Returns the power state that a spec asks for, if any. */
  requestedPower?(spec: S): Power | undefined;
  /** For a spec whose cluster the driver refuses to delete: why. Such a manifest may have no `lifecycle.expiry`. */
  whyNeverDeleted?(spec: S): string | undefined;
  /** The driver plans each of them, under `tasks`. */
  readonly tasks?: readonly Task[];
  /** Each is served at `POST /v1/clusters/{name}/<its key>`, and is the command `slipway <its key> NAME`. */
  readonly queries?: Readonly<Record<string, Query>>;
  /** The driver reads each with `flagValues(context.flags, <its key>)`. */
  readonly flags?: Readonly<Record<string, KindFlag>>;
  readonly requires?: Requirements;
  /** Runs in the CLI: returns the spec with the local files that it names replaced by their hashes. */
  attachFiles?(spec: S, find: FindLocalFiles): Promise<S>;
  /**
   * The hashes of the uploads that a spec names. A scoped caller may name only its own team's.
   * @default - every hash in the spec that is an upload's
   */
  uploads?(spec: S): string[];

  readonly driver: Lazy<Driver>;
  /** The spec that `slipway init` prints. It should work against the simulator. */
  readonly starter?: Lazy<Spec>;
  /** For `convert`, `import --from` and `export`. */
  readonly importer?: Lazy<Importer>;
  /** For `serve --sandbox` and the conformance suite. */
  readonly simulator?: StartSimulator;
}

/** What a deployment must provide for a kind. */
export interface Requirements {
  /** Its driver keeps secrets in `context.vault`. */
  readonly vault?: boolean;
  /** The programs that its driver runs with `context.runTool`. */
  readonly tools?: readonly RequiredTool[];
  /** The IAM `Allow` statements that the role of the function that runs its driver needs. */
  readonly iam?: readonly {
    readonly actions: readonly string[];
    readonly resources: readonly string[];
    /** Why it is needed, and why any wildcard in it cannot be narrower. */
    readonly reason: string;
  }[];
}

export interface RequiredTool {
  /** The program's name on PATH. The variable `SLIPWAY_<NAME>` names another path. */
  readonly name: string;
  /** The product's name, as people write it. */
  readonly title: string;
  /** Completes "Kinds that … need it", as in "install charts". */
  readonly purpose: string;
  /** The arguments that make it print its version, for `slipway doctor`. */
  readonly versionArgs: readonly [string, ...string[]];
  /** The Lambda layer that provides it on AWS. */
  readonly layer: ToolLayer;
}

/** Plain data, because a kind never imports the CDK. */
export interface ToolLayer {
  /** A layer construct that an npm package exports, a published layer version, or a folder's absolute path. */
  readonly source:
    | { readonly package: string; readonly construct: string }
    | { readonly arn: string }
    | { readonly folder: string };
  /** The program's path in the function. Lambda unpacks layers into /opt. */
  readonly path: string;
  /** Set it if the program runs on one architecture only. */
  readonly architecture?: 'x86_64' | 'arm64';
}

export type Kinds = readonly Kind[];

export interface LoadedKind extends Kind {
  readonly spec: z.ZodType<Spec>;
  readonly connection: z.ZodObject;
}

export function defineKind<S extends Spec>(kind: Kind<S>): Kind<S> {
  return kind;
}

export async function load<T extends object>(part: Lazy<T>): Promise<T> {
  return typeof part === 'function' ? part() : part;
}

export function findKind(kinds: Kinds, name: unknown): Kind | undefined {
  return kinds.find((kind) => kind.name === name);
}

export function kindNamed(kinds: Kinds, name: string): Kind {
  const kind = findKind(kinds, name);
  if (kind) return kind;
  throw new SlipwayError(
    'invalid',
    `The kind "${name}" is not loaded. Add its module to SLIPWAY_KINDS and restart the service or, on AWS, ` +
      "add it to the construct's `kinds` or `builtInKinds` and deploy.",
  );
}

/** The programs that these kinds run, each once. */
export function toolsOf(kinds: Kinds): RequiredTool[] {
  const tools = kinds.flatMap((kind) => kind.requires?.tools ?? []);
  return [...new Map(tools.map((tool) => [tool.name, tool])).values()];
}

export async function withSchemas(kind: Kind): Promise<LoadedKind> {
  const [spec, connection] = await Promise.all([load(kind.spec), load(kind.connection)]);
  return { ...kind, spec, connection };
}

export function versionOf(kind: Kind | undefined, spec: Spec): string | undefined {
  const version = kind?.version?.(spec) ?? valueAt(spec, versionPathOf(kind).split('.'));
  return typeof version === 'string' ? version : undefined;
}

export function versionPathOf(kind: Kind | undefined): string {
  return kind?.versionPath ?? 'version';
}

/** The path at which to set a version. Throws if the kind's version is not one field of its spec. */
export function versionFieldOf(kind: Kind, spec: Spec): string {
  const hasField = kind.versionPath !== undefined || (kind.version?.(spec) ?? spec.version) === spec.version;
  if (hasField) return versionPathOf(kind);
  const message = `The kind ${kind.name} does not say which field holds its version. Apply a manifest instead.`;
  throw new SlipwayError('refused', message);
}

export function withVersion(kind: Kind, spec: Spec, version: string): Spec {
  return withValueAt(spec, versionFieldOf(kind, spec).split('.'), version);
}
