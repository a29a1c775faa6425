/** Finds the kind that imports a Terraform resource, a module or another tool's file. */
import { SlipwayError } from '../../shared/model/errors.ts';
import type { FileFormat, Importer } from '../../shared/model/importer.ts';
import { load, type Kind, type Kinds } from '../../shared/model/kind.ts';

export interface KindImporter {
  readonly kind: Kind;
  readonly importer: Importer;
}

export async function importerOf({ name, importer }: Kind): Promise<Importer> {
  if (importer) return load(importer);
  throw new SlipwayError(
    'invalid',
    `The kind ${name} has no importer, so its clusters cannot be converted or exported. ` +
      'To adopt one, write its manifest and run `slipway import -f FILE --id ID`.',
  );
}

export interface Importers {
  readonly fileFormats: readonly FileFormat[];
  /** The modules whose inputs describe a cluster. */
  readonly modules: NonNullable<Importer['modules']>;
  /** The usual type of each kind's clusters. */
  readonly usualTypes: readonly string[];
  /** The Terraform resources that belong to a cluster without being one. */
  readonly partTypes: ReadonlySet<string>;
  /** By each type of `Resource` that is a cluster. */
  readonly byType: ReadonlyMap<string, KindImporter>;
}

/** Skips the kinds that have none. */
export async function loadImporters(kinds: Kinds): Promise<Importers> {
  const importable = kinds.filter(({ importer }) => importer);
  const all = await Promise.all(importable.map(async (kind) => ({ kind, importer: await importerOf(kind) })));
  return {
    fileFormats: all.flatMap(({ importer }) => importer.fileFormats ?? []),
    modules: all.flatMap(({ importer }) => importer.modules ?? []),
    usualTypes: all.flatMap(({ importer }) => typesOf(importer).slice(0, 1)),
    partTypes: new Set(all.flatMap(({ importer }) => importer.partTypes ?? [])),
    byType: new Map(all.flatMap((each) => typesOf(each.importer).map((type) => [type, each]))),
  };
}

function typesOf({ resourceTypes = [], modules = [], fileFormats = [] }: Importer): string[] {
  return [...resourceTypes, ...[...modules, ...fileFormats].map(({ type }) => type)];
}
