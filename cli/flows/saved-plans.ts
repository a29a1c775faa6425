import { writeFile } from 'node:fs/promises';
import * as z from 'zod';
import { messageOf, SlipwayError } from '../../shared/model/errors.ts';
import { flagParameters } from '../../shared/model/flags.ts';
import { manifestSchema } from '../../shared/model/manifest.ts';
import { planSchema } from '../../shared/model/plan.ts';
import { parseJson } from '../api/transport.ts';
import { displayName, readLenientText } from '../documents/files.ts';
import { KINDS } from '../kinds.ts';
import type { Proposal } from './planning.ts';

const FORMAT = 1;
/** A plan holds its manifest, and a change for each of the manifest's fields. */
const MAX_BYTES = 100 * 2 ** 20;

const savedPlansSchema = z.object({
  format: z.literal(FORMAT),
  plans: z.array(
    z.object({
      manifest: manifestSchema,
      plan: planSchema,
      flags: z
        .object({
          replace: z.boolean(),
          retry: z.boolean(),
          now: z.boolean(),
          supersede: z.boolean(),
          waive: z.array(z.string()),
          ...flagParameters(KINDS),
        })
        .partial(),
    }),
  ),
});

export async function savePlans(path: string, plans: readonly Proposal[]): Promise<void> {
  const text = `${JSON.stringify({ format: FORMAT, plans }, undefined, 2)}\n`;
  await writeFile(path, text).catch((error: unknown) => {
    throw new SlipwayError('invalid', `The plan cannot be saved to ${path} (${messageOf(error)}).`);
  });
}

export async function loadPlans(path: string): Promise<Proposal[]> {
  // A vendor's text in a plan may hold U+FFFD. The digest catches a manifest that was damaged.
  const saved = savedPlansSchema.safeParse(parseJson(await readLenientText(path, MAX_BYTES)));
  if (saved.success) return saved.data.plans;
  throw new SlipwayError(
    'invalid',
    `${displayName(path)} is not a plan saved by this version of Slipway. ` +
      'Save one with `slipway plan -f PATH --out FILE`, or apply manifests with -f.',
  );
}
