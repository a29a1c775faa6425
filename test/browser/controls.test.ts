/** Dialogs, filters and the keyboard. */
import { describe, expect, it } from 'vitest';
import { cluster, startFleet } from '../fleet/scene.ts';
import {
  cutOff,
  findingsAtBothWidths,
  isOnScreen,
  openDashboard,
  textOf,
  useBrowser,
  WIDTHS,
} from './scene.ts';

const newPage = useBrowser();
const namesOn = (page) => textOf(page.getByRole('rowheader').getByRole('link'));
const press = (page, name) => page.getByRole('button', { name, exact: true }).last().press('Enter');

async function openFleetOf(width, changes: object[]) {
  const { slipway } = await startFleet(cluster('model'));
  const model = await slipway.get('model');
  const page = await newPage({ width });
  const items = changes.map((change) => ({ ...model, ...change }));
  await page.route('**/call/listClusters?*', (route) => route.fulfill({ json: { items } }));
  return { page, ...(await openDashboard(page, slipway)) };
}

describe.each(WIDTHS)('at %i px', (width) => {
  it('an approval shows the whole diff from its top, and takes a name for itself alone', async () => {
    const { slipway } = await startFleet(cluster('a', { approval: true }));
    const labels: any = Object.fromEntries(
      Array.from({ length: 12 }, (_, index) => [`label-${index}`, 'new']),
    );
    const { id } = await slipway.apply(cluster('a', { approval: true }, { version: '3.8.0' }, labels));
    const page = await newPage({ width });
    await openDashboard(page, slipway, `/operations/${id}`);
    await press(page, 'Approve…');
    const dialog = page.getByRole('dialog');
    await textOf(dialog).toMatch(/14 changes and 2 steps[^]*label-11[^]*Upgrade to 3\.8\.0/);
    expect(await cutOff(page)).toEqual([]);
    expect(await isOnScreen(dialog.getByRole('heading', { level: 2 }))).toBe(true);
    if (width > 390) expect(await findingsAtBothWidths(page, 'long-approval')).toEqual([]);

    await dialog.getByLabel('Your name').fill('reviewer');
    await press(page, 'Approve');
    await textOf(page.locator('.facts-strip')).toMatch(/Approved by\s+reviewer/);
    await page.locator('.heading:focus').waitFor();
    await page.reload();
    await page.getByRole('button', { name: 'Acting as author' }).waitFor();
  });

  it('a retry shows the plan', async () => {
    const { slipway, vendor } = await startFleet(cluster('a'));
    vendor.faults.arm({ type: 'fail-upgrade' });
    const { id } = await slipway.apply(cluster('a', {}, { version: '3.8.0' }));
    const page = await newPage({ width });
    await openDashboard(page, slipway, `/operations/${id}`);
    await press(page, 'Retry…');
    await textOf(page.getByRole('dialog')).toMatch(/spec\.version[^]*"3\.8\.0"[^]*Upgrade to 3\.8\.0/);
    if (width > 390) expect(await findingsAtBothWidths(page, 'retry')).toEqual([]);
  });

  it('the focus stays in the heading after Resume', async () => {
    const { slipway, vendor } = await startFleet(cluster('a'));
    vendor.faults.arm({ type: 'fail-upgrade' });
    const { id } = await slipway.call<any>('POST', 'rollouts', { selector: 'env=prod', version: '3.8.0' });
    await slipway.idle();
    const page = await newPage({ width });
    await openDashboard(page, slipway, `/rollouts/${id}`);
    await press(page, 'Resume…');
    await press(page, 'Resume');
    await textOf(page.locator('.heading:focus')).toContain('Succeeded');
  });

  it('the focus goes to the new rows after paging, and stays near after Clear filters', async () => {
    const { page } = await openFleetOf(
      width,
      Array.from({ length: 55 }, (_, index) => ({ name: `c${index}` })),
    );
    const focused = page.locator(':focus');
    for (const [button, first] of [
      ['Next', 'c50'],
      ['Previous', 'c0'],
    ]) {
      await press(page, button);
      await textOf(focused).toBe(first);
      expect(await isOnScreen(focused)).toBe(true);
    }
    for (const [words, place] of [
      ['c1', '.toolbar'],
      ['nothing', '.card'],
    ]) {
      await page.getByLabel('Search').fill(words);
      await page.getByText(/ of 55 clusters/).waitFor();
      await press(page, 'Clear filters');
      await page.locator(`${place}:focus`).waitFor();
    }
  });

  it('the focus goes to the first older operation', async () => {
    const { slipway } = await startFleet(
      ...Array.from({ length: 9 }, (_, env) => cluster('a', {}, {}, { env: `${env}` })),
    );
    const page = await newPage({ width });
    await openDashboard(page, slipway, '/clusters/a');
    await press(page, 'Show older');
    await textOf(page.locator(':focus')).toBe('Create');
  });

  it('versions are offered by kind, and a label’s value may hold a space', async () => {
    const { page, url } = await openFleetOf(width, [
      { name: 'a', kind: 'eks', runningVersion: '1.34', labels: { team: 'data platform' } },
      { name: 'b', kind: 'tanzu-aks', runningVersion: '1.34', labels: { team: 'data' } },
      { name: 'c', kind: 'hopsworks', runningVersion: '3.7.0' },
    ]);
    const versions = page.getByLabel('Version');
    await textOf(versions.locator('optgroup[label=hopsworks] option')).toBe('3.7.0');
    await versions.selectOption('eks 1.34');
    await namesOn(page).toBe('a');
    await textOf(versions.locator('option')).toBe('Any version\n1.34');
    await page.getByLabel('Kind').selectOption('hopsworks');
    await namesOn(page).toBe('c');
    await page.goto(`${url}/?version=1.34`);
    await namesOn(page).toBe('a\nb');

    await press(page, 'Clear filters');
    await page.getByLabel('Label selector').fill('team=data platform');
    await namesOn(page).toBe('a');
    await page.getByLabel('Label selector').fill('team!="data platform"');
    await namesOn(page).toBe('b\nc');
  });
});
