import { createHash } from 'node:crypto';

/** Numbers in [0, 1) that are the same on every run. */
export function seeded(seed: number | string) {
  let count = 0;
  return () =>
    createHash('sha256')
      .update(`${seed}:${(count += 1)}`)
      .digest()
      .readUIntBE(0, 6) /
    2 ** 48;
}
