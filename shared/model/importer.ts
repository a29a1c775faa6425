/** How a kind's clusters are imported from Terraform or another tool, and exported back to it. */
import type { Cluster } from './cluster.ts';
import type { Discovered } from './driver.ts';
import type { Path } from './json.ts';
import type { Attributes, Resource, SensitiveText, Source } from './source.ts';

/** Holds only what is particular to one kind. Everything else follows from the kind's schema. */
export interface Importer {
  /** The Terraform resources that are a cluster of this kind, the usual one first. */
  readonly resourceTypes?: readonly string[];
  /** The other resources that `draft` looks for in `source`. State has them all; of .tf files, only these are read. */
  readonly partTypes?: readonly string[];
  /** The Terraform modules whose inputs describe a cluster of this kind. */
  readonly modules?: readonly {
    /** Its name in the registry. A call of it becomes a `Resource` of this type, with the inputs as attributes. */
    readonly type: string;
    /** Matches the `source` of a call. */
    readonly source: RegExp;
  }[];
  /** The files of other tools that describe a cluster of this kind. */
  readonly fileFormats?: readonly FileFormat[];
  /**
   * The attributes in state that are outputs. `a.b` matches the end of a path, `.a.b` the whole of one,
   * and `a.*` every member of `a`. Positions in lists do not count.
   */
  readonly computed?: readonly string[];
  /** Values that the schema would accept, but which in state mean "not set". Keys match as in `computed`. */
  readonly unset?: Readonly<Record<string, unknown>>;
  /** Values that the provider does not send, so they mean "not set" in a .tf file too. Keys match as in `computed`. */
  readonly unsent?: Readonly<Record<string, unknown>>;
  /** The cluster's output that holds the vendor's id. */
  readonly idOutput: string;
  /** Moves and renames attributes to where the spec has them. */
  draft(attributes: Attributes, context: DraftContext): Draft;
  /** Returns the cluster as input for the tool that it came from. */
  export?(cluster: Cluster, warn: (message: string) => void): string;
}

export interface FileFormat {
  /** The `type` of the `Resource` that such a file becomes. */
  readonly type: string;
  /** The usual names of such a file, the most common first. A folder is searched for these. */
  readonly fileNames: readonly [string, ...string[]];
  /** Matches the text of such a file, whatever it is called. */
  readonly signature: RegExp;
  /** What to tell the user once the cluster is imported. */
  readonly afterImport: string;
  /** A cluster may be described by several YAML files, or a folder of them. `read` gets the rest as `more`. */
  readonly maySpanFiles?: boolean;
  /** Returns the cluster that the file describes. Throws a `SlipwayError` if it describes none. */
  read(
    file: SourceFile,
    more?: readonly SourceFile[],
  ): Pick<Resource, 'address' | 'place' | 'attributes'> & Pick<Source, 'secrets'>;
}

export interface SourceFile {
  /** The file's name in messages. */
  readonly name: string;
  /** Relative paths in the file start here. */
  readonly folder: string;
  readonly text: string;
  readonly environment: Readonly<Record<string, string | undefined>>;
  /** Parses `text`, or an expansion of it, within a manifest's limits. Throws one error that lists every problem. */
  readonly parseYaml: (text: string) => YamlDocument[];
}

export interface YamlDocument {
  /** With its aliases and merge keys resolved. */
  readonly value: unknown;
  /** Where `path` is written. For something that is missing, where its nearest parent is. */
  positionOf(path: Path): { line: number; col: number };
  /** How the scalar at `path` is written: `1.30`, where the value is 1.3. */
  spellingOf(path: Path): string | undefined;
  /** Whether the scalar at `path` is written with no quotes. */
  isPlain?(path: Path): boolean;
}

export interface DraftContext {
  readonly resource: Resource;
  readonly source: Source;
  readonly findings: Findings;
  /** Of a module call that is pinned: its `version`, or the `ref` of its Git source. */
  readonly moduleVersion?: string;
  /** The variables of the command that is converting. */
  readonly environment?: SourceFile['environment'];
  /** The cluster that an earlier draft's `liveId` named, as `Driver.discovery.describe` returns it. */
  readonly live?: Discovered;
}

export interface Draft {
  readonly name: unknown;
  readonly id?: string;
  /** Has the spec's field names, but may still have Terraform's shapes, such as a block in a list. */
  readonly spec: Attributes;
  /** The other resources that the draft was built from. */
  readonly parts?: readonly Resource[];
  /** What Terraform has to stop managing, if not the resource and its parts. */
  readonly addresses?: readonly string[];
  /** Secrets that the source does not mark as sensitive in the form in which they appear in the spec. */
  readonly sensitive?: readonly SensitiveText[];
  /** Fields for the skeleton of the connection. */
  readonly connection?: Attributes;
  /**
   * Set it to any valid version if the source names none. An import plans with it, and takes the version that the
   * driver's `NameTakenError` reports.
   */
  readonly versionToFindBy?: string;
  /**
   * Set it if the source leaves out something that the cluster knows. `import --from` and `convert --live` pass it to
   * `Driver.discovery.describe`, and call `draft` again with `live`. Only that call's findings are shown.
   */
  readonly liveId?: string;
}

export interface Findings {
  /** Something was left out or changed, and the manifest can still be used. */
  warn(path: Path, message: string): void;
  /** Something is missing from the manifest, and a person has to supply it. */
  unresolved(path: Path, message: string, place?: string): void;
}
