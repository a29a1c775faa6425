import { describe, expect, it } from 'vitest';
import { cluster, startFleet } from '../fleet/scene.ts';
import { holdAt, openDashboard, seriousFindings, textOf, useBrowser } from './scene.ts';

const newPage = useBrowser();
const statusOn = (page) => textOf(page.locator('.heading').getByRole('status'));
const nthEventOf = (phase, count) => (event) => event.phase === phase && (count -= 1) === 0;

async function confirm(page, opener, verb) {
  await page.getByRole('button', { name: opener }).click();
  await page.getByRole('dialog').getByRole('button', { name: verb, exact: true }).click();
}

describe('an operation', () => {
  it('is followed live through a failed upgrade and its rollback, and then retried', async () => {
    const { slipway, vendor, atVendor } = await startFleet(cluster('features'));
    // The first upgrade teaches the engine how long one takes.
    await slipway.apply(cluster('features', {}, { version: '3.8.0' }));
    vendor.faults.arm({ type: 'fail-upgrade' });
    const upgrading = holdAt(slipway, nthEventOf('upgrade', 2));
    const rollingBack = holdAt(slipway, nthEventOf('rollback', 2));
    const { id } = await slipway.submit(cluster('features', {}, { version: '3.9.0' }));
    await upgrading.reached;
    const page = await newPage();
    await openDashboard(page, slipway, `/operations/${id}`);

    await textOf(page.getByRole('region', { name: 'Timeline' })).toMatch(/About \d+ s left/);
    await textOf(page.getByRole('region', { name: 'Plan' })).toMatch(
      /spec\.version\s+Upgrade\s+From\s+"3\.8\.0"\s+To\s+"3\.9\.0"/,
    );
    expect(await seriousFindings(page, 'upgrading')).toEqual([]);

    await page.getByRole('button', { name: 'Cancel…' }).click();
    const { onCancel } = await slipway.call('GET', `operations/${id}`);
    await textOf(page.getByRole('dialog')).toContain(onCancel.description.replaceAll('`', ''));
    expect(await seriousFindings(page, 'cancel')).toEqual([]);
    await page.getByRole('button', { name: 'Go back' }).click();

    upgrading.release();
    await rollingBack.reached;
    await page.clock.setFixedTime(slipway.clock.now());
    await statusOn(page).toContain('Rolling back');
    await page.getByRole('region', { name: 'Rollback' }).getByRole('img', { name: 'Running' }).waitFor();
    expect(await page.getByRole('img', { name: 'Failed' }).count()).toBe(1);
    expect(await page.getByRole('button', { name: 'Cancel…' }).count()).toBe(0);
    expect(await seriousFindings(page, 'rolling-back')).toEqual([]);

    rollingBack.release();
    await statusOn(page).toContain('Rolled back');
    expect(atVendor('features').version).toBe('3.8.0');
    expect(await seriousFindings(page, 'rolled-back')).toEqual([]);

    await confirm(page, 'Retry…', 'Retry');
    await statusOn(page).toContain('Succeeded');
    expect(page.url()).not.toContain(id);
    expect(atVendor('features').version).toBe('3.9.0');
  });

  it('can be cancelled, but a dialog that was left open cannot act on the next one', async () => {
    const guarded = (version) => cluster('a', { approval: true }, { version });
    const { slipway } = await startFleet(guarded('3.7.0'));
    const first = await slipway.apply(guarded('3.8.0'));
    const page = await newPage();
    const { url } = await openDashboard(page, slipway, `/operations/${first.id}`);
    await page.getByRole('button', { name: 'Approve…' }).click();
    await slipway.run('cancel', 'a');
    const second = await slipway.apply(guarded('3.8.0'));

    await page.getByRole('button', { name: 'Approve', exact: true }).click();
    await textOf(page.getByRole('dialog').getByRole('alert')).toContain('no longer the current operation');
    expect((await slipway.finished(second)).status).toBe('waiting');

    await page.goto(`${url}/operations/${second.id}`);
    await confirm(page, 'Cancel…', 'Cancel the operation');
    await statusOn(page).toContain('Cancelled');
  });

  it('is retried as a delete, if that is what it was', async () => {
    const { slipway } = await startFleet(cluster('a', { approval: true }));
    const { id } = await slipway.run('delete', 'a');
    await slipway.run('cancel', 'a');
    const page = await newPage();
    await openDashboard(page, slipway, `/operations/${id}`);

    await page.getByRole('button', { name: 'Retry…' }).click();
    await textOf(page.getByRole('dialog')).toMatch(/delete a at its vendor, for good[^]*Destructive/);
    expect(await seriousFindings(page, 'retry-delete')).toEqual([]);
    const sent = page.waitForRequest(/call\/retry/);
    await page.getByRole('button', { name: 'Delete', exact: true }).click();
    expect((await sent).url()).toContain(`operation=${id}`);
    await statusOn(page).toContain('Waiting');
  });

  it('shows the plan that was refused, and offers no retry of it', async () => {
    const guarded = (spec) => cluster('a', { deletion_protection: true }, spec);
    const { slipway } = await startFleet(guarded({}));
    const { id } = await slipway.apply(guarded({ ssh_key: 'another-key' }));
    const page = await newPage();
    await openDashboard(page, slipway, `/operations/${id}`);

    await textOf(page.getByRole('alert')).toContain('The operation was refused');
    await textOf(page.getByRole('region', { name: 'Plan' })).toMatch(/spec\.ssh_key\s+Destroys/);
    await statusOn(page).toContain('simulated');
    expect(await page.getByRole('button', { name: 'Retry…' }).count()).toBe(0);
    expect(await seriousFindings(page, 'refused')).toEqual([]);
  });

  it('is approved for the plan on show, and not for one that has taken its place', async () => {
    const { slipway, vendor, atVendor } = await startFleet(cluster('a', { approval: true }));
    const operation = await slipway.apply(cluster('a', { approval: true }, { version: '3.8.0' }));
    const page = await newPage();
    await openDashboard(page, slipway, `/operations/${operation.id}`);
    await page.getByRole('button', { name: 'Approve…' }).click();

    // Someone else approves, but the cluster has moved, so the operation waits again with another plan.
    vendor.alterCluster(atVendor('a').id, {
      ports: { ssh: true, kafka: false, featureStore: false, onlineFeatureStore: false },
    });
    await slipway.request(
      'POST',
      `/v1/clusters/a/approve?digest=${operation.waiting!.digest}`,
      undefined,
      {},
      'other',
    );
    await slipway.idle();
    await textOf(page.locator('.columns')).toContain('spec.open_ports.ssh');

    await page.getByRole('button', { name: 'Approve', exact: true }).click();
    await textOf(page.getByRole('dialog').getByRole('alert')).toContain('not the one you saw');
    expect(atVendor('a').version).toBe('3.7.0');
  });
});

it('shows a rollout wave by wave, and resumes a halted one', async () => {
  const { slipway, vendor } = await startFleet(
    ...['a', 'b', 'c', 'd', 'e'].map((name) => cluster(`store-${name}`, {}, { workers: [] })),
  );
  vendor.faults.arm({ type: 'fail-upgrade', after: 1 });
  const { description } = await slipway.call('POST', 'rollouts', {
    selector: 'env=prod',
    set: { 'spec.version': '3.8.0' },
    wave: 2,
  });
  await slipway.idle();
  const page = await newPage();
  await openDashboard(page, slipway, '/rollouts');
  await textOf(page.getByRole('row', { name: description })).toContain('2 of 5 done, 1 failed');
  expect(await seriousFindings(page, 'rollouts')).toEqual([]);

  await page.getByRole('link', { name: description }).click();
  await statusOn(page).toBe('Halted');
  await textOf(page.getByRole('region', { name: 'Canary' })).toContain('1 succeeded');
  await textOf(page.getByRole('region', { name: 'Wave 1' })).toContain('1 rolled back');
  await textOf(page.getByRole('region', { name: 'Wave 2' })).toContain('2 pending');
  expect(await seriousFindings(page, 'rollout')).toEqual([]);

  await confirm(page, 'Resume…', 'Resume');
  await statusOn(page).toBe('Succeeded');
  await page.getByText('5 of 5 done').waitFor();
});

it('shows markup in labels, specs, names and vendor messages as text', async () => {
  const markup = '<img src=x onerror="document.title=1"><b>bold</b>';
  const labels = { env: markup, note: 'safe\u202egnp' };
  const { slipway } = await startFleet(cluster('a', {}, { tags: { note: markup } }, labels));
  const [{ id }] = await slipway.history('a');
  const page = await newPage();
  await page.route('**/call/getOperation?*', async (route) => {
    const operation = await slipway.call('GET', `operations/${id}`);
    const steps = [{ title: markup, phase: 'configure', status: 'failed', message: `\`${markup}\`` }];
    const changes = [{ path: 'spec.note', to: markup, effect: 'in-place' }];
    await route.fulfill({
      json: { ...operation, changes, status: 'failed', error: markup, requestedBy: markup, steps },
    });
  });
  const { url } = await openDashboard(page, slipway);
  await page.getByText('note=safe<U+202E>gnp').waitFor();

  for (const [path, places] of [
    ['/', 1],
    ['/clusters/a?tab=spec', 2],
    [`/operations/${id}`, 5],
  ] as const) {
    await page.goto(url + path);
    await expect.poll(() => page.getByText('<b>bold</b>').count()).toBe(places);
    expect(await page.locator('main img, main b').count()).toBe(0);
  }
});
