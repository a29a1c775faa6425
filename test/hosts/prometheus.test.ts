/** The `prometheus` check against a real server. Each verdict stands beside what the server itself said. */
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { probePrometheus } from '../../shared/engine/upgrade-checks/probes/prometheus.ts';
import { resultsOf } from '../checks/scene.ts';
import { startToy, toy } from '../engine/toy.ts';
import { startPrometheus, type Prometheus } from './support/prometheus.ts';

/** Prometheus reads an instant vector from samples of up to five minutes ago. Here, both clocks shorten that alike. */
const LOOKBACK = { timeScale: 30, flag: '10s' };

const shop = { replicas: 'replicas_ready 3' };
const counting = () => `requests_total ${Date.now() / 1000}`;
const JOBS = {
  shop: () =>
    [
      'load 0.25',
      'tiny 1e-9',
      'huge 1e21',
      'idle_errors_total 0',
      'idle_requests_total 0',
      ...Object.entries({ a: 0.1, b: 0.9, c: 0.2 }).map(([pod, ratio]) => `errors{pod="${pod}"} ${ratio}`),
      shop.replicas,
    ].join('\n'),
  probed: counting,
  survivor: counting,
  waited: counting,
  failed: counting,
  // As with cAdvisor and federation, a sample that has its own time is not marked stale when its target dies.
  stamped: () => `ready 1 ${Date.now()}`,
};

let prometheus: Prometheus;
beforeAll(async () => {
  prometheus = await startPrometheus(JOBS, { 'query.lookback-delta': LOOKBACK.flag });
  await prometheus.until('rate(requests_total[8s])', 4);
  await prometheus.until('rate(idle_requests_total[1m])');
});
afterAll(() => prometheus?.stop());

async function verdictOn(query: string, more: object = {}) {
  const check = { url: prometheus.url, query, max: 0.5, no_data: 'unknown', ...more } as const;
  const { verdict, value } = await probePrometheus(check, {
    headers: {},
    signal: new AbortController().signal,
  });
  return `${verdict}: ${value}`;
}

const valuesOf = async (query: string) =>
  (await prometheus.ask(query)).data.result.map(({ value }) => value[1]);

describe('a value', () => {
  it.each([
    ['sum(load)', '0.25', 'pass: 0.25'],
    ['sum(load) * 2', '0.5', 'pass: 0.5'],
    ['sum(load) + 10', '10.25', 'fail: 10.25 (max 0.5)'],
    ['sum(tiny)', '1e-09', 'pass: 1e-09'],
    ['sum(huge)', '1e+21', 'fail: 1e+21 (max 0.5)'],
    ['sum(load) / 0', '+Inf', 'fail: +Inf (max 0.5)'],
    ['-sum(load) / 0', '-Inf', 'pass: -Inf'],
  ])('of %s is the string %s, and is compared as a number', async (query, text, verdict) => {
    expect(await valuesOf(query)).toEqual([text]);
    expect(await verdictOn(query)).toBe(verdict);
  });

  it('of an idle ratio is NaN, which is outside no bound and still does not pass', async () => {
    const query = 'sum(rate(idle_errors_total[1m])) / sum(rate(idle_requests_total[1m]))';
    expect(await valuesOf(query)).toEqual(['NaN']);
    expect(await verdictOn(query)).toBe('unknown: NaN');
    expect(await verdictOn(query, { no_data: 'fail' })).toBe('fail: NaN');
    expect(await verdictOn('sum(rate(idle_errors_total[1m]))', { no_data: 'fail' })).toBe('pass: 0');
  });

  it('is judged in every series, though the first and the last are good', async () => {
    const query = 'errors{pod="a"} or errors{pod="b"} or errors{pod="c"}';
    expect(await valuesOf(query)).toEqual(['0.1', '0.9', '0.2']);
    expect(await verdictOn(query)).toBe('fail: 0.9 for {instance="one", job="shop", pod="b"} (max 0.5)');
    expect(await verdictOn('errors{pod=~"a|c"}')).toBe('pass: 0.1 to 0.2 in 2 series');
  });
});

describe('a result', () => {
  it.each([
    ['load', 'vector', 'pass: 0.25'],
    ['scalar(load)', 'scalar', 'pass: 0.25'],
    ['scalar(load) + 1', 'scalar', 'fail: 1.25 (max 0.5)'],
    ['scalar(lode)', 'scalar', 'unknown: NaN'],
    ['load[1m]', 'matrix', 'unknown: the query gives a matrix, and has to give numbers'],
    ['"0"', 'string', 'unknown: the query gives a string, and has to give numbers'],
  ])('of %s is a %s', async (query, type, verdict) => {
    expect((await prometheus.ask(query)).data.resultType).toBe(type);
    expect(await verdictOn(query)).toBe(verdict);
  });

  it.each([
    ['a misspelt metric', 'lode'],
    ['a false comparison', 'load > 0.5'],
  ])('of %s is a success with no series, and never passes', async (_case, query) => {
    expect(await prometheus.ask(query)).toMatchObject({ http: 200, status: 'success', data: { result: [] } });
    expect(await verdictOn(query)).toBe('unknown: no data');
    expect(await verdictOn(query, { no_data: 'fail' })).toBe('fail: no data');
  });
});

describe('an error is unknown, even where no data would fail', () => {
  it.each([
    [400, 'bad_data', 'sum(load', 'unclosed left parenthesis'],
    [422, 'execution', 'load + on (job) errors', 'found duplicate series'],
  ])('%i %s', async (http, errorType, query, reason) => {
    expect(await prometheus.ask(query)).toMatchObject({ http, errorType });
    expect(await verdictOn(query, { no_data: 'fail' })).toMatch(
      RegExp(`^unknown: ${errorType}: .*${reason}`),
    );
  });

  it('503 timeout', async () => {
    const hurried = await startPrometheus({}, { 'query.timeout': '0s' });
    onTestFinished(hurried.stop);
    const query = 'vector(0)';
    expect(await hurried.ask(query)).toMatchObject({ http: 503, errorType: 'timeout' });
    expect(await verdictOn(query, { url: hurried.url, no_data: 'fail' })).toMatch(
      /^unknown: timeout: query timed out/,
    );
  });
});

/** A toy cluster on version 1. With a `timeScale`, its clock is real. */
async function startSite(timeScale?: number) {
  const { slipway, world } = await startToy({ timeScale });
  world.busySeconds = 0;
  await slipway.setConnection('toys', { kind: 'toy', key: 'the-key', check_targets: [prometheus.url] });
  await slipway.apply(toy());
  world.sent.length = 0;
  return {
    world,
    upgrade(query: object, more: object = {}) {
      const check = { name: 'shop', interval: '10s', prometheus: { url: prometheus.url, ...query }, ...more };
      const lifecycle = {
        upgrade: { checks: [check] },
        deadlines: { health: timeScale === 1 ? '2s' : '1h' },
      };
      return slipway.apply(toy({ version: 2 }, { lifecycle }));
    },
    /** The job's target is dead for as long as the cluster is on version 2. */
    breaks(job: string) {
      world.afterSend = (what) => prometheus.dead[what === 'version 2' ? 'add' : 'delete'](job);
    },
    committed: async () => (await slipway.get('one')).spec.version,
  };
}

describe('a target that has died', () => {
  it('still has a rate, unless the query also asks for `up`', async () => {
    const rate = 'rate(requests_total{job="probed"}[5m])';
    const guarded = `${rate} and on (job, instance) up == 1`;
    expect(await verdictOn(guarded, { max: 2 })).toMatch(/^pass/);
    prometheus.dead.add('probed');
    await prometheus.until('up{job="probed"} == 0');
    expect(await verdictOn(rate, { max: 2 })).toMatch(/^pass/);
    expect(await verdictOn(guarded, { max: 2 })).toBe('unknown: no data');
  });

  it('is found by a soak that outlasts the range, on a real clock, and a live one is committed', async () => {
    async function upgrade(job: string, more: object = {}) {
      const site = await startSite(1);
      if (job !== 'survivor') site.breaks(job);
      const query = { query: `rate(requests_total{job="${job}"}[8s])`, min: 0.1, ...more };
      const operation = await site.upgrade(query, { failure_limit: 1 });
      return {
        ...operation,
        results: resultsOf(operation),
        sent: site.world.sent,
        at: await site.committed(),
      };
    }
    const [survivor, waited, failed] = await Promise.all([
      upgrade('survivor'),
      upgrade('waited'),
      upgrade('failed', { no_data: 'fail' }),
    ]);
    expect(survivor).toMatchObject({ status: 'succeeded', at: 2 });

    // The soak's first run passes on samples from before the upgrade. With no soak, that would have committed it.
    expect(waited.results.join()).toMatch(/^before pass×1,soak pass×1,soak unknown×\d$/);
    expect(waited).toMatchObject({ status: 'needs-attention', sent: ['version 2'], at: 1 });
    expect(failed.results.join()).toMatch(/^before pass×1,soak pass×1,soak fail×1,.*rollback pass×1$/);
    expect(failed).toMatchObject({ status: 'rolled-back', sent: ['version 2', 'version 1'], at: 1 });
  });

  it('is found by a query with no range, whose last sample answers until it is too old', async () => {
    const site = await startSite(LOOKBACK.timeScale);
    site.breaks('stamped');
    const operation = await site.upgrade({ query: 'ready', min: 1, no_data: 'fail' }, { failure_limit: 1 });
    expect(resultsOf(operation).join()).toMatch(/^before pass×1,soak pass×\d+,soak fail×1,/);
    expect([operation.status, await site.committed()]).toEqual(['rolled-back', 1]);
  });
});

describe('what users of other tools ran into', () => {
  // https://github.com/argoproj/argo-rollouts/issues/1466
  it.each([
    { no_data: undefined, status: 'needs-attention', error: /"shop" was unknown at [\d:]+ UTC: no data\./ },
    { no_data: 'fail', status: 'rolled-back', error: /^Check "shop" failed 3 times: no data at / },
  ])('a result that turns empty ends $status with no_data $no_data', async ({ no_data, status, error }) => {
    const serve = async (isThere: boolean) => {
      shop.replicas = isThere ? 'replicas_ready 3' : '';
      await prometheus.until('replicas_ready', Number(isThere));
    };
    await serve(true);
    const site = await startSite();
    site.world.afterSend = (what) => serve(what === 'version 1');
    const operation = await site.upgrade({ query: 'replicas_ready', min: 3, no_data }, { interval: '5m' });
    expect(operation).toMatchObject({ status, error: expect.stringMatching(error) });
    expect(await site.committed()).toBe(1);
  });

  // https://github.com/fluxcd/flagger/issues/1581
  it('a misconfigured check never passes, and refuses the upgrade before anything changes', async () => {
    const site = await startSite();
    await expect(site.upgrade({ query: 'load' })).rejects.toThrow('needs min or max');
    for (const [mistake, reason] of [
      [{ query: 'lode' }, 'no data'],
      [{ query: 'sum(load' }, 'bad_data'],
      [{ query: 'load[1m]' }, 'the query gives a matrix'],
      [{ query: 'load', url: `${prometheus.url}/api/v1/query` }, 'HTTP 404'],
    ] as const) {
      expect(await site.upgrade({ max: 1, ...mistake })).toMatchObject({
        status: 'failed',
        error: expect.stringContaining(`Check "shop" did not pass 3 times: ${reason}`),
      });
    }
    expect(site.world.sent).toEqual([]);
    expect((await site.upgrade({ query: 'load', max: 1 })).status).toBe('succeeded');
  });
});
