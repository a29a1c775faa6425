import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import root from '../../vitest.config.ts';

export default defineConfig({
  root: fileURLToPath(new URL('../..', import.meta.url)),
  test: {
    include: ['test/hosts/**/*.test.ts'],
    globalSetup: root.test?.globalSetup,
    env: root.test?.env,
    // Each file runs real servers, which would starve one another.
    fileParallelism: false,
    // Nothing is timed. These limits only end a test that hangs.
    testTimeout: 900_000,
    hookTimeout: 300_000,
  },
});
