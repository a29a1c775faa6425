import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import { stringsIn, valueAt } from '../../shared/model/json.ts';
import { cluster, startFleet } from '../fleet/scene.ts';
import { EXAMPLES } from '../support/examples.ts';
import { openApiDocument } from './openapi.ts';

const document: any = JSON.parse(JSON.stringify(openApiDocument()));
const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema(document, 'api');
const faultsOf = (name, value) =>
  ajv.validate(`api#/components/schemas/${name}`, value) ? undefined : ajv.errorsText();

test('every reference leads to a named schema that is valid and in use', () => {
  const references = stringsIn(document).filter(({ path }) => path.at(-1) === '$ref');
  const targets = new Set(references.map(({ text }) => text));
  const names = Object.keys(document.components.schemas);
  expect([...targets].sort()).toEqual(names.map((name) => `#/components/schemas/${name}`).sort());
  expect(names.filter((name) => !ajv.validateSchema(document.components.schemas[name]))).toEqual([]);
  expect(names.filter((name) => !/^[A-Z][A-Za-z0-9]+$/.test(name))).toEqual([]);
});

test('no pattern needs Unicode classes, which some tools cannot read', () => {
  expect(JSON.stringify(document)).not.toMatch(/\\p\{/i);
});

test.each(EXAMPLES)('$file is a Manifest, but not with a field that its kind lacks', ({ manifest }) => {
  expect(faultsOf('Manifest', manifest)).toBeUndefined();
  const mistyped = { ...manifest, spec: { ...manifest.spec, versoin: '1' } };
  expect(faultsOf('Manifest', mistyped)).toContain('spec must NOT have additional properties');
  expect(faultsOf('RolloutRequest', { manifests: [mistyped] })).toBeDefined();
  expect(faultsOf('Manifest', { ...mistyped, kind: 'acme' })).toBeUndefined();
});

test("the service's responses meet their routes' schemas", async () => {
  const { slipway } = await startFleet(cluster('a'));
  const rollout = { selector: 'env', version: '3.8.0', order: 'env=prod', canary: ['a'] };
  expect(faultsOf('RolloutRequest', rollout)).toBeUndefined();
  for (const [method, path, body] of [
    ['GET', '/v1/clusters'],
    ['GET', '/v1/clusters/{name}/operations'],
    ['GET', '/v1/connections'],
    ['POST', '/v1/rollouts/preview', rollout],
  ] as [string, string, object?][]) {
    const response = await slipway.request(method, path.replace('{name}', 'a'), body);
    const at = ['paths', path, method.toLowerCase(), 'responses', response.status, 'content'];
    const reference = valueAt(document, [...at, 'application/json', 'schema', '$ref']) as string;
    expect(faultsOf(reference.split('/').at(-1), response.body)).toBeUndefined();
  }
  expect(faultsOf('Problem', (await slipway.request('GET', '/v1/clusters/b')).body)).toBeUndefined();
});
