import { stripVTControlCharacters } from 'node:util';

/** Control characters but tab and newline, and the marks that reorder text. */
export const UNPRINTABLE = /(?![\t\n])[\p{Cc}\p{Bidi_Control}]/gu;

/** Text from a vendor, a file or a user, without anything that could drive a terminal. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(UNPRINTABLE, '');
}
