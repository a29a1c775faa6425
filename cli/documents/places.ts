/** Where in which file something is written, and how a problem there is spelt. */
import { describeViolation, shorten } from '../../shared/model/errors.ts';
import type { Path } from '../../shared/model/json.ts';
import { displayName } from './files.ts';
import type { ParsedDocument, Problem } from './yaml.ts';

const MAX_PROBLEM_LENGTH = 1000;

/** A document as it is written in one file, without its bases. */
export interface Layer {
  readonly file: string;
  readonly document: ParsedDocument;
}

export interface PlacedProblem extends Problem {
  readonly file: string;
}

/** `file:line:column` of the value at `path`. */
export function placeOf({ file, document }: Layer, path: Path): string {
  return spell({ file, ...document.positionOf(path) });
}

export function problemAt({ file, document }: Layer, path: Path, message: string): PlacedProblem {
  return { file, ...document.positionOf(path), path: [...path], message };
}

export function inFile(file: string, problems: readonly Problem[]): PlacedProblem[] {
  return problems.map((problem) => ({ ...problem, file }));
}

export function inOrder(problems: readonly PlacedProblem[]): PlacedProblem[] {
  return problems.toSorted(
    (a, b) => Number(a.file > b.file) - Number(a.file < b.file) || a.line - b.line || a.col - b.col,
  );
}

/** `file:line:column path: message`, as editors and CI annotations read it. */
export function describeProblem(problem: PlacedProblem): string {
  return `${spell(problem)} ${shorten(describeViolation(problem), MAX_PROBLEM_LENGTH)}`;
}

function spell({ file, line, col }: Pick<PlacedProblem, 'file' | 'line' | 'col'>): string {
  return `${displayName(file)}:${line}:${col}`;
}
