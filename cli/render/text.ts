import { stripVTControlCharacters, styleText } from 'node:util';
import { formatSeconds } from '../../shared/model/fields.ts';
import { isRecord } from '../../shared/model/json.ts';
import { printable, UNPRINTABLE } from '../../shared/model/printable.ts';

export { printable };

export type Style = Parameters<typeof styleText>[0];

export function paint(style: Style, text: string): string {
  return styleText(style, text, { validateStream: false });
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
  return escapeUnprintable(JSON.stringify(value, undefined, 2));
}

/** For JSON or YAML that has such characters only inside double quotes. */
export function escapeUnprintable(text: string): string {
  return text.replace(
    UNPRINTABLE,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Joins the parts that are not empty. */
export function joined(separator: string, parts: readonly (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(separator);
}

/** The first few of a list: `a, b and 3 more`. */
export function someOf(items: readonly string[], shown: number = 10): string {
  return joined(' and ', [
    items.slice(0, shown).join(', '),
    items.length > shown && `${items.length - shown} more`,
  ]);
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

export function indent(text: string): string {
  return text.replace(/^(?=.)/gm, '  ');
}

export { count } from '../../shared/model/words.ts';

/** The time between two ISO instants, or from one until now. */
export function elapsed(start: string, end?: string): string {
  return formatSeconds(((end === undefined ? Date.now() : Date.parse(end)) - Date.parse(start)) / 1000);
}

export function ago(instant: string): string {
  return `${elapsed(instant)} ago`;
}

/** How far off an ISO instant is: `in 2h5m`, or `now` once it is due. */
export function dueIn(instant: string): string {
  const seconds = (Date.parse(instant) - Date.now()) / 1000;
  return seconds < 1 ? 'now' : `in ${formatSeconds(seconds)}`;
}

/** An ISO instant, and how far off it is: `2030-01-07 19:00 UTC (in 7h)`. */
export function moment(instant: string): string {
  return `${instant.slice(0, 16).replace('T', ' ')} UTC (${dueIn(instant)})`;
}

export function size(bytes: number): string {
  const units = ['B', 'KB', 'MB', 'GB'];
  const power = units.findLastIndex((_, index) => index === 0 || bytes >= 1024 ** index);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`;
}

/** Labelled values in two columns, without those that are empty. */
export function facts(values: Record<string, string | undefined>): string {
  return columns(
    Object.entries(values).flatMap(([label, value]) => (value ? [[paint('dim', label), value]] : [])),
  );
}

/** Titled blocks, without those that are empty. */
export function sections(blocks: readonly (readonly [string, string | false | undefined])[]): string {
  return blocks
    .flatMap(([title, body]) => (body ? `${paint('bold', title)}\n${indent(body)}` : []))
    .join('\n\n');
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
