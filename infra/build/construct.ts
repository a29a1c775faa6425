/** The package's entry point: the construct, for a user's own CDK app. */
import { execSync } from 'node:child_process';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import { PATHS } from '../paths.ts';

const outdir = join(PATHS.root, 'dist', 'construct');
await rm(outdir, { recursive: true, force: true });
await build({
  absWorkingDir: PATHS.root,
  entryPoints: ['infra/aws/index.ts'],
  outdir,
  bundle: true,
  // The app's own copy of CDK has to be the one that is used.
  packages: 'external',
  format: 'esm',
  platform: 'node',
  target: 'node20',
  logLevel: 'warning',
});
execSync('npx tsc --project infra/build/tsconfig.declarations.json', { cwd: PATHS.root, stdio: 'inherit' });
