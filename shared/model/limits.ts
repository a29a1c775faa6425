import { SlipwayError } from './errors.ts';

export const LIMITS = {
  manifestBytes: 200 * 1024,
  manifestFileBytes: 10 * 1024 * 1024,
  /** The most documents that one command reads, in all its files. Empty documents and top-level list items count. */
  documents: 20_000,
  nesting: 32,
  /** Hosts, pools or worker groups in one cluster. */
  members: 500,
  /** The most that one Secrets Manager secret can hold. */
  connectionBytes: 64 * 1024,
  /** One file that a manifest names, such as a binary. */
  uploadBytes: 1024 ** 3,
} as const;

/** Refuses a document that is too deep or too large, before anything else walks it. */
export function assertWithinLimits(document: unknown, subject: string, maxBytes: number): void {
  if (isDeeperThan(document, LIMITS.nesting)) {
    throw new SlipwayError(
      'too-large',
      `${subject} is nested deeper than the limit of ${LIMITS.nesting} levels.`,
    );
  }
  if (Buffer.byteLength(JSON.stringify(document) ?? '') > maxBytes) {
    throw new SlipwayError('too-large', `${subject} is larger than the limit of ${maxBytes / 1024} KB.`);
  }
}

function isDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((item) => isDeeperThan(item, levels - 1));
}
