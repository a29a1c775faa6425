/** What running the vendor's Terraform provider against the simulator brought to light. */
import { expect, test } from 'vitest';
import { stateOf } from '../../convert/fixtures/state.ts';
import { tanzuState } from '../../convert/fixtures/tanzu-aks.ts';
import { converter } from '../../convert/support.ts';
import { sceneWith } from './scene.ts';

const run = converter();
const NEVER = '0001-01-01T00:00:00.000Z';

test('the simulator takes the times that a Go client sends, and keeps its own', async () => {
  const { vendor, held } = await sceneWith();
  const { endpoint, api_token } = vendor.connection;
  const login = await fetch(`${String(endpoint)}/csp/gateway/am/api/auth/api-tokens/authorize`, {
    method: 'POST',
    headers: { 'content-type': 'application/x-www-form-urlencoded' },
    body: `refresh_token=${api_token}`,
  });
  const authorization = `Bearer ${((await login.json()) as any).access_token}`;
  async function send(method: string, path: string, aksCluster: object) {
    const response = await fetch(`${String(endpoint)}/v1alpha1/aksclusters${path}`, {
      method,
      headers: { authorization, 'content-type': 'application/json' },
      body: JSON.stringify({ aksCluster }),
    });
    expect(response.status).toBe(200);
    return ((await response.json()) as any).aksCluster.meta;
  }

  const { fullName, meta, spec } = held().cluster;
  const updated = await send('PUT', '/shop', { fullName, meta, spec: { ...spec, proxyName: 'office' } });
  expect(updated.creationTime).toBe(meta.creationTime);

  const created = await send('POST', '', {
    fullName: { ...fullName, name: 'outlet' },
    meta: { creationTime: NEVER, updateTime: NEVER, parentReferences: null },
    spec,
  });
  expect([created.creationTime, created.updateTime]).not.toContain(NEVER);
});

test('the annotations that the provider ignores are no drift, and outlast an update', async () => {
  const { alter, apply, held, plan } = await sceneWith();
  const annotations = { 'x-customer-domain': 'shop.example', GeneratedTemplateID: '17' };
  alter(({ cluster }) => void (cluster.meta.annotations = annotations));
  expect((await plan()).steps).toEqual([]);

  await apply({ meta: { annotations: { owner: 'web' } } });
  expect(held().cluster.meta.annotations).toEqual({ ...annotations, owner: 'web' });
});

test("a spot pool is converted without Azure's taint, and with its price as it was written", async () => {
  const state = tanzuState();
  const [pool] = state.attributes.spec[0].nodepool[1].spec;
  const own = pool.taints;
  Object.assign(pool, {
    scale_set_priority: 'SPOT',
    spot_max_price: Math.fround(0.035),
    taints: [...own, { key: 'kubernetes.azure.com/scalesetpriority', value: 'spot', effect: 'NO_SCHEDULE' }],
  });
  const { spec } = await run({ state: stateOf(state) });
  expect(spec.nodepool[1]).toMatchObject({ spot_max_price: 0.035, taints: own });
});
