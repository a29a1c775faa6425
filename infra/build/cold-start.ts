/** Plugins that shorten a function's cold start. */
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Plugin } from 'esbuild';
import { PATHS } from '../paths.ts';

/** Our modules and the AWS SDK's, which are known to be ES modules. */
const ES_MODULES = /^\..*\.ts$|^@smithy\//;

/**
 * Keeps all that `entry` loads at its start in one file, which loads quicker than many. esbuild makes a chunk for each
 * set of lazily loaded modules that share code, so each of them is made to share all of it.
 */
export function withOneStartupChunk(entry: string): Plugin {
  const namespace = 'lazy';
  return {
    name: 'with-one-startup-chunk',
    setup(build) {
      build.onResolve({ filter: ES_MODULES }, async ({ path, kind, importer, resolveDir }) => {
        if (kind !== 'dynamic-import') return null;
        const resolved = await build.resolve(path, { kind: 'import-statement', importer, resolveDir });
        return resolved.errors.length > 0 ? null : { path: resolved.path, namespace };
      });
      build.onLoad({ filter: /./, namespace }, ({ path }) => ({
        resolveDir: '/',
        contents: `
          import ${JSON.stringify(entry)};
          import * as all from ${JSON.stringify(path)};
          export * from ${JSON.stringify(path)};
          export default Reflect.get(all, 'default');`,
      }));
    },
  };
}

/** Only a manifest with a schedule or a window needs croner, so it stays a file of its own until a `Cron` is made. */
export const withLazyCroner: Plugin = {
  name: 'with-lazy-croner',
  setup(build) {
    const namespace = 'croner';
    build.onResolve({ filter: /^croner$/ }, ({ importer }) =>
      importer === join(PATHS.root, 'shared', 'model', 'cron.ts') ? { path: 'lazy', namespace } : null,
    );
    build.onLoad({ filter: /^lazy$/, namespace }, () => ({
      resolveDir: PATHS.root,
      contents: `export function Cron(...args) { return new (require('croner').Cron)(...args); }`,
    }));
    build.onLoad({ filter: /\/croner\.cjs$/ }, async ({ path }) => ({
      contents: await readFile(path),
      loader: 'copy',
    }));
  },
};

/**
 * Few steps scan for readiness, so its rules and the YAML parser are loaded by the first scan. An `import()` in the
 * engine itself would take real time in the simulation, whose runs could then not be replayed.
 */
export const withLazyScan: Plugin = {
  name: 'with-lazy-scan',
  setup(build) {
    const namespace = 'scan';
    const folder = join(PATHS.root, 'shared', 'engine', 'readiness');
    build.onResolve({ filter: /^\.\/scan\.ts$/ }, ({ importer }) =>
      importer === join(folder, 'upgrade.ts') ? { path: 'lazy', namespace } : null,
    );
    build.onLoad({ filter: /^lazy$/, namespace }, () => ({
      resolveDir: folder,
      contents: `export const scanReadiness = async (...args) => (await import('./scan.ts')).scanReadiness(...args);`,
    }));
  },
};

/** Importing `node:process` reads all its members, which opens stdin. The AWS SDK imports two of them. */
export const withGlobalProcess: Plugin = {
  name: 'with-global-process',
  setup(build) {
    const namespace = 'process';
    build.onResolve({ filter: /^node:process$/ }, ({ path, importer }) =>
      importer.includes('@aws-sdk') ? { path, namespace } : null,
    );
    build.onLoad({ filter: /./, namespace }, () => ({
      contents: 'export const { env, versions } = process;',
    }));
  },
};
