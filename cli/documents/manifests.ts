/** Reads the manifests of one command. A problem with one is kept with it, and does not stop the others. */
import { resolve } from 'node:path';
import { SlipwayError } from '../../shared/model/errors.ts';
import { valueAt } from '../../shared/model/json.ts';
import type { Kinds } from '../../shared/model/kind.ts';
import { LIMITS } from '../../shared/model/limits.ts';
import { KINDS } from '../kinds.ts';
import { size } from '../render/text.ts';
import { extend, type Extended } from './bases.ts';
import { checkDocument, described } from './check.ts';
import type { Entry, InvalidEntry } from './entries.ts';
import { displayName } from './files.ts';
import { listFiles } from './folders.ts';
import { LocalFiles } from './local-files.ts';
import { withNamesChecked } from './names.ts';
import { inFile, problemAt, type Layer, type PlacedProblem } from './places.ts';
import { Sources } from './sources.ts';
import { foldersWithUnreadManifests } from './unread.ts';
import type { ParsedFile } from './yaml.ts';

export interface Reading {
  /** At least one, in the order of the files. */
  readonly entries: Entry[];
  /** The files at the paths that have no entry, because they are only bases. */
  readonly bases: string[];
  /** The subfolders that were not read, and seem to hold manifests. */
  readonly unread: string[];
}

/** A document, or the part of a file that gave none. */
type Item = Extended | InvalidEntry;

export async function readEntries(
  paths: readonly string[],
  isRecursive: boolean,
  kinds: Kinds = KINDS,
): Promise<Reading> {
  const listing = await listFiles(paths, isRecursive);
  const sources = new Sources();
  // All are parsed before any is validated, so that too many documents are refused quickly.
  for (const file of listing.files) await sources.parse(file);
  const items: Item[] = [];
  for (const file of listing.files) items.push(...(await itemsIn(file, sources)));

  const extended = extendedFiles(items.filter(isDocument));
  const files = new LocalFiles();
  const bases: string[] = [];
  const checked: { entry: Entry; layer?: Layer }[] = [];
  for (const item of items) {
    if (!isDocument(item)) checked.push({ entry: item });
    else if (!hasName(item) && extended.has(resolve(item.layer.file))) bases.push(item.layer.file);
    else checked.push({ entry: await checkDocument(item, kinds, files), layer: item.layer });
  }
  const unread = await foldersWithUnreadManifests(listing, extended);
  if (checked.length === 0) throw noManifestIn(paths, unread);
  return { entries: withNamesChecked(checked), bases, unread };
}

function noManifestIn(paths: readonly string[], unread: readonly string[]): SlipwayError {
  const advice =
    unread.length > 0
      ? 'Pass -R to read the subfolders, which hold some.'
      : 'Give a YAML or JSON file, or a folder that has such files directly inside it.';
  return new SlipwayError(
    'invalid',
    `There is no manifest in ${paths.map(displayName).join(', ')}. ${advice}`,
  );
}

function isDocument(item: Item): item is Extended {
  return 'layer' in item;
}

function hasName({ layer, merged }: Extended): boolean {
  return (valueAt((merged ?? layer.document).value, ['name']) ?? null) !== null;
}

/** The absolute paths of the bases of manifests. Files with no name that only extend each other are not among them. */
function extendedFiles(documents: readonly Extended[]): Set<string> {
  const basesOf = (some: readonly Extended[]): Set<string> =>
    new Set(some.flatMap(({ bases }) => bases.map((file) => resolve(file))));
  const all = basesOf(documents);
  return basesOf(documents.filter((each) => hasName(each) || !all.has(resolve(each.layer.file))));
}

async function itemsIn(file: string, sources: Sources): Promise<Item[]> {
  const parsed = await sources.parse(file);
  if (parsed instanceof SlipwayError) return [{ file, problems: [{ file, text: parsed.message }] }];

  const items = unparsedParts(file, parsed);
  let fileBytes = 0;
  for (const document of parsed.documents) {
    const layer = { file, document };
    const item = await extend(layer, sources);
    const tooLarge = (what: string, limit: number): PlacedProblem =>
      problemAt(layer, [], `the ${what} is larger than the limit of ${size(limit)}, counting bases in full`);
    const bytes = item.bases.length === 0 ? 0 : Buffer.byteLength(JSON.stringify(item.merged?.value ?? {}));
    fileBytes += bytes;
    if (fileBytes > LIMITS.manifestFileBytes)
      return [{ file, problems: described([tooLarge('file', LIMITS.manifestFileBytes)]) }];
    if (bytes > LIMITS.manifestBytes) item.problems.push(tooLarge('document', LIMITS.manifestBytes));
    items.push({ line: document.positionOf([]).line, item });
  }
  return items.sort((a, b) => a.line - b.line).map(({ item }) => item);
}

/** An entry for each problem that left no document, such as a syntax error. */
function unparsedParts(file: string, { documents, problems }: ParsedFile): { line: number; item: Item }[] {
  const inDocuments = new Set(documents.flatMap((document) => document.problems));
  return problems
    .filter((problem) => !inDocuments.has(problem))
    .map((problem) => ({ line: problem.line, item: { file, problems: described(inFile(file, [problem])) } }));
}
