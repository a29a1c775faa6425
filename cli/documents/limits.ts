import { SlipwayError } from '../../shared/model/errors.ts';
import { LIMITS } from '../../shared/model/limits.ts';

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

export function documentTooLarge(offset: number, maxBytes: number): LimitExceeded {
  const limit = `${maxBytes / 1024} KB`;
  return new LimitExceeded(
    offset,
    `the document is larger than the limit of ${limit}, counting aliases in full`,
  );
}

export function fileTooLarge(offset: number): LimitExceeded {
  const limit = `${LIMITS.manifestFileBytes / 2 ** 20} MB`;
  return new LimitExceeded(offset, `the file is larger than the limit of ${limit}, counting aliases in full`);
}

/** Throws if one command is given too many of something. `things` is a plural, such as "files". */
export function assertFewEnough(place: string, count: number, things: string): void {
  if (count <= LIMITS.documents) return;
  const limit = `${LIMITS.documents.toLocaleString('en')} ${things}`;
  throw new SlipwayError('too-large', `${place} goes past the limit of ${limit} for one command.`);
}
