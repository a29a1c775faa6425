/** Follows `extends` from a document to its last base, and merges them. */
import { stat } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { SlipwayError } from '../../shared/model/errors.ts';
import { isRecord, valueAt } from '../../shared/model/json.ts';
import { displayName, pathFrom, unreadable } from './files.ts';
import { emptiedKeys, merge, type Merged } from './merge.ts';
import { inFile, problemAt, type Layer, type PlacedProblem } from './places.ts';
import type { Sources } from './sources.ts';

const MAX_BASES = 32;
const EXTENDS = ['extends'];

export interface Extended {
  readonly layer: Layer;
  /** The files of its bases, nearest first, as far as they could be read. */
  readonly bases: string[];
  /** Absent if a base could not be read. */
  readonly merged?: Merged;
  /** What is wrong before any schema is applied, in the document or in its bases. */
  readonly problems: PlacedProblem[];
}

export async function extend(layer: Layer, sources: Sources): Promise<Extended> {
  const chain = [layer];
  let next = await baseOf(layer, chain, sources);
  while (next && !Array.isArray(next)) {
    chain.push(next);
    next = await baseOf(next, chain, sources);
  }

  const bases = chain.slice(1).map(({ file }) => file);
  const problems = chain.flatMap(({ file, document }) => inFile(file, document.problems));
  if (next) return { layer, bases, problems: [...problems, ...next] };

  let merged: Merged | undefined;
  for (const each of chain.toReversed()) {
    for (const path of merged ? emptiedKeys(each, merged) : []) {
      const message = "is empty; delete the key to keep the base's value, or write null to remove that";
      problems.push(problemAt(each, path, message));
    }
    merged = merge(each, merged);
  }
  return { layer, bases, merged, problems };
}

/** The base of `layer`, which is the last of `chain`, or why it cannot be read. Undefined if it has none. */
async function baseOf(
  layer: Layer,
  chain: readonly Layer[],
  sources: Sources,
): Promise<Layer | PlacedProblem[] | undefined> {
  const written = valueAt(layer.document.value, EXTENDS);
  if (written === undefined) return undefined;
  const refuse = (message: string): PlacedProblem[] => [problemAt(layer, EXTENDS, message)];
  if (typeof written !== 'string' || written === '')
    return refuse('must be the path of one file, which may extend another in turn');

  // The folder of standard input is the working directory.
  const file = pathFrom(dirname(layer.file), written);
  const parsed = (await whyNotAFile(file)) ?? (await sources.parse(file));
  if (parsed instanceof SlipwayError) return refuse(parsed.message);
  const [document, ...others] = parsed.documents;
  if (parsed.problems.length > (document?.problems.length ?? 0)) return inFile(file, parsed.problems);
  if (!document || others.length > 0)
    return refuse(`${file} must hold one document to be a base, and holds ${parsed.documents.length}`);
  if (!isRecord(document.value)) return refuse(`${file} must hold a mapping to be a base`);

  const start = chain.findIndex((each) => resolve(each.file) === resolve(file));
  if (start >= 0) {
    const cycle = [...chain.slice(start).map((each) => displayName(each.file)), file];
    return refuse(`makes a cycle: ${cycle.join(' → ')}`);
  }
  if (chain.length > MAX_BASES) return refuse(`goes past the limit of ${MAX_BASES} bases for one manifest`);
  return { file, document };
}

/** A pipe or a device may never end. */
function whyNotAFile(path: string): Promise<SlipwayError | undefined> {
  return stat(path).then(
    (found) => (found.isFile() ? undefined : new SlipwayError('invalid', `${path} is not a regular file.`)),
    (error: unknown) => unreadable(path, error),
  );
}
