import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { PATHS } from '../../infra/paths.ts';
import { EXAMPLES } from '../support/examples.ts';
import { temporaryFolder } from '../support/temporary-folder.ts';

test('importing the built export loads only small packages', async () => {
  const { metafile } = await build({
    entryPoints: [join(PATHS.package, 'client.js')],
    bundle: true,
    write: false,
    metafile: true,
    format: 'esm',
    platform: 'node',
    packages: 'external',
    plugins: [
      {
        name: 'static-imports-only',
        setup: (bundler) =>
          bundler.onResolve({ filter: /./ }, ({ kind }) =>
            kind === 'dynamic-import' ? { external: true } : null,
          ),
      },
    ],
  });
  const packages = Object.values(metafile.inputs)
    .flatMap(({ imports }) => imports.map(({ path }) => path))
    .filter((path) => !/^(node:|\.|dist\/)/.test(path));
  expect([...new Set(packages)].sort()).toEqual([
    'croner',
    'fastest-levenshtein',
    'p-limit',
    'ramda/es/assocPath',
    'zod',
  ]);
});

test('the types take every example, and refuse the mistakes of the package test', () => {
  const folder = temporaryFolder();
  const lines = EXAMPLES.map(({ manifest }) => `(${JSON.stringify(manifest)}) satisfies Manifest;`);
  writeFileSync(
    join(folder, 'examples.mts'),
    `import type { Manifest } from 'slipway/client';\n${lines.join('\n')}`,
  );
  const config = {
    extends: join(PATHS.root, 'tsconfig.json'),
    compilerOptions: { typeRoots: [join(PATHS.root, 'node_modules', '@types')] },
    include: ['examples.mts', join(PATHS.root, 'test', 'package', 'client.mts')],
  };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(config));
  const { status, stdout } = spawnSync('npx', ['tsc', '-p', folder], { cwd: PATHS.root, encoding: 'utf8' });
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
});
