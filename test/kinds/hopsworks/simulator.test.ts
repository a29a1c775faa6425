import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startHopsworks } from '../../../shared/kinds/hopsworks/simulator/simulator.ts';
import { Clock } from '../../../shared/model/clock.ts';
import { AWS, GCP, requestFor, workers } from './fixtures.ts';

const CREATE = requestFor({ ...AWS, workers: workers(2) });
const WORKER = { instanceType: 'm5.xlarge', diskSize: 512, count: 1 };
const UPGRADE = { version: '3.8.0', dockerRegistryAccount: '123456789012' };
const RESIZE = { nodeInfo: { nodeType: 'head', instanceType: 'm5.4xlarge' } };
const PORTS = { featureStore: true, onlineFeatureStore: false, kafka: false, ssh: false };
const AUTOSCALE = {
  nonGpu: {
    instanceType: 'm5.xlarge',
    diskSize: 512,
    minWorkers: 1,
    maxWorkers: 3,
    standbyWorkers: 0.5,
    downscaleWaitTime: 300,
  },
};

/** The simulator as a bare HTTP client sees it, on a clock that the test moves. */
async function startService({ folder = undefined as string | undefined, time = { now: 1e12 } } = {}) {
  const simulator = await startHopsworks({ clock: new Clock(1, () => time.now), folder });
  onTestFinished(() => simulator.close());
  const { endpoint, api_key } = simulator.connection;
  const headers = { 'x-api-key': api_key, 'hopsai-api-version': 'v1', 'content-type': 'application/json' };

  const request = (method, route, body?, more = {}) =>
    fetch(`${endpoint}/api/${route}`, {
      method,
      headers: { ...headers, ...more },
      body: JSON.stringify(body),
    });
  const call = async (method, route, body?): Promise<any> => (await request(method, route, body)).json();
  const pass = (seconds) => (time.now += seconds * 1000);
  const handleOf = (id) => ({
    id,
    call: (method, route, body?) => call(method, `clusters/${id}/${route}`, body),
    read: async () => (await call('GET', `clusters/${id}`)).payload?.cluster,
  });
  const create = async (body = CREATE) => handleOf((await call('POST', 'clusters', body)).payload.id);
  const running = (body = CREATE) => handleOf(simulator.seedCluster(body));
  return { simulator, request, call, pass, create, running };
}

describe('the transport', () => {
  test('wants the key and the API version', async () => {
    const { request } = await startService();
    const forbidden = await request('GET', 'clusters', undefined, { 'x-api-key': 'wrong' });
    expect([forbidden.status, await forbidden.text()]).toEqual([403, 'Forbidden']);
    expect((await request('GET', 'clusters', undefined, { 'hopsai-api-version': 'v2' })).status).toBe(400);
  });

  test('says "not found" under both HTTP 404 and HTTP 200', async () => {
    const { request } = await startService();
    const responses = [await request('GET', 'clusters/none'), await request('GET', 'clusters/none')];
    expect(responses.map(({ status }) => status)).toEqual([404, 200]);
    for (const response of responses) expect(await response.json()).toMatchObject({ code: 404 });
  });

  test('logs each call, and whether it was turned down', async () => {
    const { simulator, call } = await startService();
    await call('POST', 'clusters', {});
    await call('GET', 'clusters');
    expect(simulator.calls).toEqual([
      { summary: 'POST /api/clusters', mutating: true, body: {}, rejected: true },
      { summary: 'GET /api/clusters', mutating: false, rejected: false },
    ]);
  });
});

describe('a create', () => {
  test('takes time, and reads back in another shape', async () => {
    const { create, pass } = await startService();
    const cluster = await create();
    expect(await cluster.read()).toMatchObject({ state: 'pending', activationState: 'terminable' });
    pass(15);
    expect(await cluster.read()).toMatchObject({
      state: 'running',
      activationState: 'stoppable',
      provider: 'AWS',
      publicIPAttached: true,
      aws: { bucketName: 'features-data', vpcId: expect.stringMatching(/^vpc-/) },
      clusterConfiguration: { workers: [{ count: 2 }] },
    });
  });

  test.each([
    [{ name: 'features' }, 'already exists'],
    [{ version: '9.9.9' }, 'not supported'],
    [{ ecrRegistryAccountId: '' }, 'ECR account'],
    [{ backupRetentionPeriod: 3 }, 'backupRetentionPeriod'],
    [{ autoscale: AUTOSCALE }, 'either workers or autoscale'],
    [{ attachPublicIp: true }, 'attachPublicIp'],
  ])('is refused with %j', async (members, message) => {
    const { call, running, simulator } = await startService();
    running();
    const cluster = { ...CREATE.cluster, name: 'second', ...members };
    expect((await call('POST', 'clusters', { ...CREATE, cluster })).message).toContain(message);
    expect(simulator.clusters()).toHaveLength(1);
  });
});

describe('preconditions', () => {
  test.each([
    ['PUT', 'start', undefined, ['stopped']],
    ['PUT', 'stop', undefined, ['running']],
    ['PUT', 'nodes/modify-instance-type', RESIZE, ['stopped']],
    ['POST', 'ports', { ports: PORTS }, ['running', 'stopped']],
    ['POST', 'workers', { workers: [WORKER] }, ['running']],
    ['DELETE', 'workers', { workers: [WORKER] }, ['running']],
    ['POST', 'autoscale', { autoscale: AUTOSCALE }, ['running']],
    ['POST', 'upgrade', UPGRADE, ['running']],
    ['PUT', 'upgrade/rollback', undefined, []],
  ])('%s %s is accepted only in its states', async (method, route, body, states) => {
    const { running, simulator } = await startService();
    const accepted: string[] = [];
    for (const state of ['running', 'stopped', 'starting', 'error']) {
      const cluster = running();
      simulator.alterCluster(cluster.id, { state });
      if ((await cluster.call(method, route, body)).code === 200) accepted.push(state);
    }
    expect(accepted).toEqual(states);
  });

  test.each([
    ['more workers than there are', 'DELETE', 'workers', { workers: [{ ...WORKER, count: 3 }] }],
    ['a count of zero', 'DELETE', 'workers', { workers: [{ ...WORKER, count: 0 }] }],
    ['an unknown instance type', 'POST', 'workers', { workers: [{ ...WORKER, instanceType: 'huge' }] }],
    ['some of the ports', 'POST', 'ports', { ports: { ssh: true } }],
    ['a skipped version', 'POST', 'upgrade', { ...UPGRADE, version: '3.9.0' }],
    ['an upgrade without a registry', 'POST', 'upgrade', { version: '3.8.0' }],
  ])('%s is refused', async (_what, method, route, body) => {
    const { running } = await startService();
    expect(await running().call(method, route, body)).toMatchObject({ code: 400 });
  });

  test('a backup needs a retention period', async () => {
    const { call, running } = await startService();
    const backup = { clusterId: running().id, backupName: 'nightly' };
    expect((await call('POST', 'backups', { backup })).message).toContain('disabled');
  });
});

describe('effects', () => {
  test('worker counts are deltas, and a stop deletes the workers', async () => {
    const { running, pass } = await startService();
    const cluster = running();
    await cluster.call('POST', 'workers', { workers: [WORKER] });
    pass(10);
    expect((await cluster.read()).clusterConfiguration.workers).toMatchObject([{ count: 3 }]);
    await cluster.call('PUT', 'stop');
    pass(10);
    await cluster.call('PUT', 'start');
    pass(10);
    expect(await cluster.read()).toMatchObject({ state: 'running', clusterConfiguration: { workers: [] } });
  });

  test('an upgrade shows its target at once, and passes through stopped and running', async () => {
    const { running, pass } = await startService();
    const cluster = running();
    await cluster.call('POST', 'upgrade', UPGRADE);
    const seen = new Set();
    for (let now = await cluster.read(); now.upgradeInProgress; now = await cluster.read()) {
      seen.add(`${now.version} ${now.state}`);
      pass(1);
    }
    expect([...seen]).toEqual(expect.arrayContaining(['3.8.0 running', '3.8.0 stopped']));
    expect(await cluster.read()).toMatchObject({ state: 'running', clusterConfiguration: { workers: [] } });
  });

  test('a backup is hidden at first, succeeds before the restart on GCP ends, and outlives its cluster', async () => {
    const { call, running, pass } = await startService();
    const cluster = running(requestFor({ ...GCP, backup_retention_period: 7 }));
    const { payload } = await call('POST', 'backups', {
      backup: { clusterId: cluster.id, backupName: 'nightly' },
    });
    const readBackup = () => call('GET', `backups/${payload.backupId}`);
    expect(await readBackup()).toMatchObject({ code: 404 });
    pass(5);
    expect((await readBackup()).payload.backup.state).toBe('succeed');
    expect(await cluster.read()).toMatchObject({ state: 'stopped', backupPipelineInProgress: true });
    await call('DELETE', `clusters/${cluster.id}`);
    pass(10);
    expect([await cluster.read(), (await readBackup()).code]).toEqual([undefined, 200]);
  });
});

describe('faults', () => {
  test('a failed upgrade reports no head disk; its rollback can fail, and otherwise ends stopped', async () => {
    const { simulator, running, pass } = await startService();
    const cluster = running();
    simulator.faults.arm({ type: 'fail-upgrade' });
    simulator.faults.arm({ type: 'fail-rollback' });
    await cluster.call('POST', 'upgrade', UPGRADE);
    pass(30);
    expect(await cluster.read()).toMatchObject({
      state: 'error',
      clusterConfiguration: { head: { diskSize: 0 } },
    });
    await cluster.call('PUT', 'upgrade/rollback');
    pass(30);
    expect(await cluster.read()).toMatchObject({ state: 'error', version: '3.8.0' });
    await cluster.call('PUT', 'upgrade/rollback');
    pass(30);
    expect(await cluster.read()).toMatchObject({ state: 'stopped', version: '3.7.0' });
  });

  test('a dropped reply has had its effect, and a throttled or unavailable call has not', async () => {
    const { simulator, request } = await startService();
    for (const type of ['throttle', 'unavailable', 'drop-reply'] as const)
      simulator.faults.arm({ type, seconds: 7 });
    const throttled = await request('POST', 'clusters', CREATE);
    expect([throttled.status, throttled.headers.get('retry-after')]).toEqual([429, '7']);
    expect((await request('POST', 'clusters', CREATE)).status).toBe(503);
    expect(simulator.clusters()).toEqual([]);
    await expect(request('POST', 'clusters', CREATE)).rejects.toThrow('fetch failed');
    expect(simulator.clusters()).toHaveLength(1);
  });

  test('stale reads show the cluster as it was', async () => {
    const { simulator, running, pass } = await startService();
    const cluster = running();
    simulator.faults.arm({ type: 'stale-reads', seconds: 20 });
    await cluster.call('PUT', 'stop');
    pass(19);
    expect((await cluster.read()).state).toBe('running');
    pass(1);
    expect((await cluster.read()).state).toBe('stopped');
  });

  test('a lagging list leaves out a cluster that can be read', async () => {
    const { simulator, call, create, pass } = await startService();
    simulator.faults.arm({ type: 'lagging-list', seconds: 20 });
    expect(await (await create()).read()).toBeDefined();
    expect((await call('GET', 'clusters')).payload.clusters).toEqual([]);
    pass(20);
    expect((await call('GET', 'clusters')).payload.clusters).toHaveLength(1);
  });
});

test('with a folder, work under way carries on in a simulator that starts without the first having closed', async () => {
  const options = { folder: mkdtempSync(path.join(tmpdir(), 'slipway-')), time: { now: 1e12 } };
  onTestFinished(() => rmSync(options.folder, { recursive: true }));
  const { id } = await (await startService(options)).create();
  const second = await startService(options);
  second.pass(15);
  expect(second.simulator.clusters()).toMatchObject([{ id, state: 'running', workers: [{ count: 2 }] }]);
});
