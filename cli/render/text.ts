import { stripVTControlCharacters, styleText } from 'node:util';
import { formatSeconds } from '../../shared/model/fields.ts';
import { isRecord } from '../../shared/model/json.ts';

export type Style = Parameters<typeof styleText>[0];

/** Control characters but tab and newline, and the marks that reorder text. */
const UNPRINTABLE = /(?![\t\n])[\p{Cc}\p{Bidi_Control}]/gu;

export function paint(style: Style, text: string): string {
  return styleText(style, text, { validateStream: false });
}

/** Text from a vendor, a file or a user, without anything that could drive a terminal. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(UNPRINTABLE, '');
}

/** A copy of `value` in which every string and every key is printable. */
export function scrub<T>(value: T): T {
  if (typeof value === 'string') return printable(value) as T;
  if (Array.isArray(value)) return value.map(scrub) as T;
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [printable(key), scrub(item)])) as T;
}

/** JSON loses nothing: what is not printable is escaped. */
export function printableJson(value: unknown): string {
  return JSON.stringify(value, undefined, 2).replace(
    UNPRINTABLE,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

export function indent(text: string): string {
  return text.replace(/^(?=.)/gm, '  ');
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

/** The time between two ISO instants, or from one until now. */
export function elapsed(start: string, end?: string): string {
  return formatSeconds(((end === undefined ? Date.now() : Date.parse(end)) - Date.parse(start)) / 1000);
}

/** Rows of cells, in aligned columns. */
export function columns(rows: readonly (readonly string[])[]): string {
  const widthOf = (cell: string): number => stripVTControlCharacters(cell).length;
  const widths: number[] = [];
  for (const row of rows) {
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, widthOf(cell));
  }
  return rows
    .map((row) => row.map((cell, index) => cell + ' '.repeat((widths[index] ?? 0) - widthOf(cell))))
    .map((cells) => cells.join('  ').trimEnd())
    .join('\n');
}

export function table(headings: readonly string[], rows: readonly (readonly string[])[]): string {
  return columns([headings.map((heading) => paint('dim', heading)), ...rows]);
}
