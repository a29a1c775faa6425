/** A file of a million tiny documents is refused by a limit, long before it could be parsed. */
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Figure } from './figures.ts';
import { SLIPWAY, withHome } from './service.ts';

const BAD_INPUT = 2;

export function refusal(): Promise<Figure[]> {
  return withHome(async (home) => {
    const file = join(home, 'many.yaml');
    writeFileSync(file, '---\na: 1\n'.repeat(1_000_000));
    const startedAt = performance.now();
    const { status, stderr } = spawnSync(process.execPath, [SLIPWAY, 'validate', '-f', file], {
      env: { SLIPWAY_HOME: home },
      encoding: 'utf8',
      timeout: 60_000,
    });
    const seconds = (performance.now() - startedAt) / 1000;
    if (status !== BAD_INPUT || !stderr.includes('documents'))
      throw new Error(`The file was not refused for its documents: ${stderr.slice(0, 500)}`);
    return [{ measure: 'Refusing a 9 MB file of a million documents', value: seconds, unit: 's', target: 2 }];
  });
}
