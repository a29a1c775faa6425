import { dirname } from 'node:path';
import { SlipwayError } from '../../shared/model/errors.ts';
import type { LocalFile } from '../../shared/model/services.ts';
import { formatPath, stringsIn } from '../../shared/model/json.ts';
import { kindNamed, type Kinds } from '../../shared/model/kind.ts';
import { LIMITS } from '../../shared/model/limits.ts';
import { manifestSchemaFor, type Manifest } from '../../shared/model/manifest.ts';
import { KINDS } from '../kinds.ts';
import { displayName, listFiles, readLenientText } from './files.ts';
import { LocalFiles } from './local-files.ts';
import { errorListing, readDocuments, type Reading, type ValidDocument } from './read.ts';
import { YamlParser, type ParsedFile } from './yaml.ts';

/**
 * The manifests at `paths`, with their defaults and the hashes of the local files that they name, which
 * `files` collects. Throws one error that lists every problem in all of them.
 */
export async function readManifests(
  paths: readonly string[],
  kinds: Kinds = KINDS,
  files: LocalFiles = new LocalFiles(),
): Promise<Manifest[]> {
  const readings: Reading<Manifest>[] = [];
  for (const [file, parsed] of await parseFiles(paths)) {
    if (parsed instanceof SlipwayError) {
      readings.push({ documents: [], problems: [parsed.message] });
      continue;
    }
    const { documents, problems } = await readDocuments(displayName(file), parsed, {
      schemaFor: (document) => manifestSchemaFor(document, kinds),
    });
    readings.push({ documents: [], problems });
    // The folder of `-` is the working directory.
    for (const document of documents) readings.push(await attachFiles(document, dirname(file), kinds, files));
  }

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

/** All are parsed before any is validated, so that too many documents are refused quickly. */
async function parseFiles(paths: readonly string[]): Promise<Map<string, ParsedFile | SlipwayError>> {
  const parser = new YamlParser(LIMITS.manifestBytes);
  const parsed = new Map<string, ParsedFile | SlipwayError>();
  for (const file of await listFiles(paths)) {
    const text = await readLenientText(file).catch((error: unknown) => {
      if (error instanceof SlipwayError) return error;
      throw error;
    });
    parsed.set(file, typeof text === 'string' ? parser.parse(displayName(file), text) : text);
  }
  return parsed;
}

async function attachFiles(
  document: ValidDocument<Manifest>,
  folder: string,
  kinds: Kinds,
  files: LocalFiles,
): Promise<Reading<Manifest>> {
  const { value: manifest } = document;
  const problems = new Set<string>();
  function report(error: unknown, pattern?: string): void {
    if (!(error instanceof SlipwayError)) throw error;
    const path = ['spec', ...(stringsIn(manifest.spec).find(({ text }) => text === pattern)?.path ?? [])];
    problems.add(`${document.placeOf(path)} ${formatPath(path)}: ${error.message}`);
  }

  // A pattern that fails finds nothing, so that the kind continues and every missing file is reported at once.
  const find = (pattern: string): Promise<LocalFile[]> =>
    files.find(folder, pattern).catch((error: unknown) => {
      report(error, pattern);
      return [];
    });
  try {
    const spec = (await kindNamed(kinds, manifest.kind).attachFiles?.(manifest.spec, find)) ?? manifest.spec;
    return { documents: [{ ...document, value: { ...manifest, spec } }], problems: [...problems] };
  } catch (error) {
    if (problems.size === 0) report(error);
    return { documents: [document], problems: [...problems] };
  }
}
