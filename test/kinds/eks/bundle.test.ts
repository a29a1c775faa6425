import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import { PATHS } from '../../../infra/paths.ts';
import { startEks } from '../../../shared/kinds/eks/simulator/simulator.ts';
import { Clock } from '../../../shared/model/clock.ts';
import { FUNCTIONS } from '../../aws/resources.ts';
import { temporaryFolder } from '../../support/temporary-folder.ts';

const CHECK_CONNECTION = `
  const { handler } = await import('./index.mjs');
  console.log(JSON.stringify(await handler({ task: 'inquiry', name: 'retail', inquiry: { about: 'connection' } }, {})));`;

// Lambda's runtime has an older SDK, which would stand in for any client that the bundle left out.
it("the bundled step assumes a role with the function's credentials and calls EKS, with no SDK beside it", async () => {
  const vendor = await startEks({ clock: new Clock(1) });
  onTestFinished(() => vendor.close());
  vendor.seed({ name: 'shop', version: '1.32', account: '222222222222' });
  const { access_key_id, secret_access_key, ...connection } = vendor.connectionTo('222222222222');

  // It stands in for the table and for Secrets Manager.
  const aws = createServer(({ headers }, response) => {
    const isSecret = String(headers['x-amz-target']).endsWith('GetSecretValue');
    response.end(JSON.stringify(isSecret ? { SecretString: JSON.stringify(connection) } : {}));
  });
  await once(aws.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => aws.close().closeAllConnections());

  const cwd = temporaryFolder();
  cpSync(join(PATHS.functions, 'step'), cwd, { recursive: true });
  const env = {
    ...FUNCTIONS.step.environment,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: access_key_id,
    AWS_SECRET_ACCESS_KEY: secret_access_key,
    AWS_ENDPOINT_URL: `http://127.0.0.1:${(aws.address() as AddressInfo).port}`,
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  const args = ['--input-type=module', '-e', CHECK_CONNECTION];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd, env });
  expect(stdout).toContain('Amazon EKS lists 1 cluster');
  expect(vendor.actions.map(({ action }) => action)).toEqual(['AssumeRole', 'ListClusters']);
});
