import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

// Found by walking up, because this file runs both as source and from a bundle at another depth.
function findPackageRoot(folder: string): string {
  if (existsSync(join(folder, 'package.json')) || dirname(folder) === folder) return folder;
  return findPackageRoot(dirname(folder));
}

const root = findPackageRoot(dirname(fileURLToPath(import.meta.url)));

export const PATHS = {
  root,
  examples: join(root, 'examples'),
  /** The source of `slipway/kind`. The package holds it, for the bundling at synthesis. */
  sdk: join(root, 'shared', 'sdk', 'index.ts'),
  /** What the package exports. */
  package: join(root, 'dist', 'package'),
  cli: join(root, 'dist', 'cli'),
  /** The page, its script and its styles. */
  dashboard: join(root, 'dist', 'dashboard'),
  /** A folder for each Lambda function, holding its bundle. */
  functions: join(root, 'dist', 'functions'),
  /** The synthesized stack, which the local service runs. */
  template: join(root, 'dist', 'template.json'),
} as const;
