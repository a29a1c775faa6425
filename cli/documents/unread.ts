/** Looks for manifests in the subfolders that a command did not read. */
import { stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { SlipwayError } from '../../shared/model/errors.ts';
import { valueAt } from '../../shared/model/json.ts';
import { filesBelow, type Listing } from './folders.ts';
import { Sources } from './sources.ts';

/** Those that hold one, or may. `extended` has the absolute paths of the files that manifests extend. */
export async function foldersWithUnreadManifests(
  { files, skipped }: Listing,
  extended: ReadonlySet<string>,
): Promise<string[]> {
  const read = new Set(files.map((file) => resolve(file)));
  // These files do not count towards the command's own limit.
  const sources = new Sources();

  async function mayHoldManifest(file: string): Promise<boolean> {
    // A pipe may never end.
    if (read.has(resolve(file)) || !(await stat(file)).isFile()) return false;
    const parsed = await sources.parse(file);
    if (parsed instanceof SlipwayError || parsed.problems.length > 0) return true;
    return parsed.documents.some(({ value }) => {
      const has = (key: string): boolean => (valueAt(value, [key]) ?? null) !== null;
      return has('name') ? has('kind') || has('extends') : has('extends') && !extended.has(resolve(file));
    });
  }

  async function mayHoldAny(folder: string): Promise<boolean> {
    for await (const file of filesBelow(folder)) if (await mayHoldManifest(file)) return true;
    return false;
  }

  const found: string[] = [];
  // Nobody asked for these folders, so one that cannot be searched must not fail the command.
  for (const folder of skipped) if (await mayHoldAny(folder).catch(() => true)) found.push(folder);
  return found;
}
