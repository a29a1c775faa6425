/** Bundles the Lambda functions: at build time with the built-in kinds, and at synthesis with any others. */
import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Plugin } from 'esbuild';
import { FUNCTION_NAMES, TABLE_ROLLBACK } from '../../functions/environment.ts';
import { KINDS } from '../../shared/kinds/index.ts';
import { PATHS } from '../paths.ts';
import { withGlobalProcess, withLazyCroner, withLazyScan, withOneStartupChunk } from './cold-start.ts';
import { buildInto, SELF_CONTAINED } from './esbuild.ts';

/** Where a kind is exported. `file` is an absolute path. */
export interface KindExport {
  readonly file: string;
  readonly exportName: string;
}

export function builtInExport(name: string): KindExport {
  return { file: join(PATHS.root, 'shared', 'kinds', name, 'kind.ts'), exportName: 'default' };
}

/** Makes a folder for each function in `outdir`. */
export async function bundleFunctions(
  outdir: string = PATHS.functions,
  kinds: readonly KindExport[] = KINDS.map(({ name }) => builtInExport(name)),
): Promise<void> {
  const builds = [...FUNCTION_NAMES, TABLE_ROLLBACK].map((name) => {
    const entry = join(PATHS.root, 'functions', name, 'lambda.ts');
    return buildInto(join(outdir, name), {
      ...SELF_CONTAINED,
      minifyIdentifiers: true,
      entryPoints: { index: entry },
      outExtension: { '.js': '.mjs' },
      alias: {
        '@aws-sdk/credential-provider-node': './functions/aws-credentials.ts',
        // The engine and every kind share one copy of the SDK, so that `instanceof` works between them.
        'slipway/kind': PATHS.sdk,
      },
      plugins: [
        withKinds(kinds),
        withOneStartupChunk(entry),
        withLazyCroner,
        withLazyScan,
        withGlobalProcess,
      ],
    });
  });
  await Promise.all(builds);
}

/** Puts these kinds in place of the list of built-in ones, and leaves out the parts that no function uses. */
function withKinds(kinds: readonly KindExport[]): Plugin {
  const contents = [
    ...kinds.map(
      ({ file, exportName }, index) =>
        `import { ${JSON.stringify(exportName)} as kind${index} } from ${JSON.stringify(file)};`,
    ),
    `export const KINDS = [${kinds.map((_kind, index) => `kind${index}`).join()}];`,
  ].join('\n');
  const modules = kinds.map(({ file }) => realpathSync(file));
  const isLibrary = (file: string): boolean => file.includes('node_modules') && !modules.includes(file);
  return {
    name: 'with-kinds',
    setup(build) {
      const list = { path: 'list', namespace: 'kinds' };
      build.onResolve({ filter: /\/shared\/kinds\/index\.ts$/ }, () => list);
      build.onLoad({ filter: /^list$/, namespace: 'kinds' }, () => ({ contents, resolveDir: PATHS.root }));

      // No function runs a simulator or an importer, so an `import()` of either is not followed, except in a library.
      build.onResolve({ filter: /^\..*\/(simulator|importer)(\/|\.|$)/ }, ({ kind, importer }) =>
        kind === 'dynamic-import' && !isLibrary(importer) ? { external: true } : null,
      );

      // A user's kind imports the whole SDK. Declaring its modules free of side effects drops those that are unused.
      build.onResolve({ filter: /^\.\// }, ({ path, importer, resolveDir }) =>
        importer.startsWith(dirname(PATHS.sdk)) ? { path: join(resolveDir, path), sideEffects: false } : null,
      );
    },
  };
}
