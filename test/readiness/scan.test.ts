/** How a scan reads, fails and reports, whatever its rules find. */
import { describe, expect, it, vi } from 'vitest';
import { REMOVED_APIS } from '../../shared/engine/readiness/removed/apis.ts';
import { scanReadiness } from '../../shared/engine/readiness/scan.ts';
import { Clock } from '../../shared/model/clock.ts';
import { SlipwayError, TransientError } from '../../shared/model/errors.ts';
import { blockersOf } from '../../shared/model/readiness.ts';
import { FakeApi, optionsOf, refusal, severities } from './fake-api.ts';
import {
  budget,
  endpointSlice,
  flowSchema,
  flowSchemaYaml,
  helmSecret,
  node,
  pod,
  times,
  webhooks,
} from './objects.ts';

const PROXY_PAGE = `<html><body>Sign in to continue.${' <br>'.repeat(5000)}</body></html>`;
const IN_SPEC = [{ path: 'manifests[0]', object: flowSchema('batch', 'v1beta3') }];
const SOURCES: Record<string, string> = { secrets: 'Helm releases' };

/** Nothing here blocks, but only for a reason that some other list holds. */
function excusedCluster() {
  const guarded = { namespaceSelector: { matchLabels: { guarded: 'yes' } } };
  const elsewhere = { clientConfig: { service: { namespace: 'gone', name: 'gone' } } };
  return new FakeApi({
    pods: [pod('agent', { owner: 'DaemonSet' })],
    poddisruptionbudgets: [budget('agent')],
    validatingwebhookconfigurations: [webhooks()],
    mutatingwebhookconfigurations: [webhooks({ ...guarded, ...elsewhere })],
    endpointslices: [endpointSlice(true)],
    namespaces: [{ metadata: { name: 'kube-system' } }],
  });
}

/** `count` budgets that block, each over a pod of its own. */
function blockedCluster(count: number, nameOf = (index: number) => `app-${index}`) {
  return new FakeApi({
    pods: times(count, (index) => pod(`pod-${index}`, { labels: { app: String(index) } })),
    poddisruptionbudgets: times(count, (index) =>
      budget(nameOf(index), { spec: { selector: { matchLabels: { app: String(index) } } } }),
    ),
  });
}

it('reports a clean cluster with its version and the time', async () => {
  expect(await new FakeApi().scan({ clock: new Clock(60, () => 1e12) })).toEqual({
    checkedAt: '2001-09-09T01:46:40.000Z',
    from: 'v1.31.4',
    to: '1.32',
    findings: [],
    omitted: { block: 0, warn: 0, note: 0 },
    notChecked: [],
  });
});

describe('its requests', () => {
  it('name no deprecated version, and run four at a time', async () => {
    const api = excusedCluster();
    api.version = 'v1.24.0';
    await api.scan({ to: '1.38' });
    expect(api.paths.filter((path) => /alpha|beta/.test(path))).toEqual([]);
    const stored = REMOVED_APIS.filter(
      ({ kind }) => !/^(Event|SelfSubjectReview|PodSecurityPolicy)$/.test(kind),
    );
    for (const { successor, resource } of stored) {
      expect(api.requests).toContainEqual(
        expect.objectContaining({ path: `apis/${successor}/${resource}`.split('/'), form: 'metadata' }),
      );
    }
    expect(api.mostAtOnce).toBe(4);
  });

  it('leave Secrets alone unless the upgrade removes an API', async () => {
    for (const to of [undefined, '1.31.9']) {
      const api = new FakeApi();
      await api.scan({ to });
      expect(api.paths.filter((path) => /secrets|metrics|flowcontrol/.test(path))).toEqual([]);
    }
  });

  it('follow every page, and start again when the pages expire', async () => {
    const api = new FakeApi({ pods: times(1200, (index) => pod(`pod-${index}`, { owner: null })) });
    const expire = vi.fn<() => any>().mockReturnValueOnce(refusal(410, 'The continue token is too old.'));
    api.intercept = (_resource, { query }) => (query?.continue === '1000' ? expire() : undefined);
    expect(await api.scan()).toMatchObject({
      findings: [{ name: 'bare-pods', object: '1200 pods' }],
      notChecked: [],
    });
    expect(api.paths.filter((path) => path.endsWith('/pods'))).toHaveLength(6);
  });
});

describe('a source that cannot be read', () => {
  it.each([
    ['is forbidden', () => refusal(403, 'forbidden'), 'HTTP 403'],
    ['times out', () => Promise.reject(new TransientError('No response in 30 s.')), 'No response'],
    ["is a proxy's page", () => ({ status: 200, text: PROXY_PAGE }), /not in the form|not an API server/],
    ["is a proxy's 404", () => ({ status: 404, text: PROXY_PAGE }), 'HTTP 404'],
    ['is an empty object', () => ({ status: 200, text: '{}' }), /not in the form|not an API server/],
  ])('is not checked, and causes no block, if it %s', async (_title, respond, reason) => {
    const whole = excusedCluster();
    expect(blockersOf(await whole.scan())).toEqual([]);
    const resources = whole.requests.map(({ path }) => path.at(-1)!).filter((each) => each !== 'version');
    expect(resources).toHaveLength(15);
    for (const resource of resources) {
      const api = excusedCluster();
      api.intercept = (each) => (each === resource ? respond() : undefined);
      const result = await api.scan();
      expect(result.notChecked).toEqual([
        { source: SOURCES[resource] ?? resource, reason: expect.stringMatching(reason) },
      ]);
      expect(result.notChecked[0].reason.length).toBeLessThanOrEqual(300);
      expect(blockersOf(result)).toEqual([]);
    }
  });

  it('is not checked if only a later page fails, and hides nothing from the other sources', async () => {
    const api = new FakeApi({
      pods: times(600, (index) => pod(`pod-${index}`)),
      nodes: [node('old', 'v1.28.0')],
    });
    api.intercept = (_resource, { query }) => (query?.continue ? refusal(403, 'forbidden') : undefined);
    expect(await api.scan()).toMatchObject({
      findings: [{ name: 'kubelet-skew/1.28' }],
      notChecked: [{ source: 'pods' }],
    });
  });

  it.each([
    refusal(404, 'the server could not find the requested resource'),
    { status: 404, text: '404 page not found\n' },
  ])('does not include a successor that the server does not serve: $text', async (response) => {
    const api = new FakeApi();
    api.intercept = (resource) => (resource === 'flowschemas' ? response : undefined);
    expect((await api.scan()).notChecked).toEqual([]);
  });

  it('may be the version alone, and then every removal up to the target warns', async () => {
    const api = new FakeApi({ secrets: [helmSecret('web', flowSchemaYaml('web', 'v1beta3'))] });
    api.intercept = (resource) => (resource === 'version' ? refusal(403, 'forbidden') : undefined);
    const result = await api.scan();
    expect(result).not.toHaveProperty('from');
    expect(result.notChecked).toMatchObject([{ source: 'the version' }]);
    expect(severities(result)).toEqual({ 'removed-api-in-helm/shop/web': 'warn' });
  });
});

describe('an API that cannot be reached', () => {
  it.each([
    ['throws', () => Promise.reject(new SlipwayError('unavailable', 'No route to the cluster.')), 'No route'],
    ['refuses the login', async () => refusal(401, 'Unauthorized'), 'HTTP 401'],
    ['is behind a login page', async () => ({ status: 200, text: PROXY_PAGE }), 'not in the form'],
    ['is behind a firewall', async () => ({ status: 403, text: PROXY_PAGE }), 'HTTP 403'],
  ])('is asked once if it %s, and the spec is still scanned', async (_title, respond, reason) => {
    const read = vi.fn<typeof respond>(respond);
    const result = await scanReadiness({ read }, optionsOf({ objects: IN_SPEC }));
    expect(read).toHaveBeenCalledOnce();
    expect(result.notChecked).toEqual([
      { source: 'the Kubernetes API', reason: expect.stringContaining(reason) },
    ]);
    expect(severities(result)).toEqual({ 'removed-api-in-spec/flowschema/batch': 'block' });
  });

  it('is left alone once it has died in the middle of a scan', async () => {
    const api = new FakeApi();
    api.version = 'v1.24.0';
    api.intercept = (resource) =>
      resource === 'version' ? undefined : Promise.reject(new TransientError('No response in 30 s.'));
    const { notChecked } = await api.scan({ to: '1.38' });
    // The version, and then two rounds of timeouts at most.
    expect(api.requests.length).toBeLessThanOrEqual(1 + 4 + 2);
    expect(notChecked).toHaveLength(2);
    expect(notChecked).toContainEqual({
      source: expect.stringContaining('pods'),
      reason: expect.stringContaining('3 requests in a row'),
    });
  });

  it('does not hide a fault in the code', async () => {
    const read = () => Promise.reject(new TypeError('a fault'));
    await expect(scanReadiness({ read }, optionsOf())).rejects.toThrow('a fault');
  });
});

describe('its signal', () => {
  it('ends it without waiting for a response, and keeps what was found', async () => {
    const controller = new AbortController();
    const api = new FakeApi({ nodes: [node('old', 'v1.28.0')] });
    let sent = 0;
    api.intercept = (resource) => {
      if (resource !== 'secrets') return undefined;
      sent = api.requests.length;
      controller.abort();
      return new Promise(() => {});
    };
    const result = await api.scan({ signal: controller.signal });
    expect(api.requests).toHaveLength(sent);
    expect(result.notChecked).toEqual([
      { source: expect.stringMatching(/Helm releases.*pods/), reason: 'The scan ran out of time.' },
    ]);
    expect(severities(result)).toEqual({ 'kubelet-skew/1.28': 'block' });
  });

  it('sends nothing if it has already fired', async () => {
    const api = new FakeApi();
    const { notChecked } = await api.scan({ signal: AbortSignal.abort() });
    expect([api.requests, notChecked]).toEqual([
      [],
      [{ source: 'the Kubernetes API', reason: 'The scan ran out of time.' }],
    ]);
  });
});

describe('its result', () => {
  it('lists 100 findings, counts the rest, and never hides a block behind waived ones', async () => {
    const api = blockedCluster(150);
    api.lists.pods.push(pod('bare', { owner: null, labels: {} }));
    const waived = times(150, (index) => `impossible-budget/shop/app-${index}`).filter(
      (name) => !name.endsWith('-99'),
    );
    const result = await api.scan({ waived });
    expect(result.findings).toHaveLength(100);
    expect(result.omitted).toEqual({ block: 50, warn: 0, note: 1 });
    expect(blockersOf(result)).toEqual([result.findings[0]]);
    expect(result.findings[0].name).toBe('impossible-budget/shop/app-99');
  });

  it('stays small when every text is long, and of wide characters', async () => {
    const ready = { status: 'False', message: '語'.repeat(10_000) };
    const api = new FakeApi({
      nodes: times(300, (index) => node(`${'語'.repeat(250)}${index}`, 'v1.31.0', { ready })),
    });
    api.version = 'v1.24.0';
    api.intercept = (resource) =>
      /^(version|nodes)$/.test(resource) ? undefined : refusal(403, '語'.repeat(10_000));
    const result = await api.scan({ to: '1.38' });
    expect(result.notChecked.length).toBeGreaterThan(20);
    expect(result.findings.length + result.omitted.warn).toBe(301);
    expect(Buffer.byteLength(JSON.stringify(result))).toBeLessThan(80_000);
  });

  it('gives names that can be typed, are unique, and do not depend on the order of a list', async () => {
    const odd = ['a b', 'a,b', 'a_b', `${'x'.repeat(240)}1`, `${'x'.repeat(240)}2`];
    const api = blockedCluster(odd.length, (index) => odd[index]);
    const names = Object.keys(severities(await api.scan()));
    expect(names).toHaveLength(odd.length);
    for (const name of names) expect(name).toMatch(/^[\w./-]{1,200}$/);
    api.lists.poddisruptionbudgets.reverse();
    const again = await api.scan({ waived: names });
    expect([Object.keys(severities(again)), blockersOf(again)]).toEqual([names, []]);
  });

  it('is masked before it is shortened, and holds nothing that could control a terminal', async () => {
    const secret = `hunter2-${'long'.repeat(200)}`;
    const broken = `${secret.slice(0, 4)}\u001B[0m${secret.slice(4)}`;
    const ready = { status: 'False', message: `${secret}\n\u001B[2J${broken}` };
    const api = new FakeApi({ nodes: [node(secret, 'v1.31.0', { ready })] });
    api.version = `v1.31.4-${secret}`;
    api.intercept = (resource) =>
      resource === 'pods' ? { status: 407, text: `Bearer ${secret}` } : undefined;
    const result = await api.scan({ mask: (text) => text.replaceAll(secret, '***') });
    expect(JSON.stringify(result)).not.toMatch(/hunter2|\\u001b|\\n/);
    expect(result).toMatchObject({
      from: 'v1.31.4-***',
      findings: [{ object: 'Node ***', evidence: 'Ready is False (*** ***).' }],
      notChecked: [{ reason: expect.stringContaining('Bearer ***') }],
    });
  });
});
