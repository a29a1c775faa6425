import type { Cluster } from './cluster.ts';
import type { Path } from './json.ts';
import type { Attributes, Resource, SensitiveText, Source } from './source.ts';

/** What is particular to one kind. Everything else follows from the kind's schema. */
export interface Converter {
  readonly kind: string;
  /** The types of `Resource` that are a cluster of this kind. The Terraform resource comes first. */
  readonly types: readonly string[];
  /**
   * The attributes in state that are outputs. `a.b` matches the end of a path, `.a.b` the whole of one,
   * and `a.*` every member of `a`. Positions in lists do not count.
   */
  readonly computed?: readonly string[];
  /** Values that the schema would accept, but which in state mean "not set". Keys match as in `computed`. */
  readonly unset?: Readonly<Record<string, unknown>>;
  /** The output that holds the vendor's id. */
  readonly idOutput: string;
  /** Moves and renames whatever the spec has elsewhere than the source. */
  draft(attributes: Attributes, context: DraftContext): Draft;
  /** The cluster, for the tool that it came from. */
  export(cluster: Cluster, warn: (message: string) => void): string;
}

export type Importer = Converter;

export interface DraftContext {
  readonly resource: Resource;
  readonly source: Source;
  readonly findings: Findings;
}

export interface Draft {
  readonly name: unknown;
  readonly id?: string;
  /** In the spec's words, but still in Terraform's shapes. */
  readonly spec: Attributes;
  /** The other resources that went into it. */
  readonly parts?: readonly Resource[];
  /** What Terraform has to let go of, if not the resource and its parts. */
  readonly addresses?: readonly string[];
  /** Secrets that the source does not mark in the form that the spec has them in. */
  readonly sensitive?: readonly SensitiveText[];
  /** Fields for the skeleton of the connection. */
  readonly connection?: Attributes;
}

export interface Findings {
  /** Something was left out or changed, and the manifest can still be used. */
  warn(path: Path, message: string): void;
  /** Something is missing from the manifest, and a person has to supply it. */
  unresolved(path: Path, message: string, place?: string): void;
}
