import { stripVTControlCharacters } from 'node:util';

/** Control characters but tab and newline, and the marks that reorder text. */
export const UNPRINTABLE = /(?![\t\n])[\p{Cc}\p{Bidi_Control}]/gu;

/** Removes the characters that could control a terminal. Use it on text from a vendor, a file or a user. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(UNPRINTABLE, '');
}
