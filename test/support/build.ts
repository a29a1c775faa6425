import { execSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { bundleFunctions } from '../../infra/build/functions.ts';
import { bundleCli, bundlePackage } from '../../infra/build/package.ts';
import { PATHS } from '../../infra/paths.ts';

const TEMPLATE_SOURCES = [
  'functions',
  'infra/aws',
  'shared/engine',
  'shared/model',
  'shared/store',
  'statemachines',
];
const BUNDLE_SOURCES = ['cli', 'functions', 'infra', 'shared'];

function changedAt(path) {
  return statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

function isStale(built, folders) {
  const files = folders.flatMap((folder) =>
    readdirSync(join(PATHS.root, folder), { recursive: true }).map((file) =>
      join(PATHS.root, folder, String(file)),
    ),
  );
  return [...files, join(PATHS.root, 'package-lock.json')].some(
    (file) => changedAt(file) >= changedAt(built),
  );
}

/** Tests run the synthesized template and the bundles, so both have to be as new as their source. */
export async function setup() {
  if (isStale(PATHS.template, TEMPLATE_SOURCES))
    execSync('npm run --silent build', { cwd: PATHS.root, stdio: 'inherit' });
  else if (isStale(join(PATHS.cli, 'main.js'), BUNDLE_SOURCES))
    await Promise.all([bundleCli(), bundleFunctions(), bundlePackage()]);
}
