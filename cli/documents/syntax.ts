/** Text to the yaml library's documents. JSON is YAML too. */
import { Composer, Lexer, Parser, type CST, type Document, type ErrorCode } from 'yaml';
import type { Path } from '../../shared/model/json.ts';
import { LIMITS } from '../../shared/model/limits.ts';
import { tooDeep, tooLarge } from './limits.ts';

/** Something wrong at one place in a file. The message never quotes the file. */
export interface Flaw {
  readonly offset: number;
  readonly path: Path;
  readonly message: string;
}

/** The parser's stack also holds the document, a top-level list and the scalar being read. */
const MAX_STACK = LIMITS.nesting + 3;
/** Dashes, colons and the lexer's own markers make a document up to this much longer than its JSON. */
const LEXEMES_PER_BYTE = 2;

const INDENTATION = 'check the indentation, and put text that holds ": " in quotes';

/** The parser's own messages may quote the file, and a connection file holds secrets. */
const EXPLANATIONS: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts an escape; double it, or use single quotes',
  BAD_INDENT: 'the indentation does not line up, or a bracket is not closed',
  BAD_SCALAR_START: 'text that starts with this character must be in quotes',
  BLOCK_AS_IMPLICIT_KEY: INDENTATION,
  BLOCK_IN_FLOW: 'a comma or a closing bracket is missing',
  MISSING_CHAR: 'a closing quote, a bracket, a comma, a dash or the ": " after a key is missing',
  MULTILINE_IMPLICIT_KEY: 'a key must be followed by a colon and a space',
  TAB_AS_INDENT: 'YAML is indented with spaces, not tabs',
  TAG_RESOLVE_FAILED: 'tags are not supported; put text that starts with "!" in quotes',
};

/** Stray text from pasting, for which the parser's own errors do not name the cause. */
const LEFTOVERS = [
  { pattern: /^\s*```/, explanation: 'remove the Markdown code fence' },
  { pattern: /^\s*\/[/*]/, explanation: 'a comment starts with #' },
  { pattern: /\u00A0/, explanation: 'the line holds a no-break space; type an ordinary one' },
];

/** Calls `onDocument` as each document, or each further item of a top-level list, begins. */
export function parseDocuments(
  text: string,
  maxBytes: number,
  onDocument: () => void,
): Iterable<Document.Parsed> {
  // Duplicate keys are found later: the library's search for them takes quadratic time.
  const composer = new Composer({ schema: 'core', merge: true, resolveKnownTags: false, uniqueKeys: false });
  return composer.compose(withoutRepeats(tokensWithinLimits(text, maxBytes, onDocument)));
}

/** A document's first syntax error. Those after it mostly follow from it. */
export function syntaxFlawOf({ errors, warnings }: Document.Parsed, text: string): Flaw | undefined {
  const error = errors[0] ?? warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
  if (!error) return undefined;

  const [offset] = error.pos;
  const [line = ''] = text.slice(text.lastIndexOf('\n', offset - 1) + 1).split('\n', 1);
  const explanation =
    LEFTOVERS.find(({ pattern }) => pattern.test(line))?.explanation ??
    EXPLANATIONS[error.code] ??
    error.code.toLowerCase().replaceAll('_', ' ');
  return { offset, path: [], message: `not valid YAML or JSON: ${explanation}` };
}

/** Parsing is slow and composing recurses, so what is plainly past a limit is stopped while it is read. */
function* tokensWithinLimits(text: string, maxBytes: number, onDocument: () => void): Generator<CST.Token> {
  const parser = new Parser();
  const begun = new WeakSet<object>();
  let lexemes = 0;
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    if (parser.stack.length > MAX_STACK) throw tooDeep(parser.offset);

    const document = documentBeingRead(parser.stack);
    if (document && !begun.has(document)) {
      begun.add(document);
      lexemes = 0;
      onDocument();
    }
    if (/^[^\s#]/.test(lexeme)) lexemes += 1;
    if (lexemes > maxBytes * LEXEMES_PER_BYTE) throw tooLarge(parser.offset, 'document', maxBytes);
  }
  yield* parser.end();
}

/** The composer makes an `Error` of each stray token or unknown directive, which is slow. One is reported. */
function* withoutRepeats(tokens: Iterable<CST.Token>): Generator<CST.Token> {
  const seen = new Set<string>();
  for (const token of tokens) {
    if (token.type === 'document') seen.clear();
    if (!seen.has(token.type)) yield token;
    if (token.type === 'error' || token.type === 'directive') seen.add(token.type);
  }
}

/** The document or, from the second item of a top-level list on, the newest item. */
function documentBeingRead([document, root]: CST.Token[]): object | undefined {
  const isList =
    root?.type === 'block-seq' || (root?.type === 'flow-collection' && root.start.source === '[');
  return isList && root.items.length > 1 ? root.items.at(-1) : document;
}
