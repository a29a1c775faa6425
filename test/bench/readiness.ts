/**
 * A readiness scan, bundled and in a process of its own, through the real client. What serves the API is not
 * Kubernetes: it is an HTTPS server in this process, with generated pages that it has compressed beforehand. Needs Linux.
 */
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { generate } from 'selfsigned';
import { PATHS } from '../../infra/paths.ts';
import { blockersOf } from '../../shared/model/readiness.ts';
import { times } from '../readiness/objects.ts';
import { percentile, type Figure } from './figures.ts';
import { stepMegabytes } from './helm.ts';
import { BLOCKED_EVERY, listsOf, metrics, PODS_PER_APP } from './readiness/objects.ts';
import { withHome } from './service.ts';

const RUNS = 3;
const [PODS, RELEASES] = [5000, 200];
/** The smallest step, and the part of its time that a scan is given. */
const STEP = { megabytes: 512, seconds: 120 };

async function serve(pods: number, releases: number) {
  const lists = listsOf(pods, releases);
  const bodyOf = ({ pathname, searchParams }: URL) => {
    if (pathname === '/version') return JSON.stringify({ gitVersion: 'v1.31.4' });
    if (pathname === '/metrics') return metrics();
    const [count, make] = lists[pathname.split('/').at(-1)!] ?? [0];
    const start = Number(searchParams.get('continue'));
    const end = Math.min(count, start + Number(searchParams.get('limit')));
    const items = times(end - start, (index) => make(start + index));
    return JSON.stringify({ metadata: end < count ? { continue: String(end) } : {}, items });
  };

  const pages = new Map<string, Buffer>();
  let bytes = 0;
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'Kubernetes' }], {
    algorithm: 'sha256',
    extensions: [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }],
  });
  const server = createServer({ cert, key }, ({ url = '' }, response) => {
    if (!pages.has(url)) {
      const body = bodyOf(new URL(url, 'https://127.0.0.1'));
      bytes += body.length;
      pages.set(url, gzipSync(body, { level: 1 }));
    }
    response.writeHead(200, { 'content-encoding': 'gzip' }).end(pages.get(url));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const access = { server: `https://127.0.0.1:${(server.address() as AddressInfo).port}`, ca: btoa(cert) };
  return {
    access,
    sent: () => ({ requests: pages.size, megabytes: bytes / 1e6 }),
    stop: () => server.close(),
  };
}

async function measure(bundle: string, pods: number, releases: number) {
  const server = await serve(pods, releases);
  const runs: Record<string, number>[] = [];
  try {
    // The first run only has the server generate its pages.
    for (let run = 0; run <= RUNS; run += 1) {
      const env = { KUBE_ACCESS: JSON.stringify(server.access) };
      const { readiness, ...taken } = JSON.parse(
        (await promisify(execFile)(process.execPath, [bundle], { env })).stdout,
      );
      const planted = (pods / PODS_PER_APP + releases) / BLOCKED_EVERY;
      if (blockersOf(readiness).length !== planted || readiness.notChecked.length > 0) {
        throw new Error(
          `The scan should find ${planted} blocks, and check everything: ${JSON.stringify(readiness)}`,
        );
      }
      if (run > 0) runs.push(taken);
    }
  } finally {
    server.stop();
  }
  const median = (field: string) =>
    percentile(
      runs.map((run) => run[field]),
      0.5,
    );
  const peak = Math.max(...runs.map((run) => run.peak));
  return { ...server.sent(), seconds: median('seconds'), added: median('added'), peak };
}

export function readiness(): Promise<Figure[]> {
  return withHome(async (folder) => {
    const bundle = join(folder, 'scan.mjs');
    await build({
      entryPoints: [join(PATHS.root, 'test/bench/readiness/child.ts')],
      outfile: bundle,
      bundle: true,
      platform: 'node',
      format: 'esm',
      banner: { js: "const require = (await import('node:module')).createRequire(import.meta.url);" },
    });
    const [base, large] = [await measure(bundle, PODS, RELEASES), await measure(bundle, PODS * 10, RELEASES)];
    // The releases cost the same in both, and so would hide how the rest grows.
    const [few, many] = [await measure(bundle, PODS, 0), await measure(bundle, PODS * 10, 0)];
    const step = stepMegabytes();
    const details = ({ requests, megabytes, peak, added }: typeof base, target?: number) => [
      { measure: '… requests', value: requests, unit: '' },
      { measure: '… read, uncompressed', value: megabytes, unit: 'MB' },
      { measure: '… peak resident memory', value: peak, unit: 'MB' },
      {
        measure: '… what it adds, and a step with all its code loaded',
        value: step + added,
        unit: 'MB',
        target,
      },
    ];
    const tenfold = (what: string, value: number) => ({
      measure: `… ${what}`,
      value,
      unit: 'times',
      target: 12,
    });
    return [
      {
        measure: 'Readiness of 5,000 pods and 200 Helm releases',
        value: base.seconds,
        unit: 's',
        target: STEP.seconds,
      },
      // The rest is for Lambda's own runtime.
      ...details(base, STEP.megabytes * 0.75),
      { measure: 'Readiness of 50,000 pods and 200 Helm releases', value: large.seconds, unit: 's' },
      ...details(large),
      tenfold('time, against 5,000', large.seconds / base.seconds),
      tenfold('added memory, against 5,000', large.added / base.added),
      tenfold('time, with no releases in either', many.seconds / few.seconds),
      tenfold('added memory, with no releases in either', many.added / few.added),
    ];
  });
}
