import { convert, type ConvertOptions } from '../../cli/convert/conversion.ts';
import { scratchFolder } from '../cli/files.ts';

/** Converts files in a folder of their own. Findings name them without that folder. */
export function converter() {
  const scratch = scratchFolder();
  let count = 0;
  return async (
    files: Record<string, string | Buffer>,
    target?: string,
    options: Partial<ConvertOptions> = {},
  ) => {
    const folder = scratch.path(String((count += 1)));
    for (const [name, contents] of Object.entries(files)) scratch.write(`${count}/${name}`, contents);
    const { source, clusters } = await convert(`${folder}/${target ?? Object.keys(files)[0]}`, {
      environment: {},
      ...options,
      varFiles: options.varFiles?.map((name) => `${folder}/${name}`),
    });
    const local = (lines: readonly string[]) => lines.map((line) => line.replaceAll(`${folder}/`, ''));
    return {
      folder,
      source,
      clusters,
      manifests: clusters.map(({ manifest }): any => manifest),
      spec: clusters[0].manifest.spec as any,
      secrets: Object.fromEntries(clusters.flatMap(({ secrets }) => [...secrets])),
      warnings: local([...source.warnings, ...clusters.flatMap(({ warnings }) => warnings)]),
      problems: local(clusters.flatMap(({ problems }) => problems)),
    };
  };
}
