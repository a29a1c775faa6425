import { expect, test } from 'vitest';
import { driver } from '../../../shared/kinds/tanzu-aks/driver.ts';
import { poll } from '../poll.ts';
import { apps, manifest, NAME, onVersion, system } from './fixtures.ts';
import { sceneWith } from './scene.ts';

async function opened() {
  const scene = await sceneWith({ wait_for_kubeconfig: true });
  const open = () => poll(scene.slipway, driver, manifest());
  return { ...scene, open, ...(await open()) };
}

test("the API is read with TMC's kubeconfig, which changes nothing", async () => {
  const { version, list, available, sent } = await opened();
  expect([await version(), await available()]).toEqual(['v1.29.11', 3]);
  expect(await list('api/v1/nodes')).toHaveLength(system.count + apps.count);
  expect(sent()).toEqual([]);
});

test("a kubeconfig that needs the Tanzu CLI gives way to the connection's context for this cluster", async () => {
  const { slipway, vendor, kubeconfig, open, version } = await opened();
  const working = await kubeconfig();
  vendor.settings.kubeconfigRunsCli = true;
  const advice = /runs no `exec` entry.*a `kubeconfig` with a context named "shop"/;
  await expect(version()).rejects.toThrow(advice);

  const versionWith = async (text: string) => {
    await slipway.setConnection('sandbox-tanzu-aks', { ...vendor.connection, kubeconfig: text });
    return (await open()).version();
  };
  const withContext = (name: string) =>
    working.replace(/contexts: \[\{ name: "[^"]*"/, `contexts: [{ name: ${name}`);
  await expect(versionWith(withContext('another'))).rejects.toThrow(advice);
  await expect(versionWith('- not a kubeconfig')).rejects.toThrow('is not valid');
  expect(await versionWith(withContext(NAME))).toBe('v1.29.11');
});

test('break-application lasts until the version moves on, while TMC calls the cluster healthy', async () => {
  const { vendor, held, apply, available, version } = await opened();
  vendor.faults.arm({ type: 'break-application' });
  await apply(onVersion('1.30'));
  expect([await version(), await available(), vendor.truthOf(held().id).condition]).toEqual([
    'v1.30.7',
    0,
    'healthy',
  ]);
  await apply(onVersion('1.31'));
  expect(await available()).toBe(3);
});

test('break-application after a node image lasts until the rollback', async () => {
  const { slipway, vendor, apply, available } = await opened();
  vendor.faults.arm({ type: 'break-application', times: 2 });
  await apply({ nodepool: [system, { ...apps, node_image_version: 'new' }] });
  expect(await available()).toBe(0);
  expect((await slipway.run('rollback', NAME)).status).toBe('succeeded');
  expect(await available()).toBe(3);
});
