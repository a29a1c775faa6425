import { createServer } from 'node:net';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { startApplication, type AppResponse } from '../../infra/testing/application.ts';
import { MemoryCheckServices } from '../../infra/testing/memory-check-services.ts';
import { probeAlarm, probeFunction } from '../../shared/engine/upgrade-checks/probes/aws.ts';
import { probeHttp } from '../../shared/engine/upgrade-checks/probes/http.ts';
import { lookbackOf, probePrometheus } from '../../shared/engine/upgrade-checks/probes/prometheus.ts';
import { probeWorkloads } from '../../shared/engine/upgrade-checks/probes/workloads.ts';
import { listen } from '../../shared/sdk/simulator/listen.ts';
import { ALARM, FUNCTION, vector } from './scene.ts';

const { signal } = new AbortController();
const caller = { headers: {}, signal };
const spell = ({ verdict, value }) => `${verdict}: ${value}`;

/** Its port stays ours, and every connection is cut. */
async function withDeadServer<Result>(use: (url: string) => Promise<Result>) {
  const server = createServer((socket) => socket.resetAndDestroy());
  return use(`http://127.0.0.1:${await listen(server)}`).finally(() => server.close());
}

describe('http', () => {
  const bomb = { headers: { 'content-encoding': 'gzip' }, body: gzipSync(`${' '.repeat(2 ** 26)}ok`) };
  it.each<[AppResponse, string]>([
    [{ status: 200, body: 'all ok' }, 'pass: HTTP 200'],
    [{ status: 200, body: 'Please sign in' }, 'fail: HTTP 200, without "ok"'],
    [{ status: 204 }, 'fail: HTTP 204'],
    [{ status: 200, headers: bomb.headers }, 'fail: HTTP 200, without "ok"'],
    [{ status: 429, body: 'ok' }, 'fail: HTTP 429'],
    [{ status: 503, body: 'ok' }, 'fail: HTTP 503'],
    [{ status: 200, body: `ok${' '.repeat(2 ** 23)}` }, 'pass: HTTP 200'],
    [{ status: 200, ...bomb }, 'fail: HTTP 200, without "ok" in the first 1 MB'],
  ])('%#', async (response, expected) => {
    const url = await startApplication(() => response);
    expect(spell(await probeHttp({ url, status: 200, contains: 'ok' }, caller))).toBe(expected);
  });

  it('follows no redirect', async () => {
    const reached: string[] = [];
    const other = await startApplication(({ url }) => (reached.push(url), { status: 200 }));
    const url = await startApplication(() => ({ status: 302, headers: { location: other } }));
    expect(spell(await probeHttp({ url, status: 200 }, caller))).toBe('fail: HTTP 302, a redirect');
    expect(reached).toEqual([]);
  });

  it("fails on a connection that is cut, and is unknown when Slipway's own time is up", async () => {
    await withDeadServer(async (url) => {
      expect((await probeHttp({ url, status: 200 }, caller)).verdict).toBe('fail');
      const late = { headers: {}, signal: AbortSignal.abort() };
      expect((await probeHttp({ url, status: 200 }, late)).verdict).toBe('unknown');
    });
  });
});

describe('prometheus', () => {
  const query = { query: 'a + b', min: 0, max: 1, no_data: 'unknown' } as const;
  const json = (status: number, body: object) => ({ status, body: JSON.stringify(body) });
  const data = (resultType: string, result: unknown, more = {}) =>
    json(200, { status: 'success', data: { resultType, result }, ...more });

  it.each<[AppResponse, string]>([
    [vector([{}, '1']), 'pass: 1'],
    [vector([{ pod: 'a' }, '5e-01'], [{ pod: 'b' }, '0']), 'pass: 0 to 5e-01 in 2 series'],
    [vector([{ __name__: 'x', pod: 'a' }, '2'], [{ pod: 'b' }, '0']), 'fail: 2 for {pod="a"} (max 1)'],
    [vector([{}, '+Inf'], [{}, '-Inf']), 'fail: +Inf (max 1), and 1 more'],
    [vector([{ pod: 'a' }, 'NaN'], [{ pod: 'b' }, '0']), 'unknown: NaN for {pod="a"}'],
    [vector([{ pod: 'a' }, 'NaN'], [{ pod: 'b' }, '-1']), 'fail: -1 for {pod="b"} (min 0)'],
    [vector([{}, '']), 'unknown: HTTP 200, and not a result of numbers from Prometheus'],
    [vector(), 'unknown: no data'],
    [data('scalar', [1, '0.5']), 'pass: 0.5'],
    [
      data('scalar', [1, '0'], { warnings: ['store down'] }),
      'unknown: the result may be partial: store down',
    ],
    [data('matrix', []), 'unknown: the query gives a matrix, and has to give numbers'],
    [json(503, { status: 'error', errorType: 'timeout', error: 'too slow' }), 'unknown: timeout: too slow'],
    [{ status: 200, body: '<html>' }, 'unknown: HTTP 200, and not a result of numbers from Prometheus'],
    [{ status: 200, body: ' '.repeat(2 ** 21) }, 'unknown: the result is larger than 1 MB; aggregate it'],
  ])('%#', async (response, expected) => {
    const asked: string[] = [];
    const url = await startApplication((request) => (asked.push(request.url), response));
    expect(spell(await probePrometheus({ ...query, url: `${url}/prom/` }, caller))).toBe(expected);
    expect(asked).toEqual(['/prom/api/v1/query?query=a+%2B+b']);
  });

  it('fails on no data only if told to, and never on its own outage', async () => {
    const strict = { ...query, no_data: 'fail' } as const;
    const url = await startApplication(() => vector());
    expect(spell(await probePrometheus({ ...strict, url }, caller))).toBe('fail: no data');
    const reading = await withDeadServer((dead) => probePrometheus({ ...strict, url: dead }, caller));
    expect(reading.verdict).toBe('unknown');
  });

  it.each([
    ['up', 300],
    ['vector(1e-3) * time()', 0],
    ['job:errors:rate1m', 300],
    ['rate(a[1m]) and on (job) {__name__="up"} == 1', 300],
    ['sum by (pod) (rate(a{b="c"} [1m])) / on (pod) group_left sum(rate(b[1m])) without (c) > bool Inf', 60],
    ['min_over_time(up[10m:])', 900],
    ['rate(a[5m]) / rate(b[1h30m])', 5400],
    ['rate(a[90]) + rate(a[500ms])', 90],
    ['a{path=~"[9d]"} # [7d]', 300],
    ['max_over_time(rate(a[5m])[ 10m:1m])', 900],
    ['rate(a[5m] offset 1w)', 300],
  ])('knows how far back %s looks', (text, seconds) => {
    expect(lookbackOf({ ...query, url: '', query: text })).toBe(seconds);
  });
});

describe('workloads', () => {
  async function judge(type: string, ...objects: any[]) {
    const items = objects.map(({ spec = {}, status, generation = 1 }, index) => ({
      metadata: { name: `w${index}`, generation },
      spec,
      status: { observedGeneration: 1, ...status },
    }));
    const api = {
      read: async ({ path }) => ({
        status: 200,
        text: JSON.stringify({ metadata: {}, items: path.at(-1) === type ? items : [] }),
      }),
    };
    return (await probeWorkloads({ namespaces: ['shop'], ready_within: '5m' }, api)).verdict;
  }
  const deployment = (status = {}, more = {}) => ({
    spec: { replicas: 2 },
    status: { replicas: 2, updatedReplicas: 2, availableReplicas: 2, ...status },
    ...more,
  });
  const set = (status, updateStrategy = {}) => ({
    spec: { replicas: 3, updateStrategy },
    status: { readyReplicas: 3, updatedReplicas: 1, currentRevision: 'a', updateRevision: 'b', ...status },
  });
  const daemons = (status, updateStrategy = {}) => ({
    spec: { updateStrategy },
    status: { desiredNumberScheduled: 5, updatedNumberScheduled: 5, numberAvailable: 5, ...status },
  });
  const idle = { spec: { replicas: 0 } };
  const onDelete = { type: 'OnDelete' };

  it.each<[string, string, object[], string]>([
    ['whole', 'deployments', [deployment(), idle], 'pass'],
    ['none', 'deployments', [], 'fail'],
    ['only scaled to zero', 'deployments', [idle], 'fail'],
    ['a pod short', 'deployments', [deployment(), deployment({ availableReplicas: 1 })], 'unready'],
    ['an old pod left', 'deployments', [deployment({ replicas: 3 })], 'unready'],
    ['not observed', 'deployments', [deployment({}, { generation: 2 })], 'unready'],
    [
      'stalled',
      'deployments',
      [deployment({ conditions: [{ reason: 'ProgressDeadlineExceeded' }] })],
      'fail',
    ],
    ['rolling', 'statefulsets', [set({})], 'unready'],
    ['revisions differ', 'statefulsets', [set({ updatedReplicas: 3 })], 'unready'],
    ['at its partition', 'statefulsets', [set({}, { rollingUpdate: { partition: 2 } })], 'pass'],
    ['OnDelete', 'statefulsets', [set({}, onDelete)], 'pass'],
    ['OnDelete, a pod short', 'statefulsets', [set({ readyReplicas: 2 }, onDelete)], 'unready'],
    ['a pod short', 'daemonsets', [daemons({ numberAvailable: 4 })], 'unready'],
    ['rolling', 'daemonsets', [daemons({ updatedNumberScheduled: 1 })], 'unready'],
    ['OnDelete', 'daemonsets', [daemons({ updatedNumberScheduled: 1 }, onDelete)], 'pass'],
  ])('%s: %s', async (_case, type, objects, verdict) => {
    expect(await judge(type, ...objects)).toBe(verdict);
  });

  it('does not take a page that is no list for an empty one', async () => {
    const api = { read: async () => ({ status: 200, text: '{}' }) };
    await expect(probeWorkloads({ namespaces: ['shop'], ready_within: '5m' }, api)).rejects.toThrow(
      'not in the form',
    );
  });
});

describe('cloudwatch_alarm', () => {
  it.each([
    ['OK', 'pass'],
    ['ALARM', 'fail'],
    ['INSUFFICIENT_DATA', 'unknown'],
    [undefined, 'unknown'],
  ])('%s', async (state, verdict) => {
    const aws = new MemoryCheckServices();
    if (state) aws.alarms.set(ALARM, { state });
    expect((await probeAlarm(aws, ALARM, signal)).verdict).toBe(verdict);
  });
});

describe('lambda', () => {
  it.each([
    [false, '{"verdict":"pass"}', 'pass: the function says pass'],
    [false, '{"verdict":"fail","message":"checkout is down"}', 'fail: checkout is down'],
    [true, '{"verdict":"pass"}', 'unknown: the function threw, crashed or timed out'],
    [false, 'null', 'unknown: the function returned no "verdict" of pass, fail or unknown'],
    [false, '{"statusCode":200}', 'unknown: the function returned no "verdict" of pass, fail or unknown'],
  ])('crashed: %s, %s', async (hasCrashed, payload, expected) => {
    const aws = new MemoryCheckServices();
    aws.functions.set(FUNCTION, () => ({ hasCrashed, payload }));
    expect(spell(await probeFunction(aws, FUNCTION, {}, signal))).toBe(expected);
  });

  it('is unknown if it cannot be invoked', async () => {
    expect((await probeFunction(new MemoryCheckServices(), FUNCTION, {}, signal)).verdict).toBe('unknown');
  });
});
