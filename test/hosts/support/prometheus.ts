/** A real Prometheus, and the targets that it scrapes, on loopback. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { vi } from 'vitest';
import { listen } from '../../../shared/sdk/simulator/listen.ts';
import { freePorts, startServer } from './kube-apiserver.ts';
import { PATIENTLY } from './kube-nodes.ts';

export type Prometheus = Awaited<ReturnType<typeof startPrometheus>>;

/** `jobs` gives each job's page of metrics. It returns once every job has been scraped. */
export async function startPrometheus(jobs: Record<string, () => string>, flags: Record<string, string>) {
  /** The jobs whose connections are cut. */
  const dead = new Set<string>();
  const targets = createServer(({ url = '', socket }, response) => {
    const job = url.slice(1);
    if (dead.has(job)) socket.destroy();
    else response.setHeader('content-type', 'text/plain; version=0.0.4').end(`${jobs[job]()}\n`);
  });
  const address = `127.0.0.1:${await listen(targets)}`;

  const folder = mkdtempSync(join(tmpdir(), 'slipway-prometheus-'));
  const config = {
    global: { scrape_interval: '1s' },
    scrape_configs: Object.keys(jobs).map((job) => ({
      job_name: job,
      metrics_path: `/${job}`,
      static_configs: [{ targets: [address], labels: { instance: 'one' } }],
    })),
  };
  writeFileSync(join(folder, 'config.json'), JSON.stringify(config));
  const [port] = await freePorts(['127.0.0.1']);
  const url = `http://127.0.0.1:${port}`;
  const server = startServer('prometheus/usr/bin/prometheus', folder, {
    'config.file': join(folder, 'config.json'),
    'storage.tsdb.path': join(folder, 'data'),
    'web.listen-address': `127.0.0.1:${port}`,
    ...flags,
  });

  /** The response as it is, with no code of Slipway's in between. */
  async function ask(query: string) {
    const response = await fetch(`${url}/api/v1/query?${new URLSearchParams({ query }).toString()}`);
    return { ...((await response.json()) as any), http: response.status };
  }
  const until = (query: string, series = 1) =>
    vi.waitUntil(async () => (await ask(query)).data?.result.length === series, PATIENTLY);
  async function stop() {
    await server.stop();
    targets.close().closeAllConnections();
    rmSync(folder, { recursive: true, force: true });
  }

  try {
    await vi.waitFor(() => ask('1'), PATIENTLY);
    for (const job of Object.keys(jobs)) await until(`up{job="${job}"} == 1`);
  } catch (cause) {
    const log = server.lastWords();
    await stop();
    throw new Error(`Prometheus did not become ready.\n${log}`, { cause });
  }
  return { url, dead, ask, until, stop };
}
