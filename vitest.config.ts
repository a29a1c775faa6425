import { join } from 'node:path';
import { defineConfig } from 'vitest/config';
import { PATHS } from './infra/paths.ts';

export default defineConfig({
  resolve: {
    alias: {
      'slipway/client': join(PATHS.root, 'cli', 'api', 'index.ts'),
      'slipway/kind': PATHS.sdk,
      'slipway/testing': join(PATHS.root, 'infra', 'testing', 'index.ts'),
    },
  },
  test: {
    include: ['{test,examples}/**/*.test.ts'],
    exclude: ['test/{aws,browser,hosts}/**'],
    maxWorkers: '100%',
    globalSetup: 'test/support/build.ts',
    // Nothing is timed. These limits only end a test that hangs.
    testTimeout: 600_000,
    hookTimeout: 300_000,
    env: {
      AWS_ACCESS_KEY_ID: 'test',
      AWS_SECRET_ACCESS_KEY: 'test',
      AWS_REGION: 'us-east-1',
      AWS_EC2_METADATA_DISABLED: 'true',
      CDK_DISABLE_CLI_TELEMETRY: 'true',
    },
  },
});
