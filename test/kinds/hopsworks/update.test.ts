import { describe, expect, test } from 'vitest';
import { autoscale, AWS, manifest, onAws, RONDB_CLUSTER, workers } from './fixtures.ts';
import { sceneWith } from './scene.ts';

const BIG_HEAD = { head: { instance_type: 'm5.4xlarge' } };

describe('workers', () => {
  test('defect 3: a change of count in a spot group names the whole group', async () => {
    const spot = { spot_config: { max_price_percent: 60 } };
    const { apply, newCalls } = await sceneWith({ workers: workers(2, spot) });
    await apply({ workers: workers(5, spot) });
    await apply({ workers: workers(4, spot) });
    const group = {
      instanceType: 'm5.xlarge',
      diskSize: 512,
      spotInfo: { maxPrice: 60, fallBackOnDemand: true },
    };
    expect(newCalls()).toMatchObject([
      { summary: 'POST workers', body: { workers: [{ ...group, count: 3 }] } },
      { summary: 'DELETE workers', body: { workers: [{ ...group, count: 1 }] } },
    ]);
  });

  test('defect 4: groups that share a key add up, and empty groups are never sent', async () => {
    const empty = workers(0, { disk_size: 100 });
    const { apply, plan, cluster, sent } = await sceneWith({
      workers: [...workers(1), ...workers(2), ...empty],
    });
    expect(cluster().workers).toMatchObject([{ count: 3 }]);
    expect((await plan({ workers: workers(3) })).steps).toEqual([]);
    await apply({ workers: [...workers(2), ...workers(2)] });
    expect(sent()).toEqual(['POST workers']);
    expect(cluster().workers).toMatchObject([{ count: 4 }]);
  });

  test('in another order are no change', async () => {
    const groups = [...workers(1), ...workers(2, { disk_size: 100 })];
    const { plan } = await sceneWith({ workers: groups });
    expect(await plan({ workers: groups.toReversed() })).toMatchObject({ steps: [], changes: [] });
  });

  test('defect 11: a failed poll does not end the wait, and a lost reply adds no worker twice', async () => {
    const { apply, vendor, cluster, sent } = await sceneWith({ workers: workers(1) });
    vendor.faults.arm({ type: 'drop-reply' });
    vendor.faults.arm({ type: 'unavailable', after: 4, times: 3 });
    await apply({ workers: workers(3) });
    expect(vendor.faults.armed).toEqual([]);
    expect(sent()).toEqual(['POST workers']);
    expect(cluster().workers).toMatchObject([{ count: 3 }]);
  });

  test('defect 14: autoscale is turned off first, and the workers that it leaves are counted', async () => {
    const { apply, cluster, newCalls } = await sceneWith({ autoscale: autoscale({ min_workers: 2 }) });
    await apply({ workers: workers(3) });
    expect(newCalls()).toMatchObject([
      { summary: 'DELETE autoscale' },
      { summary: 'POST workers', body: { workers: [{ count: 1 }] } },
    ]);
    expect(cluster().workers).toMatchObject([{ count: 3 }]);
  });

  test('make way for autoscale', async () => {
    const { apply, sent } = await sceneWith({ workers: workers(2) });
    await apply({ autoscale: autoscale() });
    expect(sent()).toEqual(['DELETE workers', 'POST autoscale']);
  });
});

describe('stopping and starting', () => {
  test('defect 13: stop-and-resize stops first, and start-and-scale starts first', async () => {
    const { apply, sent } = await sceneWith({ workers: workers(1) });
    await apply({ ...BIG_HEAD, workers: workers(1), update_state: 'stop' });
    expect(sent()).toEqual(['PUT stop', 'PUT nodes/modify-instance-type']);
    await apply({ ...BIG_HEAD, workers: workers(2), update_state: 'start' });
    expect(sent()).toEqual(['PUT start', 'POST workers']);
  });

  test('defect 13: a state that is already reached is no error', async () => {
    const { apply, sent } = await sceneWith();
    await apply({ update_state: 'start' });
    expect(sent()).toEqual([]);
  });

  test('defect 15: a start brings the workers back', async () => {
    const { slipway, cluster } = await sceneWith({ workers: workers(2) });
    await slipway.run('stop', 'features');
    expect(cluster()).toMatchObject({ state: 'stopped', workers: [] });
    await slipway.run('start', 'features');
    expect(cluster()).toMatchObject({ state: 'running', workers: [{ count: 2 }] });
  });

  test('a change of capacity waits for the next start, and the plan says so', async () => {
    const { slipway, apply, plan, cluster } = await sceneWith({ workers: workers(2) });
    await slipway.run('stop', 'features');
    expect(await plan({ workers: workers(2) })).toMatchObject({ type: 'none', changes: [], notes: [] });

    const spec = { autoscale: autoscale({ min_workers: 1 }) };
    expect(await plan(spec)).toMatchObject({ steps: [], notes: [expect.stringContaining('next start')] });
    await apply(spec);
    await slipway.run('start', 'features');
    expect(cluster().autoscale).toMatchObject({ nonGpu: { minWorkers: 1 } });
  });
});

test('several changes in one apply are all shown and all made, with one stop', async () => {
  const api_nodes = { instance_type: 't3a.medium', count: 1 };
  const { apply, plan, cluster } = await sceneWith({
    rondb: { ...RONDB_CLUSTER, api_nodes },
    workers: workers(2),
  });
  const spec = {
    ...BIG_HEAD,
    rondb: {
      ...RONDB_CLUSTER,
      data_nodes: { instance_type: 'r5.xlarge' },
      mysql_nodes: { instance_type: 'c5.xlarge' },
      api_nodes: { ...api_nodes, instance_type: 'c5.large' },
    },
    workers: workers(3),
    open_ports: { kafka: true },
  };

  const { steps, changes } = await plan(spec);
  expect(steps.map(({ title }) => title)).toEqual([
    'Stop the cluster, which removes its workers',
    'Change the head to m5.4xlarge',
    'Change the RonDB data nodes to r5.xlarge',
    'Change the MySQL nodes to c5.xlarge',
    'Change the RonDB API nodes to c5.large',
    'Set the open ports to kafka',
    'Start the cluster',
    'Bring the workers up to 3 × m5.xlarge',
  ]);
  expect(changes).toEqual(
    expect.arrayContaining([
      { path: 'spec.head.instance_type', from: 'm5.2xlarge', to: 'm5.4xlarge', effect: 'restart' },
      { path: 'spec.workers[0].count', from: 2, to: 3, effect: 'in-place' },
    ]),
  );

  await apply(spec);
  expect(cluster()).toMatchObject({
    state: 'running',
    head: { instanceType: 'm5.4xlarge' },
    ronDB: { ndbd: { instanceType: 'r5.xlarge' }, mysqld: { instanceType: 'c5.xlarge' } },
    workers: [{ count: 3 }],
    ports: { kafka: true },
  });
});

test('defect 12: no step ends on a stale read', async () => {
  const { slipway, apply, vendor, cluster, sent } = await sceneWith({ workers: workers(1) });
  vendor.faults.arm({ type: 'stale-reads', seconds: 100, times: 99 });
  await apply({ ...BIG_HEAD, workers: workers(2) });
  expect(sent()).toEqual(['PUT stop', 'PUT nodes/modify-instance-type', 'PUT start', 'POST workers']);
  expect(cluster()).toMatchObject({ state: 'running', workers: [{ count: 2 }] });

  vendor.alterCluster(cluster().id, { state: 'error' });
  expect(await slipway.run('delete', 'features')).toMatchObject({ status: 'succeeded' });
  expect(vendor.clusters()).toEqual([]);
});

describe('before anything is changed', () => {
  test('defect 5: a new registry without an upgrade is refused', async () => {
    const { attempt, sent } = await sceneWith();
    const operation = await attempt({
      workers: workers(1),
      ...onAws({ ecr_registry_account_id: '210987654321' }),
    });
    expect(operation.error).toContain('only during an upgrade');
    expect(sent()).toEqual([]);
  });

  test('a misspelt instance type is refused, so the cluster is not stopped for it', async () => {
    const { attempt, sent } = await sceneWith();
    const operation = await attempt({ head: { instance_type: 'm5.4xlarg' } });
    expect(operation.error).toMatch(/spec.head.instance_type: .*did you mean "m5.4xlarge"/);
    expect(sent()).toEqual([]);
  });

  test('a wrong key is named, with the command that replaces it', async () => {
    const { slipway, vendor, sent } = await sceneWith();
    await slipway.setConnection('sandbox-hopsworks', { ...vendor.connection, api_key: 'revoked-key' });
    const operation = await slipway.apply(manifest({ workers: workers(1) }, AWS));
    expect(operation.error).toMatch(/API key.*slipway connection set/);
    expect(sent()).toEqual([]);
  });
});

test("`command-failed` is reported in the service's own words", async () => {
  const { attempt, vendor, cluster } = await sceneWith();
  vendor.alterCluster(cluster().id, { state: 'command-failed', errorMessage: 'The vCPU quota is used up' });
  expect(await attempt({ workers: workers(1) })).toMatchObject({
    status: 'failed',
    error: expect.stringContaining('command-failed: The vCPU quota is used up'),
  });
});
