import { execSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { PATHS } from '../../infra/paths.ts';

const SOURCES = ['cli', 'functions', 'infra', 'shared', 'statemachines'];

function changedAt(path) {
  return statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

/** Tests run the synthesized template and the bundled CLI, so both have to be as new as the source. */
export function setup() {
  const files = SOURCES.flatMap((folder) =>
    readdirSync(join(PATHS.root, folder), { recursive: true }).map((file) =>
      join(PATHS.root, folder, String(file)),
    ),
  );
  const builtAt = Math.min(changedAt(PATHS.template), changedAt(join(PATHS.cli, 'main.js')));
  if ([...files, join(PATHS.root, 'package-lock.json')].every((file) => changedAt(file) < builtAt)) return;
  execSync('npm run --silent build', { cwd: PATHS.root, stdio: 'inherit' });
}
