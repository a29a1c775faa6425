/** Loads the simulation over a copy of the product that lacks one fix. The source on disk is not touched. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build, type Plugin } from 'esbuild';
import { PATHS } from '../../infra/paths.ts';
import { FIXES } from './fixes.ts';
import type { simulate } from './simulate.ts';

/** The edited sources, by path. Throws unless each edit matches exactly once. */
export function sourcesWithout(name: string) {
  const sources = new Map<string, string>();
  for (const { file, from, to } of FIXES[name].edits) {
    const path = join(PATHS.root, file);
    const parts = (sources.get(path) ?? readFileSync(path, 'utf8')).split(from);
    if (parts.length !== 2)
      throw new Error(
        `${file} has "${from}" ${parts.length - 1} times. Update ${name} in test/simulation/fixes.ts.`,
      );
    sources.set(path, parts.join(to));
  }
  return sources;
}

export async function loadWithout(name: string): Promise<typeof simulate> {
  const sources = sourcesWithout(name);
  const edit: Plugin = {
    name: 'without',
    setup: (bundler) =>
      bundler.onLoad({ filter: /\.ts$/ }, ({ path }) =>
        sources.has(path) ? { contents: sources.get(path), loader: 'ts' } : undefined,
      ),
  };
  // Inside the package, where the bundle finds its dependencies and the template.
  const outfile = join(PATHS.root, 'node_modules', '.cache', 'simulation', `without-${name}.mjs`);
  await build({
    entryPoints: [join(PATHS.root, 'test', 'simulation', 'simulate.ts')],
    outfile,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    plugins: [edit],
  });
  return (await import(pathToFileURL(outfile).href)).simulate;
}
