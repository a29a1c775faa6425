import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { build, type BuildOptions } from 'esbuild';
import { FUNCTION_NAMES } from '../../functions/environment.ts';
import { PATHS } from '../paths.ts';

/** CommonJS packages inside an ES module bundle still expect these two. */
const BANNER =
  "import { createRequire as __createRequire } from 'node:module';" +
  "import { fileURLToPath as __fileURLToPath } from 'node:url';" +
  'const require = __createRequire(import.meta.url);' +
  "const __dirname = __fileURLToPath(new URL('.', import.meta.url));";

/** Split, so that a driver or a command is loaded only when it is used. */
const COMMON: BuildOptions = {
  absWorkingDir: PATHS.root,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  minifySyntax: true,
  minifyWhitespace: true,
  lineLimit: 200,
  // Optional native parts of ssh2 and just-bash. They work without them, and npm may not install them.
  external: ['cpu-features', '@mongodb-js/zstd', 'node-liblzma', '*.node'],
  banner: { js: BANNER },
  logLevel: 'warning',
};

export async function bundleFunctions(): Promise<void> {
  await rm(PATHS.functions, { recursive: true, force: true });
  await Promise.all(
    FUNCTION_NAMES.map((name) =>
      build({
        ...COMMON,
        entryPoints: { index: `functions/${name}/lambda.ts` },
        outdir: join(PATHS.functions, name),
        outExtension: { '.js': '.mjs' },
        alias: { '@aws-sdk/credential-provider-node': './functions/aws-credentials.ts' },
      }),
    ),
  );
}

/** The command, and the dashboard that it serves. */
export async function bundleCli(): Promise<void> {
  await bundleDashboard();
  await rm(PATHS.cli, { recursive: true, force: true });
  // dynalite loads a native module from beside itself, and the HCL parser a wasm file.
  await build({
    ...COMMON,
    entryPoints: ['cli/main.ts'],
    outdir: PATHS.cli,
    external: [...(COMMON.external ?? []), 'dynalite', '@cdktn/hcl2json'],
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
