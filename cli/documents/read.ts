import { isScalar, isSeq, LineCounter, type Document, type ParsedNode } from 'yaml';
import type * as z from 'zod';
import { describeViolation, shorten, SlipwayError } from '../../shared/model/errors.ts';
import type { Path } from '../../shared/model/json.ts';
import { check } from '../../shared/model/validation.ts';
import { documentTooLarge, LimitExceeded } from './limits.ts';
import { ambiguityOf, repair } from './repair.ts';
import { parseDocuments, syntaxFlawOf } from './syntax.ts';
import { TreeBuilder } from './tree-builder.ts';
import { locate, valueOf, type Flaw, type Tree } from './tree.ts';

/** A sort of document that people write: a manifest, a connection. */
export interface Format<Value> {
  readonly maxBytes: number;
  schemaFor(document: unknown): Promise<z.ZodType<Value>>;
  /** The part of a path that a message may show. All of it, by default. */
  showablePath?(path: Path): Path;
}

export interface ValidDocument<Value> {
  readonly value: Value;
  /** `file:line:column` of what stands at `path`. */
  placeOf(path: Path): string;
}

export interface Reading<Value> {
  readonly documents: ValidDocument<Value>[];
  /** Each as `file:line:column path: message`, in the order of the file. */
  readonly problems: string[];
}

const MAX_PROBLEMS_SHOWN = 200;
const MAX_PROBLEM_LENGTH = 1000;

/** Reads every document of a file, and finds everything that is wrong with them. */
export async function readDocuments<Value>(
  file: string,
  text: string,
  format: Format<Value>,
): Promise<Reading<Value>> {
  const placeAt = placesIn(file, text);
  const builder = new TreeBuilder(format.maxBytes);
  const documents: ValidDocument<Value>[] = [];
  const flaws: Flaw[][] = [];
  try {
    for (const document of parseDocuments(text, format.maxBytes)) {
      const syntaxFlaw = syntaxFlawOf(document, text);
      if (syntaxFlaw) flaws.push([syntaxFlaw]);
      for (const node of syntaxFlaw ? [] : rootsOf(document)) {
        const built = builder.build(node);
        const { tree, value, violations } = await validate(built.tree, format);
        flaws.push(built.flaws, violations);
        if (value) documents.push({ value, placeOf: (path) => placeAt(locate(tree, path).offset) });
      }
    }
  } catch (error) {
    if (!(error instanceof LimitExceeded)) throw error;
    return { documents: [], problems: [`${placeAt(error.offset)} ${error.message}`] };
  }

  const problems = flaws
    .flat()
    .sort((a, b) => a.offset - b.offset)
    .map(({ offset, path, message }) => {
      const description = describeViolation({ path: [...(format.showablePath?.(path) ?? path)], message });
      return `${placeAt(offset)} ${shorten(description, MAX_PROBLEM_LENGTH)}`;
    });
  return { documents, problems };
}

/** One error that lists them all, a line each, as editors and CI annotations read them. */
export function errorListing(problems: readonly string[]): SlipwayError {
  const lines = problems.slice(0, MAX_PROBLEMS_SHOWN);
  if (problems.length > lines.length) lines.push(`and ${problems.length - lines.length} more`);
  const heading = problems.length === 1 ? 'Fix this problem' : `Fix these ${problems.length} problems`;
  return new SlipwayError('invalid', [`${heading}, and run the command again:`, ...lines].join('\n'));
}

/** The items of a top-level list each count as a document. An empty document counts as none. */
function rootsOf({ contents }: Document.Parsed): ParsedNode[] {
  if (contents === null) return [];
  const roots = isSeq(contents) ? contents.items : [contents];
  return roots.filter((root) => !isScalar(root) || root.value !== null);
}

async function validate<Value>(
  written: Tree,
  format: Format<Value>,
): Promise<{ tree: Tree; value?: Value; violations: Flaw[] }> {
  const document = valueOf(written);
  if (Buffer.byteLength(JSON.stringify(document)) > format.maxBytes) {
    throw documentTooLarge(written.offset, format.maxBytes);
  }
  const schema = await format.schemaFor(document);
  const tree = repair(written, schema);
  const checked = check(schema, valueOf(tree));
  if (checked.valid) return { tree, value: checked.value, violations: [] };

  const violations = checked.violations.map(({ path, message }) => {
    const { offset, found } = locate(tree, path);
    const ambiguity = ambiguityOf(found, message);
    return { offset, path, message: ambiguity ? `${message}; ${ambiguity}` : message };
  });
  return { tree, violations };
}

function placesIn(file: string, text: string): (offset: number) => string {
  const lines = new LineCounter();
  lines.addNewLine(0);
  for (const { index } of text.matchAll(/\n/g)) lines.addNewLine(index + 1);
  return (offset) => {
    const { line, col } = lines.linePos(offset);
    return `${file}:${line}:${col}`;
  };
}
