import { expect, test } from 'vitest';
import { driver } from '../../../shared/kinds/castai-aks/driver.ts';
import { poll } from '../poll.ts';
import { begin } from './scene.ts';

async function opened() {
  const scene = await begin({ agent_version: '0.1.0' });
  return { ...scene, ...(await poll(scene.slipway, driver, scene.manifest({ agent_version: '0.1.0' }))) };
}

test('the API lists the application beside the releases', async () => {
  const { list, version, mutations } = await opened();
  const before = mutations().length;
  const names = async (path: string, query?) =>
    (await list(path, query)).map(({ metadata }) => `${metadata.namespace}/${metadata.name}`);
  expect(await version()).toMatch(/^v1\.\d+\.\d+$/);
  expect(await names('apis/apps/v1/deployments')).toEqual(
    expect.arrayContaining(['shop/storefront', 'castai-agent/castai-agent']),
  );
  expect(await names('apis/apps/v1/deployments', { labelSelector: 'tier=web' })).toEqual(['shop/storefront']);
  expect(
    await names('api/v1/secrets', { labelSelector: 'owner=helm,status=deployed,name=castai-agent' }),
  ).toEqual(['castai-agent/sh.helm.release.v1.castai-agent.v1']);
  expect(mutations()).toHaveLength(before);
});

test('break-application lasts until the rollback, while CAST AI calls the cluster healthy', async () => {
  const { vendor, cluster, apply, run, available } = await opened();
  vendor.faults.arm({ type: 'break-application', times: 2 });
  await apply({ agent_version: '0.2.0' });
  expect([await available(), vendor.truthOf(cluster().id).condition]).toEqual([0, 'healthy']);
  await run('rollback');
  expect(await available()).toBe(3);
});
