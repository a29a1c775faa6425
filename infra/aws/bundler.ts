/**
 * The program that the construct runs to bundle the functions with other kinds than the built-in ones. It is a
 * process of its own because loading drivers and esbuild's plugins are asynchronous, and a construct is not.
 */
import * as z from 'zod';
import { SlipwayError } from '../../shared/model/errors.ts';
import { describeBuildFailure } from '../build/esbuild.ts';
import { builtInExport, bundleFunctions } from '../build/functions.ts';
import { loadParts, loadUserKinds } from '../user-kinds/load.ts';

const requestSchema = z.object({
  outdir: z.string(),
  builtInKinds: z.array(z.string()),
  files: z.array(z.string()),
});
export type BundleRequest = z.infer<typeof requestSchema>;

const { outdir, builtInKinds, files } = requestSchema.parse(JSON.parse(process.argv[2] ?? '{}'));
try {
  const userKinds = loadUserKinds(files, []);
  await loadParts(userKinds.map(({ kind }) => kind));
  await bundleFunctions(outdir, [...builtInKinds.map(builtInExport), ...userKinds]);
  // A kind's module may have left a timer or a socket open.
  process.exit(0);
} catch (error) {
  const message =
    error instanceof SlipwayError
      ? error.message
      : `The functions could not be bundled:\n${describeBuildFailure(error)}`;
  process.stderr.write(message, () => process.exit(1));
}
