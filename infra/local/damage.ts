/** Detects and reports damage to the files in SLIPWAY_HOME. */
import { createHash } from 'node:crypto';
import { SlipwayError } from '../../shared/model/errors.ts';

const CHECKSUM_LABEL = '#slipway-sha256:';
const CHECKSUM_LINE = new RegExp(`^.{${CHECKSUM_LABEL.length}}[\\da-f]{64}\n`, 's');
const TABLE_REMEDY =
  'Restore SLIPWAY_HOME from a copy. Without one, move it aside, start again, set the connections, ' +
  'and adopt each cluster with `slipway import`.';

/** `problem` continues a sentence that starts with the path, as in "is missing". */
export function damaged(path: string, problem: string, remedy: string = TABLE_REMEDY): SlipwayError {
  return new SlipwayError('internal', `Slipway's data is damaged: ${path} ${problem}. ${remedy}`);
}

export function withChecksum(content: string): string {
  return `${CHECKSUM_LABEL}${createHash('sha256').update(content).digest('hex')}\n${content}`;
}

/** The reverse of `withChecksum`. Returns undefined if the checksum is wrong. */
export function checkedContent(text: string): string | undefined {
  const content = text.slice(text.indexOf('\n') + 1);
  return withChecksum(content) === text ? content : undefined;
}

/** Whether the text came from `withChecksum`, even if it has been cut or its label is damaged. */
export function hadChecksum(text: string): boolean {
  return CHECKSUM_LABEL.startsWith(text.slice(0, CHECKSUM_LABEL.length)) || CHECKSUM_LINE.test(text);
}
