import { SlipwayError } from '../../shared/model/errors.ts';
import { LIMITS } from '../../shared/model/limits.ts';
import { size } from '../render/text.ts';

/** Stops the parsing of a file, and is then the only error reported for it. */
export class LimitExceeded extends Error {
  readonly offset: number;

  constructor(offset: number, message: string) {
    super(message);
    this.offset = offset;
  }
}

export function tooDeep(offset: number): LimitExceeded {
  return new LimitExceeded(offset, `nested deeper than the limit of ${LIMITS.nesting} levels`);
}

export function tooLarge(offset: number, what: 'document' | 'file', maxBytes: number): LimitExceeded {
  const message = `the ${what} is larger than the limit of ${size(maxBytes)}, counting aliases in full`;
  return new LimitExceeded(offset, message);
}

/** Throws if one command is given too many of something. `things` is a plural, such as "files". */
export function assertFewEnough(place: string, count: number, things: string): void {
  if (count <= LIMITS.documents) return;
  const limit = `${LIMITS.documents.toLocaleString('en')} ${things}`;
  throw new SlipwayError('too-large', `${place} goes past the limit of ${limit} for one command.`);
}
