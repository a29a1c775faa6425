/** What a reader returns, whether it read Terraform's state, .tf files or another tool's file. */
import { isRecord, type Path } from './json.ts';

export type Attributes = Record<string, unknown>;

/** One instance of a Terraform resource, a call of a known module, or the cluster in another tool's file. */
export interface Resource {
  readonly type: string;
  /** Terraform's address, such as `module.prod["eu"].aws_eks_cluster.main[0]`. */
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
  /** It is only inside a sensitive block. Terraform marks a whole block if anything in it is sensitive. */
  readonly byAssociation: boolean;
}

export interface Source {
  /** Terraform's state, its .tf files, or a file that an importer reads itself. */
  readonly format: 'state' | 'configuration' | 'file';
  /** What to tell the user after an import, in place of the instructions for Terraform. */
  readonly afterImport?: string;
  readonly resources: readonly Resource[];
  readonly warnings: readonly string[];
  /** The values, where known, behind the `${secret:NAME}` that the reader wrote for sensitive variables. */
  readonly secrets?: ReadonlyMap<string, string>;
}

/** Takes the place of a value that could not be evaluated, so that it is reported and never guessed. */
export class Unknown {
  readonly reason: string;
  readonly place: string | undefined;
  /** The Terraform reference that could not be resolved, if that is the cause: `['module', 'vpc', 'id']`. */
  readonly reference: readonly string[] | undefined;

  constructor(reason: string, place?: string, reference?: readonly string[]) {
    this.reason = reason;
    this.place = place;
    this.reference = reference;
  }
}

/** Whether the value is a block or a map, and not `Unknown`. */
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

/** Rewrites each block of a list, or a single block. Other values are left for the schema to validate. */
export function mapBlocks(value: unknown, rewrite: (block: Attributes) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item: unknown) => (isMapping(item) ? rewrite(item) : item));
  return isMapping(value) ? rewrite(value) : value;
}

/** Returns undefined for empty text, and for anything that is not text. */
export function textOf(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

/** Returns an empty list for anything that is not a list. */
export function itemsOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
