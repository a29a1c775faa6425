/** Bundles the command, the dashboard and the package's exports. */
import { join } from 'node:path';
import type { Plugin } from 'esbuild';
import { PATHS } from '../paths.ts';
import { buildInto, OPTIONAL_NATIVE_MODULES, SELF_CONTAINED, SPLIT_MODULES } from './esbuild.ts';

/** The SDK re-exports all of zod for users' kinds. If bundled, all of it would load at the start of every command. */
const withSdkZodExternal: Plugin = {
  name: 'with-sdk-zod-external',
  setup(build) {
    build.onResolve({ filter: /^zod$/ }, ({ importer }) =>
      importer === PATHS.sdk ? { external: true } : null,
    );
  },
};

/** The command, and the dashboard that it serves. */
export async function bundleCli(): Promise<void> {
  await buildInto(PATHS.dashboard, {
    absWorkingDir: join(PATHS.root, 'cli', 'dashboard', 'web'),
    entryPoints: ['index.html', 'icon.svg', 'main.tsx', 'main.css'],
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    format: 'esm',
    target: 'es2023',
    minify: true,
    logLevel: 'warning',
  });
  await buildInto(PATHS.cli, {
    ...SELF_CONTAINED,
    entryPoints: ['cli/main.ts'],
    // Each of these loads a native module, a wasm file or a program from beside itself.
    external: [...OPTIONAL_NATIVE_MODULES, 'dynalite', '@cdktn/hcl2json', 'esbuild'],
    plugins: [withSdkZodExternal],
  });
}

/** What the package exports. The entry points share their chunks, and so one copy of the SDK. */
export async function bundlePackage(): Promise<void> {
  await buildInto(PATHS.package, {
    ...SPLIT_MODULES,
    entryPoints: {
      index: 'infra/aws/index.ts',
      kind: PATHS.sdk,
      testing: 'infra/testing/index.ts',
      client: 'cli/api/index.ts',
      bundler: 'infra/aws/bundler.ts',
      'manifest-checker': 'infra/aws/manifest-checker.ts',
    },
    // The user's own copies of CDK and vitest have to be the ones that are used.
    packages: 'external',
  });
}
