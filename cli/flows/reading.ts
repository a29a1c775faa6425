/** Reads a command's manifests. It imports YAML and every kind's schema, so commands load it on demand. */
import { printWarning } from '../convert/reporting.ts';
import { readEntries } from '../documents/manifests.ts';
import type { Entry } from '../documents/entries.ts';
import { paint, printable, someOf } from '../render/text.ts';
import { printProgress } from '../terminal.ts';

export { allValid } from '../documents/entries.ts';

export interface ManifestPaths {
  readonly file: readonly string[];
  readonly recursive?: boolean;
}

/** Says on stderr what it leaves out, so that no manifest is skipped in silence. */
export async function read({
  file,
  recursive,
}: ManifestPaths): Promise<{ entries: Entry[]; warnings: string[] }> {
  const { entries, bases, unread } = await readEntries(file, recursive === true);
  if (bases.length > 0)
    printProgress(paint('dim', printable(`Read only as a base, having no name: ${someOf(bases)}`)));
  const warnings =
    unread.length > 0
      ? [`The manifests in ${someOf(unread)} were not read. Pass -R to read subfolders.`]
      : [];
  for (const warning of warnings) printWarning(warning);
  return { entries, warnings };
}
