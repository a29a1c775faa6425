/** The parser keeps no positions, so a value's line is found by following its path through the text. */
import type { Path } from '../../../shared/model/json.ts';
import { lineAt } from '../../documents/files.ts';

const HEREDOC_STRING_OR_COMMENT =
  /<<-?([\w-]+)\n[\s\S]*?\n[ \t]*\1$|"(?:\\.|[^"\\\n])*"|(#.*|\/\/.*|\/\*[\s\S]*?\*\/)/gm;
const LABEL_COUNTS: Record<string, number> = { resource: 2, module: 1, variable: 1 };

export function lineFinder(source: string): (path: Path, text?: string) => number {
  let code: string | undefined;
  return (path, text) => {
    code ??= source.replace(HEREDOC_STRING_OR_COMMENT, (whole, _marker, comment?: string) =>
      comment === undefined ? whole : comment.replace(/[^\n]/g, ' '),
    );
    const start = offsetOf(code, path);
    const exact = text === undefined ? -1 : code.indexOf(text, start);
    return lineAt(code, Math.max(start, exact));
  };
}

function offsetOf(code: string, path: Path): number {
  const headerLength = 1 + (LABEL_COUNTS[String(path[0])] ?? 0);
  let pattern = opening(path.slice(0, headerLength));
  let offset = search(code, pattern, 0) ?? 0;
  for (const key of path.slice(headerLength)) {
    if (typeof key === 'string') {
      pattern = opening([key]);
      offset = search(code, pattern, offset) ?? offset;
    } else {
      // A later block of the same name. In a list that is written as one value, there is none to find.
      const isBlock = /^[^=:{]*\{/.test(code.slice(offset, offset + 200));
      for (let skipped = 0; isBlock && skipped < key; skipped += 1)
        offset = search(code, pattern, offset + 2) ?? offset;
    }
  }
  return offset;
}

/** Matches `a "b" {`, `a =` and `"a":`. */
function opening(words: Path): RegExp {
  const quoted = words.map((word) => `"?${String(word).replace(/[^\w]/g, '\\$&')}"?`);
  return new RegExp(`(?<![\\w."-])${quoted.join('[\\s:{]+')}\\s*[={:]`, 'g');
}

function search(code: string, pattern: RegExp, from: number): number | undefined {
  pattern.lastIndex = from;
  return pattern.exec(code)?.index;
}
