import { readFile, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Script } from 'node:vm';
import { build } from 'esbuild';
import { PATHS } from '../paths.ts';

type Start = (require: NodeJS.Require, url: string, isLaunched: boolean) => void;

/** cli/quick.ts as a script whose value is a `Start`. Node 20 can cache a script's code, and not a module's. */
export async function bundleQuickCli(): Promise<void> {
  const outfile = join(PATHS.cli, 'quick.js');
  await build({
    absWorkingDir: PATHS.root,
    entryPoints: ['cli/quick.ts'],
    outfile,
    bundle: true,
    format: 'cjs',
    platform: 'node',
    target: 'node20',
    mainFields: ['module', 'main'],
    minifySyntax: true,
    minifyWhitespace: true,
    lineLimit: 200,
    // These commands never prompt, and never read a manifest, which would bring in every kind.
    external: ['@clack/prompts', '*/kinds/all.ts'],
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': 'scriptUrl' },
    banner: { js: '(function (require, scriptUrl, isLaunched) {' },
    footer: { js: '})' },
    logLevel: 'warning',
  });

  // V8 compiles a function when it is first called, so the cache is taken after a start.
  const script = new Script(await readFile(outfile, 'latin1'), { filename: 'quick.js' });
  (script.runInThisContext() as Start)(createRequire(outfile), pathToFileURL(outfile).href, false);
  await writeFile(join(PATHS.cli, 'quick.cache'), script.createCachedData());
}
