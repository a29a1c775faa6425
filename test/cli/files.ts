import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll } from 'vitest';

/** A folder that is removed after the tests of the file that makes it. */
export function scratchFolder() {
  const root = mkdtempSync(join(tmpdir(), 'slipway-cli-'));
  afterAll(() => rmSync(root, { recursive: true, force: true }));
  return {
    path: (name: string) => join(root, name),
    write(name: string, contents: string | Buffer) {
      const path = join(root, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, contents);
      return path;
    },
  };
}
