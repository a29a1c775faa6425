/** Every action, from an execution's input, on three kinds side by side. */
import { expect, it, onTestFinished } from 'vitest';
import { sceneOf } from '../../infra/testing/conformance/scene.ts';
import { VERBS } from '../../shared/model/action.ts';
import { castaiAks } from '../conformance/cases/castai-aks.ts';
import { hopsworks } from '../conformance/cases/hopsworks.ts';
import { k0s } from '../conformance/cases/k0s.ts';
import { temporaryFolder } from '../support/temporary-folder.ts';
import { Cloud } from './cloud.ts';
import { helmShim } from './helm-shim.ts';
import { isAllowed } from './iam.ts';

it("takes every verb from an execution's input, and ends as its operation does", async () => {
  const cloud = new Cloud();
  onTestFinished(() => cloud.close());
  await cloud.deploy(['hopsworks', 'k0s', 'castai-aks'], (endpoint) => helmShim(temporaryFolder(), endpoint));
  const succeeded = new Set<string>();
  async function act(machine, input) {
    const { status, output, cause } = await cloud.execute(machine, input);
    expect(status, `${input.action}: ${cause}`).toBe('SUCCEEDED');
    succeeded.add(input.action);
    return JSON.parse(output);
  }

  async function onHopsworks() {
    const { name, vendor, manifest, id, truth } = sceneOf(hopsworks, cloud, 'acted');
    const labelled = (spec, lifecycle = {}) => ({ ...manifest(spec), labels: { env: 'acted' }, lifecycle });
    const created = await act('create', { action: 'apply', manifest: labelled('created') });
    const { lastOperation, outputs } = await cloud.get(name);
    expect(created).toMatchObject({ operation: lastOperation, outputs });

    const stop = { action: 'stop', selector: 'env=acted', idempotency_key: 'tonight' };
    const { operations } = await act('update', stop);
    await act('update', { action: 'start', name });
    expect((await act('update', stop)).operations[0].operation).toBe(operations[0].operation);
    expect((await cloud.get(name)).status).toBe('ready');

    // The update machine hands the upgrade over, and still has to end as it does.
    vendor.faults.arm({ type: 'fail-upgrade' });
    const failed = await cloud.execute('update', { action: 'upgrade', name, version: '3.8.0' });
    expect(failed).toMatchObject({
      status: 'FAILED',
      error: 'rolled-back',
      cause: expect.stringContaining((await cloud.history(name))[0].id),
    });
    await act('upgrade', { action: 'retry', name });
    expect(truth().version).toBe('3.8.0');

    const vendorId = id();
    await act('delete', { action: 'forget', name });
    await act('create', {
      action: 'import',
      id: vendorId,
      manifest: labelled('upgraded', { approval: true }),
    });
    await cloud.apply(labelled('upgraded', { approval: true, read_only: true }));
    await act('update', { action: 'cancel', name });
    await cloud.apply(labelled('upgraded', { approval: true, read_only: true }));
    await act('update', { action: 'reject', name, message: 'Not now' });
    const { items } = await cloud.call('GET', 'audit');
    expect(items.find(({ rejectedBy }) => rejectedBy)).toMatchObject({ cluster: name, status: 'cancelled' });
    const { waiting } = await cloud.apply(labelled('upgraded'));
    await act('update', { action: 'approve', name, digest: waiting!.digest });

    vendor.faults.arm({ type: 'fail-upgrade' });
    const rollout = { action: 'rollout', selector: 'env=acted', set: { 'spec.version': '3.9.0' } };
    expect((await cloud.execute('rollout', rollout)).error).toBe('halted');
    const [{ id: halted }] = (await cloud.call('GET', 'rollouts')).items;
    await act('rollout', { action: 'cancel-rollout', id: halted });
    await act('rollout', { action: 'resume-rollout', id: halted });
    expect(truth().version).toBe('3.9.0');
    await act('rollout', rollout);
    await act('delete', { action: 'delete', name });
    expect(vendor.clusters()).toEqual([]);
  }

  async function onK0s() {
    const { name, manifest } = sceneOf(k0s, cloud, 'acted-k0s');
    await act('create', { action: 'apply', manifest: manifest('created') });
    await act('update', { action: 'backup', name });
    const [{ id: backup }] = (await cloud.call('GET', `clusters/${name}/backups`)).items;
    await act('update', { action: 'restore', name, backup });
    await act('upgrade', { action: 'upgrade', name, version: k0s.specs.upgraded.version });
    await act('upgrade', { action: 'rollback', name, restore_backup: true });
    expect((await cloud.get(name)).runningVersion).toBe(k0s.specs.created.version);
    await act('delete', { action: 'delete', name });
  }

  async function onCastAi() {
    const { name, manifest } = sceneOf(castaiAks, cloud, 'acted-aks');
    await act('create', { action: 'apply', manifest: manifest('created') });
    expect(await act('update', { action: 'rotate', name })).toMatchObject({ type: 'rotate' });
    await act('delete', { action: 'delete', name });
  }

  await Promise.all([onHopsworks(), onK0s(), onCastAi()]);
  expect(succeeded).toEqual(new Set(VERBS));

  const distinct = [...new Map(cloud.needs.map((need) => [JSON.stringify(need), need])).values()];
  const verdicts = await Promise.all(distinct.map(isAllowed));
  expect(distinct.filter((_need, index) => !verdicts[index])).toEqual([]);
});
