/** moto, cfn-lint and Node 24, as .ci/install-aws-tools leaves them. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export function tool(name: string) {
  const path = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'slipway-aws', 'bin', name);
  if (!existsSync(path)) throw new Error(`${path} is missing. Run .ci/install-aws-tools.`);
  return path;
}

export const DUMMY_AWS = {
  AWS_ACCESS_KEY_ID: 'test',
  AWS_SECRET_ACCESS_KEY: 'test',
  AWS_DEFAULT_REGION: 'us-east-1',
  AWS_EC2_METADATA_DISABLED: 'true',
};

/** `lambdaPort` is where its state machines send their Lambda calls. By default, they go to moto itself. */
export async function startMoto(lambdaPort?: number) {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');

  // moto deep-copies a machine with its backend at each start, which fails once any execution holds a lock.
  const serve = [
    'import copy, types, moto.server, moto.stepfunctions.parser.models as models',
    'models.copy = types.SimpleNamespace(deepcopy=copy.copy)',
    `moto.server.main(['-H', '127.0.0.1', '-p', '${port}'])`,
  ].join('\n');
  const env = {
    ...DUMMY_AWS,
    MOTO_PORT: String(lambdaPort ?? port),
    AWS_ENDPOINT_URL: `http://127.0.0.1:${lambdaPort ?? port}`,
  };
  const child = spawn(tool('python'), ['-c', serve], { env, stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  child.stderr.on('data', (chunk) => (log = (log + String(chunk)).slice(-20_000)));

  const url = `http://127.0.0.1:${port}`;
  const body = JSON.stringify({ stepfunctions: { execute_state_machine: true } });
  const configure = () =>
    fetch(`${url}/moto-api/config`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
    });
  while (!(await configure().catch(() => undefined))) {
    if (child.exitCode !== null) throw new Error(`moto did not start: ${log}`);
    await sleep(200);
  }
  return { url, log: () => log, stop: () => child.kill('SIGKILL') };
}
