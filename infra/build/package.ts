/** What the package exports. The entry points share their chunks, and so one copy of the SDK. */
import { rm } from 'node:fs/promises';
import { build } from 'esbuild';
import { PATHS } from '../paths.ts';
import { SPLIT_MODULES } from './esbuild.ts';

export async function bundlePackage(): Promise<void> {
  await rm(PATHS.package, { recursive: true, force: true });
  await build({
    ...SPLIT_MODULES,
    entryPoints: {
      index: 'infra/aws/index.ts',
      kind: PATHS.sdk,
      testing: 'infra/testing/index.ts',
      bundler: 'infra/aws/bundler.ts',
    },
    outdir: PATHS.package,
    // The user's own copies of CDK and vitest have to be the ones that are used.
    packages: 'external',
  });
}
