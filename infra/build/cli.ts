import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { build, type Plugin } from 'esbuild';
import { PATHS } from '../paths.ts';
import { OPTIONAL_NATIVE_MODULES, SELF_CONTAINED } from './esbuild.ts';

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
  await bundleDashboard();
  await rm(PATHS.cli, { recursive: true, force: true });
  await build({
    ...SELF_CONTAINED,
    entryPoints: ['cli/main.ts'],
    outdir: PATHS.cli,
    // Each of these loads a native module, a wasm file or a program from beside itself.
    external: [...OPTIONAL_NATIVE_MODULES, 'dynalite', '@cdktn/hcl2json', 'esbuild'],
    plugins: [withSdkZodExternal],
  });
}

async function bundleDashboard(): Promise<void> {
  await rm(PATHS.dashboard, { recursive: true, force: true });
  await build({
    absWorkingDir: join(PATHS.root, 'cli', 'dashboard', 'web'),
    entryPoints: ['index.html', 'icon.svg', 'main.tsx', 'main.css'],
    loader: { '.html': 'copy', '.svg': 'copy' },
    outdir: PATHS.dashboard,
    bundle: true,
    format: 'esm',
    target: 'es2023',
    minify: true,
    logLevel: 'warning',
  });
}
