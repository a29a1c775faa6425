/** A file's text as plain values that know where and how they are written. */
import { isScalar, isSeq, LineCounter, type Document, type ParsedNode } from 'yaml';
import type { Violation } from '../../shared/model/errors.ts';
import type { YamlDocument } from '../../shared/model/importer.ts';
import { assertFewEnough, LimitExceeded, tooLarge } from './limits.ts';
import { locate, nodeChecker } from './nodes.ts';
import { parseDocuments, syntaxFlawOf, type Flaw } from './syntax.ts';

export interface Problem extends Violation {
  readonly line: number;
  readonly col: number;
}

export interface ParsedDocument extends YamlDocument {
  /** Those of the file's problems that are in this document. With any, its value is not all that was written. */
  readonly problems: Problem[];
}

export interface ParsedFile {
  readonly documents: ParsedDocument[];
  readonly problems: Problem[];
}

/** Parses the files of one command, which share the limit on the number of documents. */
export class YamlParser {
  readonly #maxBytes: number;
  #documents = 0;

  /** `maxBytes` limits each document, as JSON. */
  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** The items of a top-level list each count as a document. Empty documents are left out. */
  parse(file: string, text: string): ParsedFile {
    const lines = linesOf(text);
    const problems: Problem[] = [];
    const report = ({ offset, path, message }: Flaw): void =>
      void problems.push({ ...lines.linePos(offset), path: [...path], message });
    const count = (): void => assertFewEnough(file, (this.#documents += 1), 'documents');

    const check = nodeChecker(this.#maxBytes, report);
    const documents: ParsedDocument[] = [];
    try {
      for (const parsed of parseDocuments(text, this.#maxBytes, count)) {
        const flaw = syntaxFlawOf(parsed, text);
        if (flaw) report(flaw);
        for (const root of flaw ? [] : rootsOf(parsed)) {
          const earlier = problems.length;
          documents.push({ ...this.#convert(check(root), parsed, lines), problems: problems.slice(earlier) });
        }
      }
    } catch (error) {
      if (!(error instanceof LimitExceeded)) throw error;
      return {
        documents: [],
        problems: [{ ...lines.linePos(error.offset), path: [], message: error.message }],
      };
    }
    return { documents, problems };
  }

  #convert(root: ParsedNode, parsed: Document.Parsed, lines: LineCounter): YamlDocument {
    const [start] = root.range;
    const value: unknown = root.toJS(parsed);
    if (Buffer.byteLength(JSON.stringify(value)) > this.#maxBytes)
      throw tooLarge(start, 'document', this.#maxBytes);
    return {
      value,
      positionOf: (path) => lines.linePos(locate(root, path, start).offset),
      spellingOf(path) {
        const { node } = locate(root, path, start);
        return isScalar(node) ? node.source : undefined;
      },
      isPlain(path) {
        const { node } = locate(root, path, start);
        return isScalar(node) && node.type === 'PLAIN' && !node.tag;
      },
    };
  }
}

function rootsOf({ contents }: Document.Parsed): ParsedNode[] {
  if (contents === null) return [];
  const roots = isSeq(contents) ? contents.items : [contents];
  return roots.filter((root) => !isScalar(root) || root.value !== null);
}

function linesOf(text: string): LineCounter {
  const lines = new LineCounter();
  let start = 0;
  do lines.addNewLine(start);
  while ((start = text.indexOf('\n', start) + 1) > 0);
  return lines;
}
