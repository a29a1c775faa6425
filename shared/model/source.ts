/** What every reader makes of its files, whatever their format. */
import { isRecord, type Path } from './json.ts';

export type Attributes = Record<string, unknown>;

/** One instance of a Terraform resource, a call of a known module, or the cluster in a k0sctl file. */
export interface Resource {
  readonly type: string;
  /** Terraform's address, such as `module.prod["eu"].hopsworksai_cluster.main[0]`. */
  readonly address: string;
  /** The address of its module instance; empty in the root module. */
  readonly module: string;
  /** The file, and the line where there is one. */
  readonly place: string;
  readonly attributes: Attributes;
  readonly sensitive?: readonly SensitiveText[];
}

export interface SensitiveText {
  readonly text: string;
  /** Terraform marks a whole block when one thing in it is sensitive, and does not say which. */
  readonly byAssociation: boolean;
}

export interface Source {
  readonly format: 'state' | 'configuration' | 'k0sctl';
  readonly resources: readonly Resource[];
  readonly warnings: readonly string[];
  /** The values, where known, behind the `${secret:NAME}` that the reader wrote for sensitive variables. */
  readonly secrets?: ReadonlyMap<string, string>;
}

/** Stands where a value could not be worked out, so that it is reported and never guessed. */
export class Unknown {
  readonly reason: string;
  readonly place: string | undefined;

  constructor(reason: string, place?: string) {
    this.reason = reason;
    this.place = place;
  }
}

export function isMapping(value: unknown): value is Attributes {
  return isRecord(value) && !(value instanceof Unknown);
}

export function unknownsIn(value: unknown, path: Path = []): { path: Path; unknown: Unknown }[] {
  if (value instanceof Unknown) return [{ path, unknown: value }];
  if (Array.isArray(value)) return value.flatMap((item, index) => unknownsIn(item, [...path, index]));
  if (!isRecord(value)) return [];
  return Object.entries(value).flatMap(([key, item]) => unknownsIn(item, [...path, key]));
}

/** A block's members. Terraform keeps a block in a list, even one that may appear only once. */
export function blockOf(value: unknown): Attributes {
  const block: unknown = Array.isArray(value) ? value[0] : value;
  return isMapping(block) ? block : {};
}

/** Rewrites each block of a list, or a lone one. Anything else stays, for the schema to judge. */
export function mapBlocks(value: unknown, rewrite: (block: Attributes) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item: unknown) => (isMapping(item) ? rewrite(item) : item));
  return isMapping(value) ? rewrite(value) : value;
}

export function textOf(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function instanceKey(key: string | number | undefined): string {
  return key === undefined ? '' : `[${JSON.stringify(key)}]`;
}

export function addressIn(module: string, name: string): string {
  return module === '' ? name : `${module}.${name}`;
}
