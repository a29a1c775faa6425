/** The rules' edges. The hosts suite puts their main cases to a real server. */
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { LabelIndex, selects, type LabelSelector } from '../../shared/engine/readiness/labels.ts';
import { FakeApi, findingNamed, severities } from './fake-api.ts';
import { budget, endpointSlice, LONG_AGO, node, pod, times, webhookRule, webhooks } from './objects.ts';

const found = async (lists: Record<string, object[]>, changes = {}) =>
  severities(await new FakeApi(lists).scan(changes));
const STATIC = { annotations: { 'kubernetes.io/config.mirror': 'hash' } };

describe('a budget that allows no eviction', () => {
  const IMPOSSIBLE = 'impossible-budget/shop/web';
  const EXHAUSTED = 'exhausted-budget/shop/web';

  it.each([
    ['blocks if all its pods are healthy', {}, {}, { [IMPOSSIBLE]: 'block' }],
    [
      'warns if CloudNativePG owns it',
      { metadata: { labels: { 'cnpg.io/cluster': 'db' } } },
      {},
      { [IMPOSSIBLE]: 'warn' },
    ],
    ['warns if its status is out of date', { metadata: { generation: 2 } }, {}, { [EXHAUSTED]: 'warn' }],
    ['warns if it has just granted one', { status: { desiredHealthy: 0 } }, {}, { [EXHAUSTED]: 'warn' }],
    ['passes over static pods', {}, { metadata: STATIC }, {}],
    ['passes over pods that are going', {}, { metadata: { deletionTimestamp: LONG_AGO } }, {}],
    ["passes over another namespace's pods", {}, { namespace: 'other' }, {}],
  ])('%s', async (_title, budgetChanges, podChanges, findings) => {
    expect(
      await found({ poddisruptionbudgets: [budget('web', budgetChanges)], pods: [pod('web', podChanges)] }),
    ).toEqual(findings);
  });

  it('still holds back the ready pods under AlwaysAllow', async () => {
    const changes = {
      spec: { unhealthyPodEvictionPolicy: 'AlwaysAllow' },
      status: { expectedPods: 2, desiredHealthy: 2 },
    };
    const pods = [pod('ready'), pod('unready', { isReady: false })];
    expect(await found({ poddisruptionbudgets: [budget('web', changes)], pods })).toEqual({
      [EXHAUSTED]: 'warn',
    });
  });
});

describe('overlapping budgets', () => {
  const loose = (name: string, selector: object) =>
    budget(name, { spec: { selector }, status: { disruptionsAllowed: 1 } });

  it('give one finding for each extra budget, however many pods they share', async () => {
    const poddisruptionbudgets = [
      loose('c', { matchExpressions: [{ key: 'app', operator: 'Exists' }] }),
      loose('b', { matchLabels: { app: 'web' } }),
      loose('a', { matchLabels: { app: 'web' } }),
      loose('apart', { matchExpressions: [{ key: 'app', operator: 'NotIn', values: ['web'] }] }),
    ];
    const lists = { poddisruptionbudgets, pods: times(50, (index) => pod(`web-${index}`)) };
    expect(await found(lists)).toEqual({
      'overlapping-budgets/shop/a/b': 'block',
      'overlapping-budgets/shop/a/c': 'block',
    });
    expect(Object.values(await found(lists, { drains: false }))).toEqual(['warn', 'warn']);
  });
});

describe('the index of labels', () => {
  it('selects what testing every object would', () => {
    const [key, value] = [fc.constantFrom('app', 'tier', 'constructor'), fc.constantFrom('a', 'b', '')];
    const operator = fc.constantFrom('In', 'NotIn', 'Exists', 'DoesNotExist');
    const objects = fc.array(fc.record({ id: fc.uuid(), labels: fc.dictionary(key, value) }));
    const selector = fc.array(fc.record({ key, operator, values: fc.array(value) }), { maxLength: 3 });
    fc.assert(
      fc.property(objects, selector, (all, each) => {
        const ids = (some: typeof all) => some.map(({ id }) => id).sort();
        expect(ids(new LabelIndex(all, [each]).select(each))).toEqual(
          ids(all.filter(({ labels }) => selects(each, labels))),
        );
      }),
    );
  });

  it('reads each object twice, however many selectors share a common label', () => {
    let reads = 0;
    const labelsOf = (index: number) => ({ team: 'shop', app: `app-${index % 500}` });
    const objects = times(5000, (index) => ({
      get labels() {
        reads += 1;
        return labelsOf(index);
      },
    }));
    const selectors = times(500, (index): LabelSelector =>
      Object.entries(labelsOf(index)).map(([key, value]) => ({ key, operator: 'In', values: [value] })),
    );
    const index = new LabelIndex(objects, selectors);
    expect(selectors.flatMap((each) => index.select(each))).toHaveLength(5000);
    expect(reads).toBe(10_000);
  });
});

describe('a webhook with no backend', () => {
  const severityOf = async (changes: object, lists = {}) =>
    (await found({ validatingwebhookconfigurations: [webhooks(changes)], ...lists }))[
      'validating-webhook/guard/pods.example.com'
    ];

  it.each([
    [{ apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], operations: ['*'] }, 'block'],
    [{ resources: ['*/*'] }, 'block'],
    [{ resources: ['pods/*'] }, 'block'],
    [{ resources: ['pods/eviction'] }, 'block'],
    [{ resources: ['nodes/status'], operations: ['UPDATE'] }, 'block'],
    [{ apiGroups: ['coordination.k8s.io'], resources: ['leases'], operations: ['UPDATE'] }, 'block'],
    [{ resources: ['pods/exec'], operations: ['CONNECT'] }, undefined],
    [{ resources: ['configmaps'] }, undefined],
    [{ apiGroups: ['longhorn.io'], resources: ['nodes'] }, undefined],
    [{ scope: 'Cluster' }, undefined],
  ])('and the rule %j gives %s', async (rule, severity) => {
    expect(await severityOf({ rules: [webhookRule(rule)] })).toBe(severity);
  });

  it('only warns if a match condition may exempt kube-system', async () => {
    expect(await severityOf({ matchConditions: [{ name: 'some', expression: 'false' }] })).toBe('warn');
  });

  it('blocks if its object selector matches a pod in kube-system', async () => {
    const changes = { objectSelector: { matchLabels: { app: 'web' } } };
    expect(await severityOf(changes, { pods: [pod('web')] })).toBeUndefined();
    expect(await severityOf(changes, { pods: [pod('web', { namespace: 'kube-system' })] })).toBe('block');
  });

  it('has one if an endpoint does not say whether it is ready', async () => {
    expect(await severityOf({}, { endpointslices: [endpointSlice(undefined)] })).toBe('warn');
    expect(await severityOf({}, { endpointslices: [endpointSlice(false)] })).toBe('block');
  });
});

describe('kubelet skew', () => {
  it.each([
    ['v1.29.1', { to: '1.32' }, {}],
    ['v1.28.1+k0s', { to: 'v1.32.2+k0s.0' }, { 'kubelet-skew/1.28': 'block' }],
    ['v1.29.1', { to: '1.34', next: '1.32.0' }, {}],
    ['v1.28.1', { to: undefined }, {}],
    ['v1.24.9', { to: '1.26' }, {}],
    ['v1.24.9', { to: '1.27' }, { 'kubelet-skew/1.24': 'block' }],
  ])('of %s against %j gives %j', async (version, changes, findings) => {
    expect(await found({ nodes: [node('worker', version)] }, changes)).toEqual(findings);
  });

  it('is one finding for a whole pool, without the nodes that are being deleted', async () => {
    const leaving = node('leaving', 'v1.28.0', { metadata: { deletionTimestamp: LONG_AGO } });
    const api = new FakeApi({
      nodes: [leaving, ...times(200, (index) => node(`n${index}`, `v1.28.${index}`))],
    });
    expect((await api.scan()).findings).toMatchObject([
      { object: '200 nodes on 1.28: n0, n1, n2 and 197 more' },
    ]);
  });

  it('is not checked for a node that reports no version', async () => {
    const result = await new FakeApi({ nodes: [node('odd', '')] }).scan();
    expect(result).toMatchObject({ findings: [], notChecked: [{ source: 'kubelet versions' }] });
  });
});

it('gives one note for each rule, and none if nothing is drained', async () => {
  const volumes = [{ name: 'data', emptyDir: {} }];
  const api = new FakeApi({
    pods: [
      ...times(300, (index) => pod(`bare-${index}`, { owner: null, volumes })),
      pod('in-memory', { volumes: [{ name: 'data', emptyDir: { medium: 'Memory' } }] }),
      pod('finished', { owner: null, volumes, phase: 'Succeeded' }),
    ],
    deployments: times(3, (replicas) => ({
      metadata: { namespace: 'shop', name: `of-${replicas}` },
      spec: { replicas },
    })),
  });
  const result = await api.scan();
  expect(result.findings.map(({ name, severity, object }) => [name, severity, object])).toEqual([
    ['bare-pods', 'note', '300 pods'],
    ['empty-dir', 'note', '300 pods'],
    ['single-replicas', 'note', '1 workload'],
  ]);
  expect(findingNamed(result, 'single-replicas')?.evidence).toContain('shop/of-1');
  expect((await api.scan({ drains: false })).findings).toEqual([]);
});
