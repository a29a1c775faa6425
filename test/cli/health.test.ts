/** What `get` and `drift` make of a cluster, against a mock API. */
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import type { Cluster } from '../../shared/model/cluster.ts';
import { scratchFolder } from './files.ts';
import { aCluster, anOperation, mockApi, problem } from './fixtures.ts';
import { run } from './in-process.ts';

const folder = scratchFolder();
const NOW = Date.UTC(2026, 0, 10);
const hoursAgo = (hours: number) => new Date(NOW - hours * 3_600_000).toISOString();
beforeEach(() => void vi.setSystemTime(NOW));
afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

async function serviceWith(overrides: Partial<Cluster>) {
  const cluster = aCluster(overrides);
  const { url } = await mockApi((request) => {
    if (request.method === 'POST') return { body: { id: 'p', status: 'ready', drift: cluster.drift } };
    return { body: request.url.includes('features') ? cluster : { items: [cluster] } };
  });
  vi.stubEnv('SLIPWAY_URL', url);
}

test('an unhealthy cluster is not merely in sync, and only --detailed-exitcode fails for it', async () => {
  await serviceWith({
    status: 'needs-attention',
    health: { status: 'unhealthy', reason: 'No head\nnode.', checkedAt: hoursAgo(1), since: hoursAgo(7) },
    drift: { status: 'in-sync', checkedAt: hoursAgo(2), fields: [] },
    runningVersion: '3.8.0',
    observedAt: hoursAgo(1),
  });
  expect((await run('get')).stdout).toMatch(
    /needs-attention +3\.8\.0 \(manifest: 3\.7\.0\) +in-sync \(2h ago\) +unhealthy \(1h ago\) .* No head node\.\n$/,
  );
  expect((await run('get', 'features')).stdout).toMatch(
    /Health +unhealthy for 7h, checked 1h ago: No head node\.\n +Version +3\.8\.0 \(read 1h ago; manifest: 3\.7\.0\)/,
  );
  for (const args of [['drift'], ['drift', 'features']]) {
    expect(await run(...args)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^✗ features matches its manifest, but is unhealthy.*\n.*No head node/),
    });
    expect((await run(...args, '--detailed-exitcode')).code).toBe(3);
  }
});

test('what is known of an unreachable cluster says how old it is', async () => {
  await serviceWith({
    health: { status: 'unknown', reason: 'The key was refused.', checkedAt: hoursAgo(1) },
    drift: {
      status: 'unknown',
      checkedAt: hoursAgo(1),
      message: 'The key was refused.',
      fields: [{ path: 'hosts', note: 'A file differs.' }],
      lastKnown: { status: 'drifted', checkedAt: hoursAgo(48) },
    },
    runningVersion: '3.7.0',
    observedAt: hoursAgo(48),
  });
  const findings =
    /refused\.\n +The last check that worked, 2d ago, found that it differs.*\n +hosts: A file differs\./;
  expect((await run('get')).stdout).toContain('3.7.0 (read 2d ago)');
  const { stdout } = await run('get', 'features');
  expect(stdout).toContain('Outputs, read 2d ago');
  expect(stdout).toMatch(findings);
  expect(await run('drift', 'features')).toMatchObject({ code: 1, stdout: expect.stringMatching(findings) });
});

describe('a service of an earlier release', () => {
  test('has clusters of unknown health, whose version is only that of the manifest', async () => {
    await serviceWith({
      health: undefined,
      drift: { status: 'in-sync', checkedAt: hoursAgo(1), fields: [] },
    });
    expect((await run('get')).stdout).toMatch(
      /ready +3\.7\.0 \(manifest\) .* unknown .*does not check health/,
    );
    expect((await run('get', 'features')).stdout).toMatch(/Health +unknown: [^]*Outputs, of unknown age/);
    expect((await run('drift', 'features', '--detailed-exitcode')).code).toBe(0);
  });

  test('is asked to retry without the parameter that it does not know', async () => {
    const { url, requests } = await mockApi((request) => {
      if (request.method === 'GET') return { body: { items: [anOperation({ status: 'failed' })] } };
      if (!request.url.includes('operation=')) return { body: anOperation({ status: 'succeeded' }) };
      const violations = [{ path: ['operation'], message: 'unknown key; allowed: now' }];
      return problem('invalid', 'The query is not valid.', { violations });
    });
    vi.stubEnv('SLIPWAY_URL', url);
    expect((await run('retry', 'features', '--yes', '--now')).code).toBe(0);
    expect(requests.at(-1)!.url).toBe('/v1/clusters/features/retry?now=true');
  });
});

test('a connection that cannot see its clusters takes --force, and is stored with a warning', async () => {
  const stored = { name: 'c', kind: 'hopsworks', updatedAt: hoursAgo(0), secrets: [], fields: {} };
  const { url } = await mockApi((request) =>
    request.url.endsWith('?force=true')
      ? { body: { ...stored, warning: 'It cannot see features.' } }
      : problem('refused', 'Pass --force.'),
  );
  vi.stubEnv('SLIPWAY_URL', url);
  const set = ['connection', 'set', 'c', '-f', folder.write('c.yaml', 'kind: hopsworks\napi_key: dummy-key')];
  expect((await run(...set)).code).toBe(1);
  expect(await run(...set, '--force')).toMatchObject({
    code: 0,
    stderr: 'warning: It cannot see features.\n',
  });
});
