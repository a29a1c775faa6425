/** The program that checks an action's manifests. A kind's schema loads asynchronously, and a construct cannot wait. */
import { json } from 'node:stream/consumers';
import * as z from 'zod';
import { KINDS } from '../../shared/kinds/index.ts';
import { violationSchema, type Violation } from '../../shared/model/errors.ts';
import { valueAt } from '../../shared/model/json.ts';
import { checkManifest } from '../../shared/model/manifest.ts';
import { loadUserKinds } from '../user-kinds/load.ts';

const requestSchema = z.object({
  kinds: z.array(z.string()),
  files: z.array(z.string()),
  manifests: z.array(z.object({ path: violationSchema.shape.path, document: z.unknown() })),
});
export type CheckRequest = z.infer<typeof requestSchema>;

const request = requestSchema.parse(await json(process.stdin));
const own = loadUserKinds(request.files, []).map(({ kind }) => kind);
const kinds = [...own, ...KINDS.filter(({ name }) => request.kinds.includes(name))];
const violations: Violation[] = [];
for (const { path, document } of request.manifests) {
  if (valueAt(document, ['extends']) !== undefined) {
    const message = 'is for files, which an execution cannot read; use what `slipway render -o json` prints';
    violations.push({ path: [...path, 'extends'], message });
    continue;
  }
  const checked = await checkManifest(document, kinds);
  if (!checked.valid)
    violations.push(...checked.violations.map((each) => ({ ...each, path: [...path, ...each.path] })));
}
// A kind's module may have printed something, or left a timer open.
process.stdout.write(`\n${JSON.stringify(violations)}`, () => process.exit(0));
