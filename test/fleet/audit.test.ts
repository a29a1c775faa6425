import { describe, expect, it } from 'vitest';
import { accessOf } from '../../functions/api/audited.ts';
import { KINDS } from '../../shared/kinds/index.ts';
import { routesOf } from '../../shared/model/kind-routes.ts';
import { k0s } from '../conformance/cases/k0s.ts';
import { startHarness } from '../support/harness.ts';
import { cluster, DAY, startFleet } from './scene.ts';

async function audit(slipway, query = {}): Promise<any[]> {
  const { items, next } = await slipway.call('GET', 'audit', undefined, query);
  return next ? [...items, ...(await audit(slipway, { ...query, cursor: next }))] : items;
}
const brief = (entries) =>
  entries.map((each) => `${each.action} ${each.cluster ?? each.connection} ${each.status}`);
const SANDBOX = 'set-connection sandbox-hopsworks succeeded';
const ofClusters = async (slipway, query = {}) =>
  brief(await audit(slipway, query)).filter((line) => line !== SANDBOX);

describe('the audit', () => {
  it('lists the fleet by time, with deleted clusters, open operations and messages', async () => {
    const { slipway } = await startFleet(cluster('a'), cluster('b', { approval: true }, {}, { env: 'dev' }));
    slipway.pass((30 * DAY) / 1000);
    await slipway.run('delete', 'a', { message: 'Moved to b, "für gut"', on_behalf_of: 'alice' });
    await slipway.run('stop', 'b');

    const all = ['stop b waiting', 'delete a succeeded', 'create b succeeded', 'create a succeeded'];
    for (const limit of [1, 2, 50]) expect(await ofClusters(slipway, { limit })).toEqual(all);
    expect(await ofClusters(slipway, { since: '2030-02-01' })).toEqual(all.slice(0, 2));
    expect(await ofClusters(slipway, { until: '2030-02-01T01:00:00+01:00' })).toEqual(all.slice(2));
    expect(await ofClusters(slipway, { selector: 'env=prod', limit: 1 })).toEqual([all[1], all[3]]);
    expect((await audit(slipway))[1]).toMatchObject({
      requestedBy: 'tester',
      onBehalfOf: 'alice',
      message: 'Moved to b, "für gut"',
      labels: { env: 'prod' },
    });
  });

  it('begins at `since` and ends before `until`, so that periods neither overlap nor leave a gap', async () => {
    const { slipway } = await startFleet(cluster('a'));
    const [{ time }] = await audit(slipway, { selector: 'env' });
    expect(await ofClusters(slipway, { since: time })).toEqual(['create a succeeded']);
    expect(await ofClusters(slipway, { until: time })).toEqual([]);
  });

  it('finds a change of labels under the old ones and the new', async () => {
    const { slipway } = await startFleet(cluster('a'), cluster('a', {}, {}, { env: 'dev' }));
    expect(await ofClusters(slipway, { selector: 'env=prod' })).toEqual([
      'update a succeeded',
      'create a succeeded',
    ]);
    expect(await ofClusters(slipway, { selector: 'env=dev' })).toEqual(['update a succeeded']);
  });

  it('lists a change once, however often it was asked for, and whatever passed it', async () => {
    const lifecycle = { maintenance_window: { start: '0 2 * * 0', duration: '4h', time_zone: 'UTC' } };
    const { slipway } = await startFleet(cluster('a', lifecycle));
    const upgraded = cluster('a', lifecycle, { version: '3.8.0' });
    await slipway.apply(upgraded);
    await slipway.request('PUT', '/v1/clusters/a', upgraded, { 'idempotency-key': 'again' });
    await slipway.run('stop', 'a', { now: true });
    await slipway.tickAt('2030-01-13T02:00Z');
    expect(await ofClusters(slipway)).toEqual([
      'stop a succeeded',
      'upgrade a succeeded',
      'create a succeeded',
    ]);
  });

  it.each([
    [{ since: 'yesterday' }, 'must be a date'],
    [{ since: '2030-01-01T10:00:00' }, 'with its zone'],
    [{ since: '2030-02-01', until: '2030-01-01' }, 'must be later'],
    [{ selector: '=' }, 'must be terms'],
  ])('refuses %j', async (query, message) => {
    await expect(audit(await startHarness(), query)).rejects.toThrow(message);
  });

  it('adds what an earlier release stored, over several requests if need be, before it answers', async () => {
    const { slipway } = await startFleet();
    slipway.interceptAws = (_service, action, { Item }, call) => {
      if (action === 'PutItem' && Item.sk.S === 'request')
        for (const key of ['fleet', 'name', 'before']) delete Item[key];
      return call();
    };
    for (const name of ['a', 'b', 'c']) await slipway.apply(cluster(name, { approval: name === 'c' }));
    await slipway.run('delete', 'b');
    await slipway.run('stop', 'c');
    slipway.interceptAws = (_service, action, _input, call) => {
      if (action === 'PutItem') slipway.pass(20);
      return call();
    };
    const statuses = [];
    while (statuses.at(-1) !== 200) statuses.push((await slipway.request('GET', '/v1/audit')).status);
    expect(statuses).toEqual([503, 503, 503, 200]);
    expect(await ofClusters(slipway, { selector: 'env=prod' })).toEqual([
      'stop c waiting',
      'delete b succeeded',
      ...['c', 'b', 'a'].map((name) => `create ${name} succeeded`),
    ]);
  });
});

describe('what is no operation', () => {
  async function withEdge() {
    const slipway = await startHarness({ simulate: ['k0s'] });
    const labels = { team: 'retail' };
    await slipway.apply({
      kind: 'k0s',
      name: 'edge',
      connection: 'sandbox-k0s',
      labels,
      spec: k0s.specs.created,
    });
    return slipway;
  }

  it('is recorded with who did it, and without what was revealed or stored', async () => {
    const slipway = await withEdge();
    await slipway.run('backup', 'edge');
    const [{ id }] = (await slipway.call<any>('GET', 'clusters/edge/backups')).items;
    const since = new Date(slipway.clock.now() + 1000).toISOString();
    for (const [method, path, body] of [
      ['POST', 'clusters/edge/kubeconfig?message=incident'],
      ['POST', `clusters/edge/backups/${id}/download`],
      ['POST', 'clusters/edge/backups/none/download'],
      ['POST', 'state/export/vault', { name: 'edge' }],
      ['PUT', 'connections/spare', slipway.simulator('k0s').connection],
      ['POST', 'connections/spare/secrets', { name: 'token', value: 'hunter2-hunter2' }],
      ['DELETE', 'connections/spare'],
    ] as const) {
      slipway.pass(1);
      await slipway.request(method, `/v1/${path}`, body, {}, 'carol');
    }
    const entries = (await audit(slipway, { since })).toReversed();
    expect(brief(entries)).toEqual([
      'fetch-kubeconfig edge succeeded',
      'download-backup edge succeeded',
      'download-backup edge failed',
      'export-credentials edge succeeded',
      'set-connection spare succeeded',
      'set-secret spare succeeded',
      'delete-connection spare succeeded',
    ]);
    expect(new Set(entries.map(({ requestedBy }) => requestedBy))).toEqual(new Set(['carol']));
    expect(entries.slice(0, 2)).toMatchObject([
      { message: 'incident', labels: { team: 'retail' } },
      { subject: id },
    ]);
    expect((await slipway.items()).join()).not.toMatch(/hunter2|PRIVATE KEY/);
  });

  it('does not happen if it cannot be recorded, and is unknown if its end cannot be', async () => {
    const slipway = await withEdge();
    const fetchFailingAt = async (fatal) => {
      let writes = 0;
      slipway.interceptAws = (_service, action, { Item }, call) =>
        action === 'PutItem' && Item.sk.S === 'entry' && ++writes >= fatal
          ? Promise.reject(new Error('Down.'))
          : call();
      return (await slipway.request('POST', '/v1/clusters/edge/kubeconfig')).status;
    };
    expect([await fetchFailingAt(1), await fetchFailingAt(2)]).toEqual([500, 200]);
    expect(brief(await audit(slipway)).filter((line) => line.startsWith('fetch'))).toEqual([
      'fetch-kubeconfig edge unknown',
    ]);
  });

  it('covers every route that reveals credentials or changes a connection', () => {
    const sensitive = Object.entries(routesOf(KINDS)).filter(([, { permission }]) =>
      ['credentials', 'connections'].includes(permission),
    );
    expect(sensitive.length).toBeGreaterThan(5);
    expect(sensitive.filter(([name, route]) => !accessOf(name, route, { name: 'a' } as any))).toEqual([]);
  });
});
