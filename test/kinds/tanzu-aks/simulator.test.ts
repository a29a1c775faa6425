/** The other tests rely on the simulator to refuse what Azure would. These call it without the driver. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startTanzu } from '../../../shared/kinds/tanzu-aks/simulator/simulator.ts';
import { Clock } from '../../../shared/model/clock.ts';
import { durably } from '../../../shared/sdk/simulator/index.ts';

const place = { credentialName: 'c', subscriptionId: 's', resourceGroupName: 'r' };
const query = new URLSearchParams(
  Object.entries(place).map(([key, value]) => [`fullName.${key}`, value]),
).toString();
const cluster = (config = {}) => ({
  aksCluster: {
    fullName: { ...place, name: 'shop' },
    spec: {
      clusterGroupName: 'default',
      config: {
        location: 'here',
        version: '1.29',
        networkConfig: { dnsPrefix: 'shop', podCidrs: null },
        ...config,
      },
    },
  },
});
const pool = (spec = {}) => ({
  nodepool: {
    fullName: { ...place, aksClusterName: 'shop', name: 'system' },
    spec: { mode: 'SYSTEM', count: 1, vmSize: 'small', ...spec },
  },
});

async function withReadyCluster(folder?: string) {
  let now = 1;
  const clock = new Clock(1, () => now);
  const vendor = await startTanzu({ clock, folder });
  onTestFinished(() => vendor.close());
  const { endpoint, api_token } = vendor.connection;
  const login = await fetch(`${String(endpoint)}/csp/gateway/am/api/auth/api-tokens/authorize`, {
    method: 'POST',
    headers: { 'content-type': 'application/x-www-form-urlencoded' },
    body: `refresh_token=${api_token}`,
  });
  const headers = {
    authorization: `Bearer  ${((await login.json()) as any).access_token}`,
    'content-type': 'application/json',
  };
  const call = async (method, path, body?): Promise<any> =>
    (
      await fetch(`${String(endpoint)}/v1alpha1/aksclusters${path}?${query}`, {
        method,
        headers,
        body: JSON.stringify(body),
      })
    ).json();
  await call('POST', '', cluster());
  await call('POST', '/shop/nodepools', pool());
  now += 60_000;
  return { vendor, clock, call };
}

test.each([
  ['at least one system node pool', 'DELETE', '/shop/nodepools/system', undefined],
  ['at least one system node pool', 'PUT', '/shop/nodepools/system', pool({ mode: 'USER' })],
  ['changing vmSize', 'PUT', '/shop/nodepools/system', pool({ vmSize: 'large' })],
  [
    'upgraded and scaled at once',
    'PUT',
    '/shop/nodepools/system',
    pool({ count: 2, nodeImageVersion: 'next' }),
  ],
  ['changes nothing', 'PUT', '/shop', cluster()],
  ['changing location', 'PUT', '/shop', cluster({ location: 'there' })],
  ['downgrading', 'PUT', '/shop', cluster({ version: '1.28' })],
  ['skips a minor', 'PUT', '/shop', cluster({ version: '1.31' })],
  ['Unrecognized key', 'PUT', '/shop', cluster({ addonConfig: {} })],
])('it refuses with "%s" (%s %s)', async (reason, method, path, body) => {
  const { call } = await withReadyCluster();
  expect(await call(method, path, body)).toMatchObject({ code: 3, message: expect.stringContaining(reason) });
});

test('it does one thing at a time', async () => {
  const { call } = await withReadyCluster();
  expect(await call('PUT', '/shop', cluster({ version: '1.30' }))).toHaveProperty('aksCluster');
  expect((await call('PUT', '/shop/nodepools/system', pool({ count: 2 }))).message).toContain('in progress');
});

test('a false not-found has no effect, and is no rejection', async () => {
  const { vendor, call } = await withReadyCluster();
  vendor.faults.arm({ type: 'false-not-found', times: 2 });
  expect([await call('GET', '/shop'), await call('DELETE', '/shop')]).toMatchObject([
    { code: 5 },
    { code: 5 },
  ]);
  expect((await call('GET', '/shop')).aksCluster.status.phase).toBe('READY');
  expect(vendor.calls.filter(({ rejected }) => rejected)).toEqual([]);
});

test('a cluster can be changed, upgraded, broken and repaired from outside', async () => {
  const { vendor, call } = await withReadyCluster();
  const [{ id }] = vendor.clusters();
  vendor.actOutside(id, 'upgrade');
  vendor.actOutside(id, 'break');
  vendor.actOutside(id, 'change');
  expect((await call('GET', '/shop')).aksCluster).toMatchObject({
    spec: { clusterGroupName: 'default-moved' },
    status: { phase: 'ERROR' },
  });
  expect(vendor.truthOf(id).condition).toBe('broken');
  expect(() => vendor.actOutside(id, 'upgrade')).toThrow(/is broken/);
  vendor.actOutside(id, 'repair');
  expect(vendor.truthOf(id)).toEqual({ version: '1.30.7', condition: 'healthy' });
});

test('its clusters outlive it in a folder', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'tanzu-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const { vendor, clock } = await withReadyCluster(folder);
  await durably(() => vendor.actOutside(vendor.clusters()[0].id, 'break'));
  const successor = await startTanzu({ clock, folder });
  onTestFinished(() => successor.close());
  expect(successor.clusters()).toHaveLength(1);
  expect(successor.clusters()).toEqual(vendor.clusters());
});
