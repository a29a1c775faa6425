import type * as z from 'zod';
import type { Driver, Power } from './driver.ts';
import { SlipwayError } from './errors.ts';
import type { FindLocalFiles, Task } from './services.ts';

export type Spec = Record<string, unknown>;

/**
 * What is known of a kind without calling its vendor. The API and the CLI load this much; only a step
 * loads the driver.
 */
export interface Kind<S extends Spec = Spec> {
  readonly name: string;
  /** The product's name, as people write it. */
  readonly title: string;
  /** Must accept its own output: stored specs are parsed again once their secrets are filled. */
  readonly spec: z.ZodType<S>;
  /** A strict object of the connection's fields besides `kind` and `secrets`. */
  readonly connection: z.ZodObject;
  /** The connection's fields that are not secret. Every other value in it is masked in messages. */
  readonly publicConnectionFields: readonly string[];
  /** Present on kinds that can stop and start. Answers what a spec asks for, if it asks. */
  requestedPower?(spec: S): Power | undefined;
  /** The version to show in a list. Without this, it is `spec.version`. */
  versionOf?(spec: S): string | undefined;
  readonly tasks?: readonly Task[];
  /** Whether its driver uses the vault. */
  readonly keepsSecrets?: boolean;
  /** Runs in the CLI: the spec with the local files that it names replaced by their hashes. */
  attachFiles?(spec: S, find: FindLocalFiles): Promise<S>;
  loadDriver(): Promise<Driver>;
}

export function versionOf(kind: Kind | undefined, spec: Spec): string | undefined {
  return kind?.versionOf?.(spec) ?? (typeof spec.version === 'string' ? spec.version : undefined);
}

export type Kinds = readonly Kind[];
/** How to load each kind, by its name. */
export type KindRegistry = Readonly<Record<string, () => Promise<Kind>>>;

export function kindNamed(kinds: Kinds, name: string): Kind {
  const kind = kinds.find((candidate) => candidate.name === name);
  if (!kind) throw noSuchKind(name);
  return kind;
}

/** For what has to work on a stored cluster even when this version lacks its kind. */
export async function loadKindIfKnown(registry: KindRegistry, name: string): Promise<Kind | undefined> {
  return Object.hasOwn(registry, name) ? registry[name]?.() : undefined;
}

export async function loadKind(registry: KindRegistry, name: string): Promise<Kind> {
  const kind = await loadKindIfKnown(registry, name);
  if (!kind) throw noSuchKind(name);
  return kind;
}

export function loadKinds(registry: KindRegistry): Promise<Kinds> {
  return Promise.all(Object.values(registry).map((load) => load()));
}

function noSuchKind(name: string): SlipwayError {
  return new SlipwayError('invalid', `This version of Slipway has no kind named "${name}".`);
}
