/** The readiness rules against a real kube-apiserver and its controllers. Each claim is also put to the server. */
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import * as z from 'zod';
import { removedBy } from '../../shared/engine/readiness/removed/apis.ts';
import { Clock } from '../../shared/model/clock.ts';
import { listAll, readText } from '../../shared/sdk/kubernetes/reading.ts';
import { findingNamed, severities } from '../readiness/fake-api.ts';
import { webhookRule, webhooks } from '../readiness/objects.ts';
import { GRANTS, listing, startCluster, type Cluster } from './readiness/cluster.ts';
import { addNode, addWorkload, PATIENTLY, POD_SPEC, runPods, setPodState } from './support/kube-nodes.ts';

const WEB = { matchLabels: { app: 'web' } };
const inAnHour = () => new Clock(1, () => Date.now() + 3_600_000);

let cluster: Cluster;
let call: Cluster['call'];

beforeAll(async () => {
  cluster = await startCluster();
  ({ call } = cluster);
  await addNode(call, 'worker');
});

afterAll(() => cluster?.stop());

const addNamespace = (name: string) => call('POST', '/api/v1/namespaces', { metadata: { name } });
const addPod = (namespace: string, name: string, changes: any = {}) =>
  call('POST', `/api/v1/namespaces/${namespace}/pods`, {
    metadata: { name, labels: { app: 'web' }, ...changes.metadata },
    spec: { ...POD_SPEC, ...changes.spec },
  });
const statusOf = (sent: Promise<unknown>) =>
  sent.then(
    () => 201,
    (error) => error.status,
  );

/** Creates an object for the length of one test. */
async function addForNow(path: string, object: any) {
  const created = await call('POST', path, object);
  onTestFinished(() => call('DELETE', `${path}/${object.metadata.name}`));
  return created;
}

it('finds nothing in a new cluster, and checks everything', async () => {
  expect(await cluster.scan()).toMatchObject({ from: 'v1.34.3', to: '1.35', findings: [], notChecked: [] });
});

describe('disruption budgets', () => {
  async function deploy(namespace: string, replicas: number, unready = 0) {
    await addNamespace(namespace);
    await addWorkload(call, 'deployments', namespace, 'web', { replicas });
    return runPods(call, namespace, replicas, { unready });
  }

  /** Returns once the controller has given the budget this status. */
  async function addBudget(namespace: string, name: string, spec: object, status: object) {
    const path = `/apis/policy/v1/namespaces/${namespace}/poddisruptionbudgets`;
    await call('POST', path, { metadata: { name }, spec: { selector: WEB, ...spec } });
    await vi.waitFor(async () => {
      expect((await call('GET', `${path}/${name}`)).status).toMatchObject({
        observedGeneration: 1,
        ...status,
      });
    }, PATIENTLY);
  }

  /** The status that a drain would get. */
  function evict(namespace: string, name: string) {
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } };
    return statusOf(
      call('POST', `/api/v1/namespaces/${namespace}/pods/${name}/eviction?dryRun=All`, eviction),
    );
  }

  const found = async (namespace: string, changes = {}) =>
    severities(await cluster.scan(changes), new RegExp(`budgets?/${namespace}/`));

  it('blocks on 80% of three, which rounds up to all of them, unless nothing is drained', async () => {
    const [pod] = await deploy('eighty', 3);
    await addBudget('eighty', 'web', { minAvailable: '80%' }, { currentHealthy: 3 });
    expect(await evict('eighty', pod)).toBe(429);
    expect(await found('eighty')).toEqual({ 'impossible-budget/eighty/web': 'block' });
    expect(await found('eighty', { drains: false })).toEqual({ 'impossible-budget/eighty/web': 'warn' });
  });

  it('passes 80% of five', async () => {
    const [pod] = await deploy('five', 5);
    await addBudget('five', 'web', { minAvailable: '80%' }, { currentHealthy: 5 });
    expect(await evict('five', pod)).toBe(201);
    expect(await found('five')).toEqual({});
  });

  it('blocks on minAvailable 1 of one, though a finished pod makes Kubernetes expect two', async () => {
    const [pod] = await deploy('leftover', 1);
    await addPod('leftover', 'migration');
    await setPodState(call, 'leftover', 'migration', 'finished');
    await addBudget('leftover', 'web', { minAvailable: 1 }, { currentHealthy: 1, expectedPods: 2 });
    expect(await evict('leftover', pod)).toBe(429);
    expect(await found('leftover')).toEqual({ 'impossible-budget/leftover/web': 'block' });
  });

  it("passes a budget over a DaemonSet's pods, which a drain leaves alone", async () => {
    await addNamespace('daemons');
    await addWorkload(call, 'daemonsets', 'daemons', 'web');
    await runPods(call, 'daemons', 1);
    await addBudget('daemons', 'web', { minAvailable: 1 }, { currentHealthy: 1, disruptionsAllowed: 0 });
    const drain = [
      'drain',
      'worker',
      '--ignore-daemonsets',
      '--dry-run=server',
      '--pod-selector=!pod-template-hash',
    ];
    const output = await cluster.kubectl(...drain);
    expect(output).toContain('node/worker drained');
    expect(output).not.toContain('evicting pod daemons/');
    expect(await found('daemons')).toEqual({});
  });

  it('warns of a budget that an unhealthy pod has used up', async () => {
    const [healthy] = await deploy('sick', 3, 1);
    await addBudget('sick', 'web', { maxUnavailable: 1 }, { currentHealthy: 2, expectedPods: 3 });
    expect(await evict('sick', healthy)).toBe(429);
    expect(await found('sick')).toEqual({ 'exhausted-budget/sick/web': 'warn' });
  });

  it('only notes one that a rollout has used up, until the rollout is stuck', async () => {
    await addNamespace('rolling');
    const strategy = { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } };
    await addWorkload(call, 'deployments', 'rolling', 'web', { replicas: 2, strategy });
    await runPods(call, 'rolling', 2);
    await cluster.kubectl('--namespace=rolling', 'rollout', 'restart', 'deployment/web');
    await runPods(call, 'rolling', 1, { unready: 1 });
    await addBudget('rolling', 'web', { maxUnavailable: 1 }, { currentHealthy: 1, disruptionsAllowed: 0 });
    expect(await found('rolling')).toEqual({ 'exhausted-budget/rolling/web': 'note' });
    expect(await found('rolling', { clock: inAnHour() })).toEqual({ 'exhausted-budget/rolling/web': 'warn' });
  });

  it('warns of maxUnavailable over bare pods, where Kubernetes expects none and still refuses', async () => {
    await addNamespace('bare');
    await addPod('bare', 'one');
    await runPods(call, 'bare', 1);
    await addBudget('bare', 'web', { maxUnavailable: 1 }, { expectedPods: 0, disruptionsAllowed: 0 });
    expect(await evict('bare', 'one')).toBe(429);
    expect(await found('bare')).toEqual({ 'exhausted-budget/bare/web': 'warn' });
  });

  it('passes a budget that has the same status because it matches no pod', async () => {
    await addNamespace('vacant');
    await addBudget('vacant', 'web', { maxUnavailable: 1 }, { expectedPods: 0, disruptionsAllowed: 0 });
    expect(await found('vacant')).toEqual({});
  });

  it.each([
    ['AlwaysAllow', 201, {}],
    ['IfHealthyBudget', 429, { 'exhausted-budget/ifhealthybudget/web': 'warn' }],
  ])('knows that %s gives %i for unready pods', async (unhealthyPodEvictionPolicy, status, findings) => {
    const namespace = unhealthyPodEvictionPolicy.toLowerCase();
    const [pod] = await deploy(namespace, 2, 2);
    await addBudget(namespace, 'web', { maxUnavailable: 1, unhealthyPodEvictionPolicy }, { expectedPods: 2 });
    expect(await evict(namespace, pod)).toBe(status);
    expect(await found(namespace)).toEqual(findings);
  });

  it('blocks on two budgets over one pod, though both allow its eviction. An empty selector matches all', async () => {
    const [pod] = await deploy('twice', 2);
    await addBudget('twice', 'web', { maxUnavailable: 1 }, { disruptionsAllowed: 1 });
    await addBudget('twice', 'all', { maxUnavailable: 1, selector: {} }, { disruptionsAllowed: 1 });
    expect(await evict('twice', pod)).toBe(500);
    expect(await found('twice')).toEqual({ 'overlapping-budgets/twice/all/web': 'block' });
  });

  it('passes a second budget that has no selector', async () => {
    const [pod] = await deploy('once', 2);
    await addBudget('once', 'web', { maxUnavailable: 1 }, { disruptionsAllowed: 1 });
    await addBudget('once', 'none', { maxUnavailable: 1, selector: null }, { expectedPods: 0 });
    expect(await evict('once', pod)).toBe(201);
    expect(await found('once')).toEqual({});
  });

  it('passes two budgets over pods that have finished or not started', async () => {
    await addNamespace('idle');
    for (const name of ['finished', 'pending']) await addPod('idle', name);
    await setPodState(call, 'idle', 'finished', 'finished');
    for (const name of ['one', 'two'])
      await addBudget('idle', name, { minAvailable: 1 }, { expectedPods: 2 });
    expect([await evict('idle', 'finished'), await evict('idle', 'pending')]).toEqual([201, 201]);
    expect(await found('idle')).toEqual({});
  });
});

describe('admission webhooks', () => {
  const PATH = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations';
  const NAME = 'validating-webhook/guard/pods.example.com';
  const found = async (changes = {}) => severities(await cluster.scan(changes), /^validating-webhook/);
  const tryPod = (namespace: string) =>
    call('POST', `/api/v1/namespaces/${namespace}/pods?dryRun=All`, {
      metadata: { name: 'dns' },
      spec: POD_SPEC,
    });
  /** The server takes a moment to load a webhook. */
  const untilRefused = (attempt: () => Promise<unknown>) =>
    vi.waitFor(() => expect(attempt()).rejects.toThrow(/failed calling webhook.*not found/), PATIENTLY);
  const untilAdmitted = (namespace: string) => vi.waitFor(() => tryPod(namespace), PATIENTLY);
  const without = (key: string, operator: string, values?: string[]) => ({
    namespaceSelector: { matchExpressions: [{ key, operator, values }] },
  });

  it("blocks on one whose Service is missing: it fails by default, and refuses kube-system's pods", async () => {
    expect((await addForNow(PATH, webhooks())).webhooks[0].failurePolicy).toBe('Fail');
    await untilRefused(() => tryPod('kube-system'));
    expect(await found()).toEqual({ [NAME]: 'block' });
    expect(await found({ drains: false })).toEqual({ [NAME]: 'warn' });
  });

  it('blocks on one for nodes, which no namespace selector exempts', async () => {
    const rules = [webhookRule({ resources: ['nodes'] })];
    await addForNow(PATH, webhooks({ rules, namespaceSelector: { matchLabels: { guarded: 'yes' } } }));
    await untilRefused(() => call('POST', '/api/v1/nodes?dryRun=All', { metadata: { name: 'new' } }));
    expect(await found()).toEqual({ [NAME]: 'block' });
  });

  it('passes one that excludes kube-system by name', async () => {
    await addForNow(PATH, webhooks(without('kubernetes.io/metadata.name', 'NotIn', ['kube-system'])));
    await untilRefused(() => tryPod('default'));
    await untilAdmitted('kube-system');
    expect(await found()).toEqual({});
  });

  it('passes one that excludes it by another label, and only warns if it may not list namespaces', async () => {
    await call('PATCH', '/api/v1/namespaces/kube-system', {
      metadata: { labels: { 'control-plane': 'true' } },
    });
    await addForNow(PATH, webhooks(without('control-plane', 'DoesNotExist')));
    await untilRefused(() => tryPod('default'));
    await untilAdmitted('kube-system');

    const granted = await cluster.scan(
      {},
      await cluster.tokenWith([...GRANTS.findings, ...GRANTS.namespaces]),
    );
    expect([severities(granted, /webhook/), granted.notChecked]).toEqual([{}, []]);
    const limited = await cluster.scan({}, await cluster.tokenWith(GRANTS.findings));
    expect(severities(limited, /webhook/)).toEqual({ [NAME]: 'warn' });
    expect(limited.notChecked).toMatchObject([{ source: 'namespaces' }]);
  });

  it.each([
    ['is ignored when it fails', { failurePolicy: 'Ignore' }, {}],
    ['is ignored only after 30 s', { failurePolicy: 'Ignore', timeoutSeconds: 30 }, { [NAME]: 'warn' }],
    ['is for pods that opt in', { objectSelector: { matchLabels: { inject: 'yes' } } }, {}],
  ])('does not block on one that %s', async (_title, changes, findings) => {
    await addForNow(PATH, webhooks(changes));
    expect(await found()).toEqual(findings);
    await untilAdmitted('kube-system');
  });

  it('passes one that is served from outside the cluster', async () => {
    await addForNow(PATH, webhooks({ clientConfig: { url: 'https://127.0.0.1:9/admit' } }));
    expect(await found()).toEqual({});
  });

  it('warns while its backend is ready, and blocks once it is not', async () => {
    await addNamespace('policy');
    await addWorkload(call, 'deployments', 'policy', 'guard', { replicas: 1 });
    const [pod] = await runPods(call, 'policy', 1);
    const spec = { selector: { app: 'guard' }, ports: [{ port: 443 }] };
    await addForNow('/api/v1/namespaces/policy/services', { metadata: { name: 'guard' }, spec });
    await addForNow(PATH, webhooks());
    await expect.poll(found, PATIENTLY).toEqual({ [NAME]: 'warn' });
    await setPodState(call, 'policy', pod, 'unready');
    await expect.poll(found, PATIENTLY).toEqual({ [NAME]: 'block' });
  });
});

describe('extensions of the API', () => {
  const service = { namespace: 'extension', name: 'backend' };

  it('notes an APIService that has just become unavailable, and warns once that has lasted', async () => {
    const name = 'v1.metrics.example.com';
    await addForNow('/apis/apiregistration.k8s.io/v1/apiservices', {
      metadata: { name },
      spec: {
        service,
        group: 'metrics.example.com',
        version: 'v1',
        groupPriorityMinimum: 100,
        versionPriority: 100,
      },
    });
    const found = async () => severities(await cluster.scan(), /apiservice/);
    await expect.poll(found, PATIENTLY).toEqual({ [`unavailable-apiservice/${name}`]: 'note' });
    expect(
      findingNamed(await cluster.scan({ clock: inAnHour() }), `unavailable-apiservice/${name}`),
    ).toMatchObject({
      severity: 'warn',
      evidence: expect.stringContaining('ServiceNotFound'),
    });
  });

  it('warns of a conversion webhook only with several stored versions and no backend', async () => {
    const path = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
    const name = 'widgets.example.com';
    const schema = { openAPIV3Schema: { type: 'object' } };
    const storedAs = (stored: string) =>
      ['v1', 'v2'].map((each) => ({ name: each, served: true, storage: each === stored, schema }));
    const found = async () => severities(await cluster.scan(), /^conversion/);
    await addForNow(path, {
      metadata: { name },
      spec: {
        group: 'example.com',
        scope: 'Cluster',
        names: { plural: 'widgets', kind: 'Widget' },
        versions: storedAs('v1'),
        conversion: {
          strategy: 'Webhook',
          webhook: { conversionReviewVersions: ['v1'], clientConfig: { service } },
        },
      },
    });
    expect(await found()).toEqual({});

    await call('PATCH', `${path}/${name}`, { spec: { versions: storedAs('v2') } });
    expect(await found()).toEqual({ [`conversion-webhook/${name}`]: 'warn' });

    await addNamespace('extension');
    await addWorkload(call, 'deployments', 'extension', 'backend', { replicas: 1 });
    await runPods(call, 'extension', 1);
    const spec = { selector: { app: 'backend' }, ports: [{ port: 443 }] };
    await addForNow('/api/v1/namespaces/extension/services', { metadata: { name: 'backend' }, spec });
    await expect.poll(found, PATIENTLY).toEqual({});
  });
});

it('reports old kubelets and unready nodes, but none that is being removed', async () => {
  const leaving = [{ key: 'ToBeDeletedByClusterAutoscaler', effect: 'NoSchedule' }];
  await addNode(call, 'old', { version: 'v1.31.4-eks-2d5f260' });
  await addNode(call, 'supported', { version: 'v1.32.3' });
  await addNode(call, 'leaving', { version: 'v1.30.0', isReady: false, taints: leaving });
  await addNode(call, 'broken', { isReady: false, since: new Date(Date.now() - 3_600_000) });
  await addNode(call, 'starting', { isReady: false });
  expect(severities(await cluster.scan(), /kubelet|node/)).toEqual({
    'kubelet-skew/1.31': 'block',
    'unready-node/broken': 'warn',
    'unready-node/starting': 'note',
  });
});

it('notes bare pods and emptyDir data, but not static pods or caches', async () => {
  await addNamespace('a');
  const volume = (name: string, emptyDir = {}) => ({ spec: { volumes: [{ name, emptyDir }] } });
  await addPod('a', 'data', volume('uploads'));
  await addPod('a', 'cached', volume('nginx-cache'));
  await addPod('a', 'static', {
    metadata: { annotations: { 'kubernetes.io/config.mirror': 'hash' } },
    spec: { nodeName: 'worker', ...volume('state').spec },
  });
  await runPods(call, 'a', 3);
  await addWorkload(call, 'statefulsets', 'a', 'db', { replicas: 1 });
  const result = await cluster.scan();
  expect(findingNamed(result, 'empty-dir')).toMatchObject({
    object: '1 pod',
    evidence: expect.stringContaining('a/data'),
  });
  expect(findingNamed(result, 'bare-pods')?.evidence).toContain('a/cached, a/data');
  expect(findingNamed(result, 'single-replicas')?.evidence).toContain('a/db');
  expect(JSON.stringify(result)).not.toContain('a/static');
});

describe('permissions', () => {
  it('checks everything with the documented grants, and needs each of them', async () => {
    // With it, there is a backend to look for.
    await addForNow('/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations', webhooks());
    await call('POST', '/apis/policy/v1/namespaces/a/poddisruptionbudgets', {
      metadata: { name: 'none' },
      spec: {},
    });
    const result = await cluster.scan({}, await cluster.tokenWith(GRANTS.findings));
    expect(result.notChecked).toEqual([]);
    expect(severities(result)).toEqual(severities(await cluster.scan()));
    expect(severities(result)).toMatchObject({ 'mutating-webhook/guard/pods.example.com': 'block' });

    const single = GRANTS.findings.flatMap((rule: any) =>
      rule.resources ? rule.resources.map((each) => listing(rule.apiGroups[0], each)) : [rule],
    );
    for (const rule of single) {
      const { notChecked } = await cluster.scan(
        {},
        await cluster.tokenWith(single.filter((each) => each !== rule)),
      );
      const source = rule.resources?.[0] ?? 'metrics';
      expect(notChecked).toEqual([{ source, reason: expect.stringMatching(/HTTP 403.*forbidden/) }]);
    }
  });

  it('says in one entry that a token is refused', async () => {
    expect(await cluster.scan({}, 'expired')).toMatchObject({
      findings: [],
      notChecked: [{ source: 'the Kubernetes API', reason: expect.stringContaining('HTTP 401') }],
    });
  });
});

describe('the client', () => {
  it('pages through a list, and gets only metadata when it asks for that', async () => {
    const api = cluster.api();
    const path = ['apis', 'apps', 'v1', 'deployments'];
    const item = z.looseObject({ metadata: z.looseObject({ uid: z.string() }) });
    const read = vi.spyOn(api, 'read');
    const partial = await listAll(api, { path, form: 'metadata' }, item, 2);
    const { items } = await call('GET', `/${path.join('/')}`);
    expect(partial.map(({ metadata }) => metadata.uid)).toEqual(items.map(({ metadata }) => metadata.uid));
    expect(read.mock.calls.length).toBeGreaterThanOrEqual(items.length / 2);
    expect(Object.keys(partial[0]).sort()).toEqual(['apiVersion', 'kind', 'metadata']);
    expect(partial[0].metadata).toHaveProperty('managedFields');
    expect(partial[0].metadata).toHaveProperty('annotations');
  });

  it('gets the metrics compressed', async () => {
    const request = { path: ['metrics'], form: 'text' } as const;
    expect(await cluster.api().read(request)).toMatchObject({ headers: { 'content-encoding': 'gzip' } });
    expect(await readText(cluster.api(), request)).toContain('\napiserver_request_total{');
  });

  it('takes a successor that is not served for nothing to check', async () => {
    const notServed = { status: 404, isNotServed: true };
    for (const path of ['apis/absent.k8s.io/v1/things', 'apis/apps/v9/things', 'apis/apps/v1/things']) {
      await expect(
        readText(cluster.api(), { path: path.split('/'), form: 'metadata' }),
      ).rejects.toMatchObject(notServed);
    }
  });

  it('is served no beta version by 1.34, and lists the successors of those that go next', async () => {
    const { groups } = await call('GET', '/apis');
    expect(
      groups.flatMap(({ versions }) => versions).filter(({ version }) => version.includes('beta')),
    ).toEqual([]);
    const api = cluster.api();
    for (const { successor, resource } of removedBy({ from: 34, to: 38 })) {
      expect((await api.read({ path: `apis/${successor}/${resource}`.split('/') })).status).toBe(200);
    }
  });
});
