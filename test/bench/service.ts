/** `slipway serve --sandbox` in a process of its own, and a client that adds little to what is measured. */
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { findService, homeAt } from '../../infra/local/home.ts';
import { PATHS } from '../../infra/paths.ts';

export const commandIn = (checkout: string) => join(checkout, 'cli', 'bin', 'slipway.js');
export const SLIPWAY = commandIn(PATHS.root);

export async function withHome<Result>(work: (home: string) => Promise<Result>) {
  const home = mkdtempSync(join(tmpdir(), 'slipway-bench-'));
  return work(home).finally(() => rmSync(home, { recursive: true, force: true }));
}

export async function withService<Result>(
  home: string,
  timeScale: number,
  work: (service) => Promise<Result>,
  command = SLIPWAY,
) {
  const args = [command, 'serve', '--sandbox', '--port', '0', '--time-scale', String(timeScale)];
  const startedAt = performance.now();
  const child = spawn(process.execPath, args, { env: { SLIPWAY_HOME: home }, stdio: 'ignore' });
  const agent = new Agent({ keepAlive: true });
  try {
    while (!findService(homeAt(home))) {
      if (child.exitCode !== null) throw new Error('The service did not start.');
      await sleep(10);
    }
    const { url, token } = findService(homeAt(home))!;
    const call = async (method, path, body?): Promise<any> => {
      const outgoing = request(`${url}/v1/${path}`, {
        method,
        agent,
        headers: { authorization: `Bearer ${token}` },
      });
      const [response] = await once(outgoing.end(body && JSON.stringify(body)), 'response');
      const reply = await json(response);
      if (response.statusCode >= 300) throw new Error(JSON.stringify(reply));
      return reply;
    };
    const megabytes = () => Number(execFileSync('ps', ['-o', 'rss=', '-p', String(child.pid)])) / 1024;
    return await work({ call, megabytes, secondsToReady: (performance.now() - startedAt) / 1000 });
  } finally {
    agent.destroy();
    if (child.kill()) await once(child, 'exit');
  }
}
