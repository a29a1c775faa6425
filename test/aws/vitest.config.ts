import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.ts';

// These run in real time, on a second engine.
export default defineConfig({
  test: {
    ...base.test,
    include: ['test/aws/*.test.ts'],
    exclude: [],
    testTimeout: 900_000,
    hookTimeout: 300_000,
  },
});
