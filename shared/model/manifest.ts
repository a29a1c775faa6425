import * as z from 'zod';
import { invalidInput } from './errors.ts';
import { nameSchema } from './fields.ts';
import { valueAt } from './json.ts';
import { findKind, load, type Kind, type Kinds, type Spec } from './kind.ts';
import { lifecycleSchema } from './lifecycle.ts';
import { assertWithinLimits, LIMITS } from './limits.ts';
import { brokenReferences } from './secret-references.ts';
import { check, type Checked } from './validation.ts';

/** What every manifest has. The kind's own schema narrows `spec`. */
export const manifestSchema = z.strictObject({
  apiVersion: z.literal('slipway/v1').default('slipway/v1').describe('The version of the manifest format.'),
  kind: z.string().describe('The kind of cluster.'),
  name: nameSchema.describe("Unique in this Slipway. Also the vendor's name, unless the spec gives one."),
  connection: nameSchema.describe('The connection that holds the endpoint and the credentials.'),
  labels: z
    .record(z.string().regex(/^[A-Za-z0-9][\w./-]{0,62}$/, 'is not a valid label name'), z.string().max(256))
    .default({})
    .describe('Your own labels. They are never sent to the vendor.'),
  spec: z.record(z.string(), z.unknown()).describe("The cluster, in the kind's attributes."),
  lifecycle: lifecycleSchema.prefault({}).describe('Protection, deadlines and policies.'),
});
export type Manifest = z.infer<typeof manifestSchema>;

const schemas = new WeakMap<Kind, z.ZodType<Manifest>>();

/** The schema that a document has to meet. It loads the kind that the document names, and no other. */
export async function manifestSchemaFor(document: unknown, kinds: Kinds): Promise<z.ZodType<Manifest>> {
  const kind = findKind(kinds, valueAt(document, ['kind']));
  if (!kind) return manifestSchema.extend({ kind: z.enum(kinds.map(({ name }) => name)) });
  const schema =
    schemas.get(kind) ??
    manifestSchema.extend({ spec: await load(kind.spec) }).superRefine(({ spec, lifecycle }, context) => {
      const message = lifecycle.sleep && whyItCannotSleep(kind, spec);
      if (message) context.addIssue({ code: 'custom', path: ['lifecycle', 'sleep'], message });
      const stays = lifecycle.expiry && kind.whyNeverDeleted?.(spec);
      if (stays)
        context.addIssue({
          code: 'custom',
          path: ['lifecycle', 'expiry'],
          message: `is not allowed: ${stays}`,
        });
      if (lifecycle.backup && !kind.tasks?.includes('backup')) {
        const why = `is not allowed: a cluster of kind ${kind.name} has no backups`;
        context.addIssue({ code: 'custom', path: ['lifecycle', 'backup'], message: why });
      }
    });
  schemas.set(kind, schema);
  return schema;
}

function whyItCannotSleep(kind: Kind, spec: Spec): string | undefined {
  if (!kind.requestedPower) return `is not allowed: a cluster of kind ${kind.name} cannot be stopped`;
  return kind.requestedPower(spec) && 'is not allowed while the spec itself asks for a stop or a start';
}

/** Validates a manifest and applies its defaults. Throws only when it is past a limit. */
export async function checkManifest(document: unknown, kinds: Kinds): Promise<Checked<Manifest>> {
  assertWithinLimits(document, 'The manifest', LIMITS.manifestBytes);
  const checked = check(await manifestSchemaFor(document, kinds), document);
  const broken = brokenReferences(document);
  if (broken.length === 0) return checked;
  return { valid: false, violations: [...(checked.valid ? [] : checked.violations), ...broken] };
}

export async function parseManifest(document: unknown, kinds: Kinds): Promise<Manifest> {
  const checked = await checkManifest(document, kinds);
  if (!checked.valid) throw invalidInput('The manifest', checked.violations);
  return checked.value;
}
