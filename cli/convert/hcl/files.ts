/** Parses Terraform's files. The parser gives JSON in which each expression is a `${…}` in a string. */
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, SlipwayError } from '../../../shared/model/errors.ts';
import { isRecord, valueAt, type Path } from '../../../shared/model/json.ts';
import { assertWithinLimits, LIMITS } from '../../../shared/model/limits.ts';
import type { Attributes } from '../../../shared/model/source.ts';
import { displayName, readLenientText, unreadable } from '../../documents/files.ts';
import { assertFewEnough } from '../../documents/limits.ts';
import { lineFinder } from './lines.ts';

export interface HclFile {
  readonly name: string;
  readonly body: Attributes;
  /** `file:line` of the value at `path`. `text` is some of its source, where that is known. */
  placeOf(path: Path, text?: string): string;
}

export interface Block {
  readonly file: HclFile;
  readonly labels: readonly string[];
  /** Where it is in the file's body. */
  readonly path: Path;
  readonly body: Attributes;
}

/** It is 30 MB of WebAssembly once unpacked, so it loads only when there is a .tf file to read. */
export function loadParser(): Promise<typeof import('@cdktn/hcl2json')> {
  return import('@cdktn/hcl2json');
}

/** Parses the right-hand side of an assignment as a file's would be. Throws `failure` if it is not valid. */
export async function parseValue(source: string, failure: Error): Promise<unknown> {
  const { parse } = await loadParser();
  return valueAt(await parse('file', `x = ${source}\n`).catch(() => Promise.reject(failure)), ['x']);
}

export function isConfigurationFile(name: string): boolean {
  return /^[^.#].*\.tf(\.json)?$/.test(name);
}

export async function filesIn(folder: string, isWanted: (name: string) => boolean): Promise<string[]> {
  const names = await readdir(folder).catch((error: unknown) => Promise.reject(unreadable(folder, error)));
  const wanted = names.filter(isWanted);
  assertFewEnough(folder, wanted.length, 'files');
  return wanted.sort().map((name) => join(folder, name));
}

export async function parseFile(path: string, known?: string): Promise<HclFile> {
  const name = displayName(path);
  const text = known ?? (await readLenientText(path));
  const body = name.endsWith('.json') ? parseJson(name, text) : await parseHcl(name, text);
  if (!isRecord(body)) throw new SlipwayError('invalid', `${name} must hold one JSON object.`);
  assertWithinLimits(body, name, LIMITS.manifestFileBytes);
  const lineOf = lineFinder(text);
  return { name, body, placeOf: (at, source) => `${name}:${lineOf(at, source)}` };
}

function parseJson(name: string, text: string): unknown {
  try {
    return JSON.parse(text, (key, value: unknown) => (key === '//' ? undefined : value));
  } catch {
    throw new SlipwayError('invalid', `${name} is not valid JSON.`);
  }
}

async function parseHcl(name: string, text: string): Promise<unknown> {
  assertShallow(name, text);
  const { parse } = await loadParser();
  try {
    return await parse('file', `${text}\n`);
  } catch (error) {
    // Only the summary: the parser's details may quote the file.
    const [, line, summary] = /file:(\d+),[\d,-]+: ([^;"]+)/.exec(messageOf(error)) ?? [];
    const place = line === undefined ? name : `${name}:${line}`;
    const cause = summary === undefined ? '' : ` (${summary.toLowerCase()})`;
    throw new SlipwayError('invalid', `${place} is not valid HCL${cause}. \`terraform validate\` says more.`);
  }
}

/** The parser is recursive, and a stack overflow in it crashes the process. */
function assertShallow(name: string, text: string): void {
  const limit = LIMITS.nesting * 8;
  let depth = 0;
  for (const [bracket] of text.matchAll(/[[\]{}()]/g)) {
    depth = Math.max(0, depth + ('[{('.includes(bracket) ? 1 : -1));
    if (depth > limit)
      throw new SlipwayError('too-large', `${name} nests brackets deeper than the limit of ${limit}.`);
  }
}

/** The top-level blocks of one type, such as `resource` with its two labels. */
export function blocksOf(files: readonly HclFile[], type: string, labels: number): Block[] {
  function descend(file: HclFile, value: unknown, path: Path, names: string[]): Block[] {
    if (Array.isArray(value))
      return value.flatMap((item, index) => descend(file, item, [...path, index], names));
    if (!isRecord(value)) return [];
    if (names.length === labels) return [{ file, labels: names, path, body: value }];
    return Object.entries(value).flatMap(([label, inner]) =>
      descend(file, inner, [...path, label], [...names, label]),
    );
  }
  return files.flatMap((file) => descend(file, valueAt(file.body, [type]), [type], []));
}
