import { dirname, resolve } from 'node:path';
import { SlipwayError } from '../../shared/model/errors.ts';
import { stringsIn, type Path } from '../../shared/model/json.ts';
import type { Kind } from '../../shared/model/kind.ts';
import type { Manifest } from '../../shared/model/manifest.ts';
import type { LocalFile } from '../../shared/model/services.ts';
import type { LocalFiles } from './local-files.ts';
import type { Merged } from './merge.ts';
import { placeOf, problemAt, type PlacedProblem } from './places.ts';

export interface Attached {
  readonly manifest: Manifest;
  /** The SHA-256 of each local file that it names. */
  readonly hashes: ReadonlySet<string>;
  readonly problems: PlacedProblem[];
}

/** Lets the kind put the hashes of local files in the spec. A path starts from the file in which it is written. */
export async function attachFiles(
  manifest: Manifest,
  merged: Merged,
  kind: Kind,
  files: LocalFiles,
): Promise<Attached> {
  const hashes = new Set<string>();
  const problems: PlacedProblem[] = [];
  const folderOf = (path: Path): string => dirname(merged.holderOf(path).file);
  function report(path: Path, error: unknown): LocalFile[] {
    if (!(error instanceof SlipwayError)) throw error;
    problems.push(problemAt(merged.holderOf(path), path, error.message));
    // Finding nothing lets the kind continue, so that every missing file is reported at once.
    return [];
  }

  let strings: ReturnType<typeof stringsIn> | undefined;
  async function find(pattern: string): Promise<LocalFile[]> {
    // A kind gives only the text of a path, so its place is found by that text.
    strings ??= stringsIn({ spec: manifest.spec });
    const [path = ['spec'], ...others] = strings.filter(({ text }) => text === pattern).map((at) => at.path);
    const rival = others.find(
      (other) => resolve(folderOf(other), pattern) !== resolve(folderOf(path), pattern),
    );
    if (rival) {
      const message =
        `is also written at ${placeOf(merged.holderOf(rival), rival)}, so it is not clear which folder it starts from; ` +
        'put ./ before one that is a path';
      return report(path, new SlipwayError('invalid', message));
    }
    const found = await files.find(folderOf(path), pattern).catch((error: unknown) => report(path, error));
    for (const { sha256 } of found) hashes.add(sha256);
    return found;
  }

  try {
    const spec = (await kind.attachFiles?.(manifest.spec, find)) ?? manifest.spec;
    return { manifest: { ...manifest, spec }, hashes, problems };
  } catch (error) {
    if (problems.length === 0) report(['spec'], error);
    return { manifest, hashes, problems };
  }
}
