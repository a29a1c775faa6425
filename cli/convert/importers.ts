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

export class Importers {
  readonly fileFormats: readonly FileFormat[];
  readonly #all: readonly KindImporter[];
  readonly #byType: ReadonlyMap<string, KindImporter>;

  /** Skips the kinds that have none. */
  static async load(kinds: Kinds): Promise<Importers> {
    const importable = kinds.filter(({ importer }) => importer);
    return new Importers(
      await Promise.all(importable.map(async (kind) => ({ kind, importer: await importerOf(kind) }))),
    );
  }

  private constructor(all: readonly KindImporter[]) {
    this.#all = all;
    this.#byType = new Map(all.flatMap((each) => typesOf(each.importer).map((type) => [type, each])));
    this.fileFormats = all.flatMap(({ importer }) => importer.fileFormats ?? []);
  }

  /** The usual type of each kind's clusters. */
  get usualTypes(): string[] {
    return this.#all.flatMap(({ importer }) => typesOf(importer).slice(0, 1));
  }

  /** Returns undefined for a type of `Resource` that is not a cluster. */
  ofType(type: string): KindImporter | undefined {
    return this.#byType.get(type);
  }

  /** The type of `Resource` that a call of this module is, if its inputs describe a cluster. */
  typeOfModule(source: string): string | undefined {
    const modules = this.#all.flatMap(({ importer }) => importer.modules ?? []);
    return modules.find((module) => module.source.test(source))?.type;
  }
}

function typesOf({ resourceTypes = [], modules = [], fileFormats = [] }: Importer): string[] {
  return [...resourceTypes, ...[...modules, ...fileFormats].map(({ type }) => type)];
}
