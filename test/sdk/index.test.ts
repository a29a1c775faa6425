import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { expect, it } from 'vitest';
import { PATHS } from '../../infra/paths.ts';
import * as sdk from '../../shared/sdk/index.ts';

const exported = new Set<unknown>(Object.values(sdk));

// The linter holds the built-in kinds to the SDK. With this, they use nothing that an outsider cannot.
it.each(globSync('shared/sdk/**/*.ts', { cwd: PATHS.root }))(
  'slipway/kind exports all of %s',
  async (file) => {
    const module = await import(join(PATHS.root, file));
    expect(Object.keys(module).filter((name) => !exported.has(module[name]))).toEqual([]);
  },
);
