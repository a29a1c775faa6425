/**
 * The evidence of removed APIs, on a real Kubernetes 1.31 that is upgraded at the end. The tests run in order, as
 * the server remembers every request for a deprecated version.
 */
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { stringify } from 'yaml';
import { scanReadiness } from '../../shared/engine/readiness/scan.ts';
import { blockersOf } from '../../shared/model/readiness.ts';
import { findingNamed, optionsOf, severities } from '../readiness/fake-api.ts';
import { FLOW_CONTROL, flowSchema, flowSchemaYaml, helmSecret, times } from '../readiness/objects.ts';
import { GRANTS, listing, startCluster, type Cluster } from './readiness/cluster.ts';
import { installed } from './support/kube-apiserver.ts';

const ADMISSION = 'admissionregistration.k8s.io';
const CALL = `removed-api-call/${FLOW_CONTROL}/v1beta3/flowschemas`;
const SECRETS = '/api/v1/namespaces/default/secrets';
const PASSWORD = 'a-password-in-the-values';

const folder = mkdtempSync(join(tmpdir(), 'slipway-readiness-'));
let cluster: Cluster;

beforeAll(async () => {
  cluster = await startCluster({
    release: 'older',
    flags: { 'runtime-config': `${ADMISSION}/v1beta1=true` },
  });
});

afterAll(async () => {
  await cluster?.stop();
  rmSync(folder, { recursive: true, force: true });
});

const scan = (changes = {}, token?: string) => cluster.scan({ to: '1.32', ...changes }, token);
const findingFor = async (name: string) => findingNamed(await scan(), `removed-api/flowschema/${name}`);

async function deprecatedRequests() {
  const metrics: string = await cluster.call('GET', '/metrics');
  return metrics.split('\n').filter((line) => line.startsWith('apiserver_requested_deprecated_apis{'));
}

function kubectl(command: string[], object: object) {
  writeFileSync(join(folder, 'object.yaml'), stringify(object));
  return cluster.kubectl(...command, '--validate=false', '--filename', join(folder, 'object.yaml'));
}

/** Installs or upgrades a release of one FlowSchema. */
function helmUpgrade(release: string, version: string) {
  const chart = join(folder, 'chart');
  mkdirSync(join(chart, 'templates'), { recursive: true });
  writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: chart\nversion: 1.0.0\n');
  writeFileSync(join(chart, 'templates', 'flow.yaml'), stringify(flowSchema(release, version)));
  const args = ['upgrade', '--install', release, chart, `--set=password=${PASSWORD}`];
  const env = { PATH: process.env.PATH, HOME: folder, KUBECONFIG: cluster.kubeconfigPath };
  return promisify(execFile)(installed('tools/bin/helm'), args, { env });
}

it('leaves the count of deprecated requests untouched, as the controllers and discovery do', async () => {
  await cluster.call('GET', `/apis/${FLOW_CONTROL}/v1beta3`);
  // Up to 1.38 it lists successors that 1.31 does not serve.
  for (const to of ['1.32', '1.38', '1.32']) {
    expect(await scan({ to })).toMatchObject({ from: 'v1.31.4', findings: [], notChecked: [] });
  }
  expect(await deprecatedRequests()).toEqual([]);
});

it('ignores a deprecated API that has no release of removal', async () => {
  await cluster.call('GET', '/api/v1/componentstatuses/absent').catch(() => undefined);
  expect(await deprecatedRequests()).toEqual([
    expect.stringContaining('removed_release="",resource="componentstatuses"'),
  ]);
  expect((await scan()).findings).toEqual([]);
});

it('says that a client called, and points to the audit log, where no object explains it (AKS 4951)', async () => {
  for (let calls = 0; calls < 3; calls += 1) {
    const absent = cluster.call('GET', `/apis/${FLOW_CONTROL}/v1beta3/flowschemas/absent`);
    await expect(absent).rejects.toMatchObject({ status: 404 });
  }
  expect(await deprecatedRequests()).toContainEqual(expect.stringMatching(/removed_release="1.32".* 1$/));
  expect((await scan()).findings).toEqual([
    {
      name: CALL,
      severity: 'warn',
      object: `API ${FLOW_CONTROL}/v1beta3/flowschemas`,
      evidence: expect.stringMatching(/^A client has called it.*3 requests \(GET\).*as a scanner would/),
      advice: expect.stringContaining('audit log'),
    },
  ]);
  expect((await scan({ to: '1.31.9' })).findings).toEqual([]);
});

it('only warns of calls that have stopped, takes a waiver, and forgets at a restart (EKS 2569)', async () => {
  expect(blockersOf(await scan())).toEqual([]);
  expect((await scan({ waived: [CALL] })).findings).toMatchObject([
    { name: CALL, severity: 'warn', isWaived: true },
  ]);
  await cluster.restart();
  expect((await scan()).findings).toEqual([]);
});

it('names the annotation of an object that shows as v1, and clears it once reapplied (kubent 487)', async () => {
  const path = `/apis/${FLOW_CONTROL}/v1/flowschemas/applied`;
  await kubectl(['apply'], flowSchema('applied', 'v1beta3'));
  expect((await cluster.call('GET', path)).apiVersion).toBe(`${FLOW_CONTROL}/v1`);
  expect(await findingFor('applied')).toMatchObject({
    severity: 'warn',
    evidence: expect.stringMatching(/v1beta3.*last-applied annotation/),
    advice: expect.stringContaining(`use ${FLOW_CONTROL}/v1, and run kubectl apply again`),
  });

  await kubectl(['apply'], flowSchema('applied', 'v1'));
  // The old entry outlives the migration.
  const { managedFields } = (await cluster.call('GET', path)).metadata;
  expect(managedFields).toContainEqual(
    expect.objectContaining({ operation: 'Update', apiVersion: `${FLOW_CONTROL}/v1beta3` }),
  );
  expect(await findingFor('applied')).toBeUndefined();
});

it.each([
  ['created', ['create'], 'kubectl-create'],
  ['server-side', ['apply', '--server-side', '--field-manager=flux'], 'flux'],
])(
  'finds an object that was %s, which has no annotation, by its managedFields',
  async (name, command, manager) => {
    await kubectl(command, flowSchema(name, 'v1beta3'));
    const { evidence } = (await findingFor(name))!;
    expect(evidence).toContain(`according to its managedFields (${manager}`);

    await kubectl(command, flowSchema(`${name}-new`, 'v1'));
    expect(await findingFor(`${name}-new`)).toBeUndefined();
  },
);

it('clears an object once it is applied on the server side as v1', async () => {
  await kubectl(['apply', '--server-side', '--field-manager=flux'], flowSchema('server-side', 'v1'));
  expect(await findingFor('server-side')).toBeUndefined();
});

it('agrees with the server that the beta ValidatingAdmissionPolicy goes in 1.34', async () => {
  const resourceRules = [
    { apiGroups: ['example.com'], apiVersions: ['v1'], resources: ['things'], operations: ['CREATE'] },
  ];
  await kubectl(['create'], {
    apiVersion: `${ADMISSION}/v1beta1`,
    kind: 'ValidatingAdmissionPolicy',
    metadata: { name: 'policy' },
    spec: { matchConstraints: { resourceRules }, validations: [{ expression: 'true' }] },
  });
  expect(severities(await scan({ to: '1.33' }), /admission/)).toEqual({});
  expect(severities(await scan({ to: '1.34' }), /admission/)).toEqual({
    [`removed-api-call/${ADMISSION}/v1beta1/validatingadmissionpolicies`]: 'warn',
    'removed-api/validatingadmissionpolicy/policy': 'warn',
  });
});

it('blocks on a Helm release that has a removed API, but not on one whose chart was corrected', async () => {
  await helmUpgrade('stale', 'v1beta3');
  await helmUpgrade('corrected', 'v1beta3');
  await sleep(1000); // Helm's and Kubernetes's times are in whole seconds.
  await helmUpgrade('corrected', 'v1');
  // As an interrupted upgrade leaves it.
  await cluster.call('PATCH', `${SECRETS}/sh.helm.release.v1.corrected.v1`, {
    metadata: { labels: { status: 'deployed' } },
  });

  const result = await scan();
  expect(blockersOf(result)).toMatchObject([
    {
      name: 'removed-api-in-helm/default/stale',
      evidence: expect.stringContaining('Revision 1 has FlowSchema stale'),
    },
  ]);
  expect(findingNamed(result, 'removed-api/flowschema/stale')?.evidence).toContain('managedFields (helm');
  expect(JSON.stringify(result)).not.toContain(PASSWORD);
});

it('checks everything with the documented grants, and Helm only with the grant for Secrets', async () => {
  const grants = [...GRANTS.findings, listing(FLOW_CONTROL, 'flowschemas', 'prioritylevelconfigurations')];
  const full = await scan({}, await cluster.tokenWith([...grants, ...GRANTS.helm]));
  expect([full.findings, full.notChecked]).toEqual([(await scan()).findings, []]);

  const withoutHelm = await scan({}, await cluster.tokenWith(grants));
  expect(withoutHelm.notChecked).toEqual([
    { source: 'Helm releases', reason: expect.stringContaining('HTTP 403') },
  ]);
  expect(blockersOf(withoutHelm)).toEqual([]);
});

it('says what the view role cannot check', async () => {
  const { findings, notChecked } = await scan({}, await cluster.tokenWith('view'));
  expect(findings).toEqual([]);
  expect(notChecked.map(({ source }) => source)).toEqual([
    'Helm releases',
    'apiservices',
    'customresourcedefinitions',
    'flowschemas',
    'metrics',
    'mutatingwebhookconfigurations',
    'nodes',
    'prioritylevelconfigurations',
    'validatingwebhookconfigurations',
  ]);
});

it('reads 153 large releases in small pages, and admits the one that it cannot (kubent 358)', async () => {
  await cluster.call('POST', '/api/v1/namespaces', { metadata: { name: 'shop' } });
  const record = { chart: { files: [{ data: randomBytes(100_000).toString('base64') }] } };
  const secrets = times(153, (index) =>
    helmSecret(`app-${index}`, flowSchemaYaml('flow', index === 99 ? 'v1beta3' : 'v1'), { record }),
  );
  secrets[7].data.release = Buffer.from('not a release').toString('base64');
  for (const secret of secrets) await cluster.call('POST', '/api/v1/namespaces/shop/secrets', secret);

  const api = cluster.api();
  const read = vi.spyOn(api, 'read');
  const result = await scanReadiness(api, optionsOf({ to: '1.32' }));
  expect(severities(result, /helm\/shop/)).toEqual({ 'removed-api-in-helm/shop/app-99': 'block' });
  expect(result.notChecked).toEqual([
    { source: 'Helm releases', reason: expect.stringContaining('1 of 155 releases: shop/app-7.') },
  ]);
  expect(Math.max(...read.mock.settledResults.map(({ value }) => value.text.length))).toBeLessThan(3e6);
});

it('was right: after the upgrade the objects survive, and what blocked fails', async () => {
  const inSpec = flowSchema('in-spec', 'v1beta3');
  const objects = [{ path: 'manifests[0]', object: inSpec }];
  expect(severities(await scan({ objects }), /spec/)).toEqual({
    'removed-api-in-spec/flowschema/in-spec': 'block',
  });

  await cluster.restart({ release: 'tools' });
  rmSync(join(folder, '.kube'), { recursive: true, force: true }); // Helm's cache of discovery.
  expect((await cluster.call('GET', `/apis/${FLOW_CONTROL}/v1/flowschemas/stale`)).metadata.name).toBe(
    'stale',
  );
  await expect(helmUpgrade('stale', 'v1')).rejects.toThrow(
    /current release manifest.*no matches for kind "FlowSchema"/,
  );
  await expect(helmUpgrade('corrected', 'v1')).resolves.toMatchObject({
    stdout: expect.stringContaining('deployed'),
  });
  await expect(kubectl(['apply'], inSpec)).rejects.toThrow(
    /no matches for kind|could not find the requested resource/,
  );
});
