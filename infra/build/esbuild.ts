/** What the builds with esbuild share. */
import { rm } from 'node:fs/promises';
import { build, type BuildFailure, type BuildOptions } from 'esbuild';
import { messageOf } from '../../shared/model/errors.ts';
import { PATHS } from '../paths.ts';

/** Native parts of ssh2 and just-bash. They work without them, and npm may not install them. */
export const OPTIONAL_NATIVE_MODULES = ['cpu-features', '@mongodb-js/zstd', 'node-liblzma', '*.node'];

/** CommonJS packages inside an ES module bundle still expect these. */
const BANNER =
  "import { createRequire as __createRequire } from 'node:module';" +
  "import { fileURLToPath as __fileURLToPath } from 'node:url';" +
  'const require = __createRequire(import.meta.url);' +
  'const __filename = __fileURLToPath(import.meta.url);' +
  "const __dirname = __fileURLToPath(new URL('.', import.meta.url));";

/** Split, so that a driver or a command is loaded only when it is used. */
export const SPLIT_MODULES: BuildOptions = {
  absWorkingDir: PATHS.root,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  logLevel: 'warning',
};

/** With the npm packages inside, which is much quicker to load. */
export const SELF_CONTAINED: BuildOptions = {
  ...SPLIT_MODULES,
  mainFields: ['module', 'main'],
  minifySyntax: true,
  minifyWhitespace: true,
  lineLimit: 200,
  external: OPTIONAL_NATIVE_MODULES,
  banner: { js: BANNER },
};

/** Builds into an empty folder, as chunks are named by their content and old ones would stay. */
export async function buildInto(outdir: string, options: BuildOptions): Promise<void> {
  await rm(outdir, { recursive: true, force: true });
  await build({ ...options, outdir });
}

/** An indented line for each error, with its place. */
export function describeBuildFailure(failure: unknown): string {
  const { errors = [{ text: messageOf(failure), location: null }] } = failure as Partial<BuildFailure>;
  return errors
    .map(({ text, location: at }) => (at ? `  ${at.file}:${at.line}:${at.column + 1} ${text}` : `  ${text}`))
    .join('\n');
}
