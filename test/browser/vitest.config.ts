import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.ts';

/** Apart from `npm test`, which needs only Node. */
export default defineConfig({
  test: {
    ...base.test,
    include: ['test/browser/*.test.ts'],
    exclude: [],
    maxWorkers: 1,
    expect: { poll: { timeout: 60_000 } },
  },
});
