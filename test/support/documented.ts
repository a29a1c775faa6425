/** Runs the commands of the docs as they are written, against a sandbox service for one test file. */
import { execFile } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll } from 'vitest';
import { PATHS } from '../../infra/paths.ts';
import { scratchFolder } from '../cli/files.ts';
import { serve } from '../cli/process.ts';

/** `page` starts from the project's root. */
export function blocksIn(page: string, language: string) {
  const text = readFileSync(join(PATHS.root, page), 'utf8').replaceAll('\r\n', '\n');
  return [...text.matchAll(/^```(\w+)\n([^]*?)^```/gm)]
    .filter((match) => match[1] === language)
    .map((match) => match[2]);
}

/** `standIns` are shell scripts that take the place of other programs. */
export function useShell(timeScale: number, standIns: Record<string, string>) {
  const folder = scratchFolder();
  const home = folder.path('home');
  let service: Awaited<ReturnType<typeof serve>>;
  beforeAll(async () => {
    const programs = { slipway: 'exec node "$BIN" "$@"', npx: 'exec "$@"', ...standIns };
    for (const [name, script] of Object.entries(programs))
      chmodSync(folder.write(`bin/${name}`, `#!/bin/sh\n${script}\n`), 0o755);
    service = await serve(home, timeScale);
  });
  afterAll(() => service.stop());

  return {
    folder,
    read: (name: string) => readFileSync(folder.path(name), 'utf8'),
    /** Runs a script in the scratch folder, and rejects at the first command that fails. */
    shell: (script: string, variables: Record<string, string> = {}) => {
      const PATH = [folder.path('bin'), dirname(process.execPath), '/usr/bin', '/bin'].join(':');
      const BIN = join(PATHS.root, 'cli/bin/slipway.js');
      const env = { PATH, SLIPWAY_HOME: home, HOME: home, BIN, ...variables };
      return promisify(execFile)('sh', ['-ec', script], { cwd: folder.path('.'), env });
    },
  };
}
