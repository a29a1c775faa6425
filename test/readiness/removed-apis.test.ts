import { describe, expect, it } from 'vitest';
import { removedBy } from '../../shared/engine/readiness/removed/apis.ts';
import { FakeApi, QUIET_METRICS, severities } from './fake-api.ts';
import { FLOW_CONTROL, flowSchema, flowSchemaYaml, helmSecret, LONG_AGO, times } from './objects.ts';

const [OLD, NEW] = [flowSchemaYaml('flow', 'v1beta3'), flowSchemaYaml('flow', 'v1')];

it('takes the removals after the current version, up to and including the target', () => {
  const resources = (from: number, to: number) => removedBy({ from, to }).map(({ resource }) => resource);
  expect(resources(31, 32)).toEqual(['flowschemas', 'prioritylevelconfigurations']);
  expect(resources(26, 28)).toEqual(['csistoragecapacities']);
  expect(resources(36, 37)).toEqual(['ipaddresses', 'servicecidrs', 'volumeattributesclasses']);
  expect([resources(32, 32), resources(29, 31), resources(34, 36)]).toEqual([[], [], []]);
});

it.each([
  ['v1.38.0', '1.39', ['removed APIs']],
  ['v1.21.0', '1.22', ['removed APIs']],
  ['v1.22.0', '1.38', []],
  ['v1.39.0', '1.39.1', []],
])('from %s to %s, says whether it knows the releases', async (version, to, sources) => {
  const api = Object.assign(new FakeApi(), { version });
  expect((await api.scan({ to })).notChecked.map(({ source }) => source)).toEqual(sources);
});

describe("Slipway's own spec", () => {
  const scan = (object: unknown, to: string | undefined) =>
    new FakeApi().scan({ to, objects: [{ path: 'manifests[2]', object }] });

  it('blocks, and says where in a List the object is', async () => {
    const list = {
      apiVersion: 'v1',
      kind: 'List',
      items: [flowSchema('new', 'v1'), null, flowSchema('old', 'v1beta3')],
    };
    expect((await scan(list, '1.34')).findings).toEqual([
      {
        name: 'removed-api-in-spec/flowschema/old',
        severity: 'block',
        object: 'FlowSchema old',
        evidence: expect.stringMatching(/manifests\[2\]\.items\[2\] as .*v1beta3, which is gone in 1\.32/),
        advice: `Change the spec to use ${FLOW_CONTROL}/v1.`,
      },
    ]);
  });

  it('only warns of what is gone already', async () => {
    const policy = { apiVersion: 'policy/v1beta1', kind: 'PodSecurityPolicy', metadata: { name: 'strict' } };
    expect((await scan(policy, '1.32')).findings).toMatchObject([
      { severity: 'warn', advice: expect.stringContaining('no successor') },
    ]);
  });

  it.each([
    [flowSchema('old', 'v1beta3'), '1.31.9'],
    [flowSchema('old', 'v1beta1'), undefined],
    [{ apiVersion: 'example.com/v1beta3', kind: 'FlowSchema' }, '1.32'],
    ['not an object', '1.32'],
  ])('passes %j on the way to %s', async (object, to) => {
    expect((await scan(object, to)).findings).toEqual([]);
  });
});

describe('Helm releases', () => {
  const scan = (...secrets: object[]) => new FakeApi({ secrets }).scan();

  it.each([
    ['among other documents', `${NEW}---\n\n${OLD}${NEW}`],
    ['with Windows line ends', `${NEW}${OLD}`.replaceAll('\n', '\r\n')],
    ['as JSON', JSON.stringify(flowSchema('flow', 'v1beta3'))],
    ['in a List', JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [flowSchema('flow', 'v1beta3')] })],
    ['with a key twice', `${OLD}  name: flow\n`],
  ])('block for a removed API %s', async (_title, manifest) => {
    expect(severities(await scan(helmSecret('web', manifest)))).toEqual({
      'removed-api-in-helm/shop/web': 'block',
    });
  });

  it('pass if it is only quoted, in a comment or a ConfigMap', async () => {
    const quoted = `apiVersion: v1\nkind: ConfigMap\ndata:\n  example: |\n${OLD.replace(/^/gm, '    ')}`;
    const result = await scan(helmSecret('web', `${NEW}# Was ${FLOW_CONTROL}/v1beta3\n---\n${quoted}`));
    expect(result).toMatchObject({ findings: [], notChecked: [] });
  });

  it('are judged by the highest revision, in each namespace', async () => {
    const result = await scan(
      helmSecret('web', NEW, { revision: 10 }),
      helmSecret('web', OLD, { revision: 9 }),
      helmSecret('web', OLD, { revision: 2, namespace: 'other' }),
    );
    expect(severities(result)).toEqual({ 'removed-api-in-helm/other/web': 'block' });
  });

  it.each([
    ['is not base64', { data: { release: '!' } }],
    ['has no data', { data: undefined }],
    ['unpacks to 40 MB', { data: helmSecret('bad', ' '.repeat(40e6)).data }],
    ['holds YAML that cannot be parsed', { data: helmSecret('bad', `${OLD}  password: [hunter2\n`).data }],
  ])('are checked but for one whose record %s', async (_title, damage) => {
    const highest = { ...helmSecret('bad', NEW, { revision: 2 }), ...damage };
    const result = await scan(helmSecret('bad', OLD), highest, helmSecret('web', OLD));
    expect(severities(result)).toEqual({ 'removed-api-in-helm/shop/web': 'block' });
    expect(result.notChecked).toEqual([
      {
        source: 'Helm releases',
        reason: "Helm's record is damaged or too large for 1 of 2 releases: shop/bad.",
      },
    ]);
  });

  it('are read ten at a time, and give away no value', async () => {
    const manifest = `${OLD}  annotations: { password: hunter2 }\n---\nkind: Secret\nstringData: { password: hunter2 }\n`;
    const record = { config: { password: 'hunter2' } };
    const api = new FakeApi({
      secrets: times(25, (index) => helmSecret(`app-${index}`, manifest, { record })),
    });
    const result = await api.scan();
    expect(result.findings).toHaveLength(25);
    expect(JSON.stringify(result)).not.toContain('hunter2');
    expect(
      api.requests.filter(({ path }) => path.includes('secrets')).map(({ query }) => query),
    ).toMatchObject(times(3, () => ({ labelSelector: 'owner=helm,status=deployed', limit: '10' })));
  });
});

describe('objects', () => {
  const entry = (manager: string, version: string, time = LONG_AGO) => ({
    manager,
    apiVersion: `${FLOW_CONTROL}/${version}`,
    time,
  });
  const LATER = '2021-01-01T00:00:00Z';

  it.each([
    ['its manager has moved on', [entry('flux', 'v1', LATER), entry('flux', 'v1beta3')], 0],
    ['its manager has gone back', [entry('flux', 'v1'), entry('flux', 'v1beta3', LATER)], 1],
    ['only another manager has moved on', [entry('flux', 'v1beta3'), entry('helm', 'v1', LATER)], 1],
    ['Kubernetes itself wrote it', [entry('api-priority-and-fairness-config-producer-v1', 'v1beta3')], 0],
    ['the version is gone already', [entry('flux', 'v1beta2')], 0],
  ])('where %s', async (_title, managedFields, count) => {
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': 'not JSON' };
    const result = await new FakeApi({
      flowschemas: [{ metadata: { name: 'flow', annotations, managedFields } }],
    }).scan();
    expect([result.findings.length, result.notChecked]).toEqual([count, []]);
  });
});

it('takes calls from the metrics: one finding for a resource, also of an API that only the server knows', async () => {
  const labels = (subresource: string) =>
    `group="future.k8s.io",resource="things",subresource="${subresource}",version="v1beta1"`;
  const api = new FakeApi();
  api.metrics = `${QUIET_METRICS}# HELP apiserver_requested_deprecated_apis Gauge
apiserver_requested_deprecated_apis{${labels('')},removed_release="1.32"} 1
apiserver_requested_deprecated_apis{${labels('status')},removed_release="1.32"} 1
apiserver_requested_deprecated_apis{group="later.k8s.io",removed_release="1.33",resource="things",version="v1beta1"} 1
apiserver_request_total{${labels('')},verb="LIST"} 1e+06
apiserver_request_total{${labels('status')},verb="PUT"} 2
`;
  expect((await api.scan()).findings).toMatchObject([
    {
      name: 'removed-api-call/future.k8s.io/v1beta1/things',
      evidence: expect.stringContaining('1000002 requests (LIST, PUT). The server does not'),
    },
  ]);
});
