/** Validates the documents of a file, and reports each problem at its line and column. */
import type * as z from 'zod';
import { coerce, convertScalar } from '../../shared/model/coercion.ts';
import { describeViolation, shorten, SlipwayError } from '../../shared/model/errors.ts';
import type { YamlDocument } from '../../shared/model/importer.ts';
import { formatPath, isRecord, type Path } from '../../shared/model/json.ts';
import { check, type Checked } from '../../shared/model/validation.ts';
import type { ParsedFile, Problem } from './yaml.ts';

/** A sort of document that people write: a manifest, a connection. */
export interface Format<Value> {
  schemaFor(document: unknown): Promise<z.ZodType<Value>>;
  /** The part of a path that a message may show. All of it, by default. */
  showablePath?(path: Path): Path;
}

export interface ValidDocument<Value> {
  readonly value: Value;
  /** `file:line:column` of the value at `path`. */
  placeOf(path: Path): string;
}

export interface Reading<Value> {
  readonly documents: ValidDocument<Value>[];
  /** Each as `file:line:column path: message`, in the order of the file. */
  readonly problems: string[];
}

const MAX_PROBLEMS_SHOWN = 200;
const MAX_PROBLEM_LENGTH = 1000;

export async function readDocuments<Value>(
  file: string,
  parsed: ParsedFile,
  format: Format<Value>,
): Promise<Reading<Value>> {
  const placeAt = ({ line, col }: Pick<Problem, 'line' | 'col'>): string => `${file}:${line}:${col}`;
  const documents: ValidDocument<Value>[] = [];
  const found = [parsed.problems];
  for (const document of parsed.documents) {
    const checked = validate(document, await format.schemaFor(document.value));
    if (checked.valid)
      documents.push({ value: checked.value, placeOf: (path) => placeAt(document.positionOf(path)) });
    else found.push(checked.violations.map((each) => ({ ...each, ...document.positionOf(each.path) })));
  }

  const problems = found
    .flat()
    .sort((a, b) => a.line - b.line || a.col - b.col)
    .map(({ path, message, ...position }) => {
      const description = describeViolation({ path: [...(format.showablePath?.(path) ?? path)], message });
      return `${placeAt(position)} ${shorten(description, MAX_PROBLEM_LENGTH)}`;
    });
  return { documents, problems };
}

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
function validate<Value>(document: YamlDocument, schema: z.ZodType<Value>): Checked<Value> {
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
  if (checked.valid) return checked;
  const violations = checked.violations.map(({ path, message }) => {
    const hint = hints.get(formatPath(path));
    return { path, message: hint ? `${message}; ${hint}` : message };
  });
  return { valid: false, violations };
}
