/**
 * Runs a user's module: TypeScript or JavaScript, ES module or CommonJS. It is compiled in memory, because Node 20
 * cannot read TypeScript, and it is run synchronously, because a construct cannot wait.
 */
import { statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { compileFunction } from 'node:vm';
import { buildSync } from 'esbuild';
import { messageOf, SlipwayError } from '../../shared/model/errors.ts';
import * as sdk from '../../shared/sdk/index.ts';
import { describeBuildFailure, OPTIONAL_NATIVE_MODULES } from '../build/esbuild.ts';

const SDK_NAME = 'slipway/kind';

export function cannotLoad(file: string, cause: string): SlipwayError {
  return new SlipwayError('invalid', `Cannot load a kind from ${file}: ${cause}`);
}

/** Returns the exports of the module at this absolute path. */
export function evaluate(file: string): Record<string, unknown> {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) throw cannotLoad(file, 'there is no such file.');
  if (stats.isDirectory()) throw cannotLoad(file, 'it is a folder. Name the module in it, such as kind.ts.');

  const code = compile(file);
  const nodeRequire = createRequire(file);
  // The kind gets the copy of the SDK that is running, whichever is installed beside it, if any. With a second
  // copy, the engine would not recognise its errors as `SlipwayError` or `TransientError`.
  const require = (id: string): unknown => (id === SDK_NAME ? sdk : nodeRequire(id));
  const module = { exports: { namespace: {} } };
  const scope = { module, require, __filename: file, __dirname: dirname(file) };
  try {
    compileFunction(code, Object.keys(scope), { filename: `${file} (compiled)` })(...Object.values(scope));
  } catch (error) {
    throw Object.assign(cannotLoad(file, `it threw an error: ${messageOf(error)}`), { cause: error });
  }
  return module.exports.namespace;
}

function compile(file: string): string {
  try {
    const { outputFiles } = buildSync({
      // Imported as the function bundles import it, so that both see the same exports of a CommonJS module.
      stdin: { contents: `export * as namespace from ${JSON.stringify(file)};`, resolveDir: dirname(file) },
      bundle: true,
      write: false,
      format: 'cjs',
      platform: 'node',
      target: 'node20',
      supported: { 'dynamic-import': false },
      define: {
        'import.meta.url': JSON.stringify(pathToFileURL(file).href),
        'import.meta.dirname': '__dirname',
        'import.meta.filename': '__filename',
      },
      external: [SDK_NAME, ...OPTIONAL_NATIVE_MODULES],
      logLevel: 'silent',
    });
    return outputFiles.map(({ text }) => text).join('');
  } catch (error) {
    throw cannotLoad(file, `it does not compile:\n${describeBuildFailure(error)}`);
  }
}
