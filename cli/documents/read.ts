/** Validates a document that people write, and lists its problems. */
import type * as z from 'zod';
import { coerce, convertScalar } from '../../shared/model/coercion.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import type { YamlDocument } from '../../shared/model/importer.ts';
import { formatPath, isRecord } from '../../shared/model/json.ts';
import { check, type Checked } from '../../shared/model/validation.ts';

const MAX_PROBLEMS_SHOWN = 200;

/** One error that lists them all, a line each, as editors and CI annotations read them. */
export function errorListing(problems: readonly string[]): SlipwayError {
  const heading = problems.length === 1 ? 'Fix this problem' : `Fix these ${problems.length} problems`;
  return listing(`${heading}, and run the command again:`, problems);
}

export function listing(heading: string, problems: readonly string[], ...footer: string[]): SlipwayError {
  const lines = problems.slice(0, MAX_PROBLEMS_SHOWN);
  if (problems.length > lines.length) lines.push(`and ${problems.length - lines.length} more`);
  return new SlipwayError('invalid', [heading, ...lines, ...footer].join('\n'));
}

/** Coerces each value that the schema rejects, if there is only one possible conversion. */
export function validate<Value>(
  document: Pick<YamlDocument, 'value' | 'spellingOf'>,
  schema: z.ZodType<Value>,
): { checked: Checked<Value>; coerced: unknown } {
  const hints = new Map<string, string>();
  const coerced = coerce(schema, document.value, (value, mismatch) => {
    const { path, expected } = mismatch;
    const hint = (text: string): unknown => expected.size === 1 && hints.set(formatPath(path), text);
    // A key with nothing after it.
    if (value === null) return undefined;
    // Terraform keeps a block in a list, which is empty if the block is not there.
    if (Array.isArray(value) && (expected.has('object') || expected.has('record'))) {
      if (value.length > 1) hint('this block may appear only once');
      else if (value.every(isRecord)) return value[0];
    }
    const converted = convertScalar(value, mismatch, document.spellingOf(path));
    if (typeof converted === 'string' && expected.has('number'))
      hint('write digits only, with no separator or unit, and a dot for decimals');
    return converted;
  });

  // Only a key can be left out, never the whole document.
  const checked = check(schema, coerced ?? document.value);
  if (checked.valid) return { checked, coerced };
  const violations = checked.violations.map(({ path, message }) => {
    const hint = hints.get(formatPath(path));
    return { path, message: hint ? `${message}; ${hint}` : message };
  });
  return { checked: { valid: false, violations }, coerced };
}
