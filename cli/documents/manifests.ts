import { KINDS } from '../../shared/kinds/registry.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import type { Kinds } from '../../shared/model/kind.ts';
import { LIMITS } from '../../shared/model/limits.ts';
import { manifestSchemaFor, type Manifest } from '../../shared/model/manifest.ts';
import { displayName, listFiles, readText } from './files.ts';
import { errorListing, readDocuments, type Format, type Reading } from './read.ts';

/** The manifests at `paths`, with their defaults. Throws one error that lists every problem in all of them. */
export async function readManifests(paths: readonly string[], kinds: Kinds = KINDS): Promise<Manifest[]> {
  const format: Format<Manifest> = {
    maxBytes: LIMITS.manifestBytes,
    schemaFor: (document) => manifestSchemaFor(document, kinds),
  };
  const readings: Reading<Manifest>[] = [];
  for (const file of await listFiles(paths)) readings.push(await readFile(file, format));

  const documents = readings.flatMap((reading) => reading.documents);
  const problems = readings.flatMap((reading) => reading.problems);
  const placeOfName = new Map<string, string>();
  for (const document of documents) {
    const { name } = document.value;
    const place = document.placeOf(['name']);
    const earlier = placeOfName.get(name);
    if (earlier) problems.push(`${place} name: "${name}" is already the name of the manifest at ${earlier}`);
    else placeOfName.set(name, place);
  }

  if (problems.length > 0) throw errorListing(problems);
  if (documents.length === 0) {
    throw new SlipwayError(
      'invalid',
      `There is no manifest in ${paths.map(displayName).join(', ')}. ` +
        'Give a YAML or JSON file, or a folder that has such files directly inside it.',
    );
  }
  return documents.map(({ value }) => value);
}

async function readFile(file: string, format: Format<Manifest>): Promise<Reading<Manifest>> {
  try {
    return readDocuments(displayName(file), await readText(file), format);
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    return { documents: [], problems: [error.message] };
  }
}
