import { describe, expect, it } from 'vitest';
import { cluster, HOUR, MINUTE, startFleet } from '../fleet/scene.ts';
import { openDashboard, seriousFindings, textOf, useBrowser } from './scene.ts';

const newPage = useBrowser();
const SSH_OPEN = { ports: { ssh: true, kafka: false, featureStore: false, onlineFeatureStore: false } };
const namesOn = (page) => textOf(page.getByRole('rowheader').getByRole('link'));

describe('the fleet page', () => {
  it('shows kind, version, status, health, drift and what is next, and keeps its filters in the address', async () => {
    const sleep = { stop: '0 19 * * *', start: '0 7 * * *', time_zone: 'UTC' };
    const { slipway, vendor, atVendor, tickAfter } = await startFleet(
      cluster('batch', { sleep }, {}, { env: 'dev' }),
      cluster('features'),
      cluster('ranking', {}, { version: '3.8.0' }),
    );
    vendor.alterCluster(atVendor('features').id, SSH_OPEN);
    await tickAfter(6 * HOUR);
    const page = await newPage();
    await openDashboard(page, slipway);

    await textOf(page.getByRole('row', { name: 'batch' })).toMatch(
      /simulated\s+env=dev\s+Ready\s+hopsworks\s+3\.7\.0\s+Healthy\s+.*\s+In sync\s+.*\s+Stop Mon, Jan 7, 19:00 UTC/,
    );
    await textOf(page.getByRole('banner')).toContain('Sandbox.');
    expect(await seriousFindings(page, 'fleet')).toEqual([]);

    await page.getByRole('button', { name: 'Drifted 1' }).click();
    await namesOn(page).toBe('features');
    await page.getByRole('button', { name: 'Clear filters' }).click();
    await page.getByLabel('Label selector').fill('env in (');
    await page.getByText('Not applied yet').waitFor();
    await page.getByLabel('Label selector').fill('env in (prod)');
    await page.getByRole('button', { name: 'Cluster', exact: true }).click();
    await namesOn(page).toBe('ranking\nfeatures');
    await page.getByLabel('Version').selectOption('3.7.0');
    await page.reload();
    await namesOn(page).toBe('features');

    await page.getByLabel('Search').fill('nothing like it');
    await page.getByText('No cluster matches').waitFor();
  });

  it('counts an unhealthy cluster as needing attention, and says what runs and how old that is', async () => {
    const { slipway, vendor, atVendor, tickAfter } = await startFleet(
      cluster('batch', {}, {}, { env: 'dev' }),
      cluster('features'),
      cluster('fraud'),
      cluster('ranking', {}, { version: '3.8.0' }),
      cluster('search'),
    );
    vendor.actOutside(atVendor('fraud').id, 'break');
    vendor.actOutside(atVendor('features').id, 'upgrade');
    await tickAfter(6 * HOUR);
    await tickAfter(3 * MINUTE);
    const page = await newPage();
    const { url } = await openDashboard(page, slipway);

    await textOf(page.getByRole('row', { name: 'features' })).toMatch(/3\.8\.0\s+manifest: 3\.7\.0/);
    await textOf(page.getByRole('row', { name: 'fraud' })).toMatch(
      /Needs attention\s[^]*Unhealthy\s+3 min ago: \w/,
    );
    expect(await seriousFindings(page, 'fleet-health')).toEqual([]);
    await page.getByRole('button', { name: 'Need attention 1' }).click();
    await namesOn(page).toBe('fraud');

    await page.getByRole('link', { name: 'fraud' }).click();
    await textOf(page.getByRole('alert')).toMatch(/is unhealthy[^]*head node does not respond/);
    await textOf(page.getByRole('region', { name: 'History' })).toContain('Succeeded');
    await textOf(page.getByRole('region', { name: 'Outputs' })).toContain('Read 3 min ago');
    expect(await seriousFindings(page, 'unhealthy')).toEqual([]);
    expect(await page.getByText('The last operation did not succeed').count()).toBe(0);

    vendor.faults.arm({ type: 'unauthorized', times: 1000 });
    await tickAfter(6 * HOUR);
    await page.clock.setFixedTime(slipway.clock.now());
    await page.goto(`${url}/clusters/features`);
    await page.getByText('The cluster’s health is unknown').waitFor();
    await textOf(page.getByRole('region', { name: 'Drift' })).toMatch(
      /The last check that worked was 6 h 3 min ago:\s+Drifted\s+spec\.version/,
    );
    await textOf(page.getByRole('region', { name: 'Outputs' })).toContain('Read 6 h 3 min ago');
    expect(await seriousFindings(page, 'unreachable')).toEqual([]);
  });

  it('leads, by keyboard alone, to a cluster with its outputs, drift, history and spec', async () => {
    const { slipway, vendor, atVendor } = await startFleet(cluster('batch'), cluster('features'));
    vendor.alterCluster(atVendor('features').id, SSH_OPEN);
    const page = await newPage();
    await openDashboard(page, slipway);
    const pressOn = async (text) => {
      for (let tabs = 0; tabs < 40; tabs += 1) {
        await page.keyboard.press('Tab');
        if ((await page.evaluate('document.activeElement.textContent')) === text)
          return page.keyboard.press('Enter');
      }
      throw new Error(`Tab never reaches "${text}".`);
    };

    await namesOn(page).toBe('batch\nfeatures');
    await page.keyboard.type('/feat', { delay: 50 });
    await namesOn(page).toBe('features');
    await pressOn('features');
    await textOf(page.getByRole('region', { name: 'Outputs' })).toContain(atVendor('features').id);
    await textOf(page.getByRole('region', { name: 'History' })).toMatch(/Create\s+Succeeded/);
    await pressOn('Check now');
    await textOf(page.getByRole('region', { name: 'Drift' })).toMatch(
      /spec\.open_ports\.ssh\s+Wanted\s+false\s+Found\s+true/,
    );
    expect(await seriousFindings(page, 'cluster')).toEqual([]);

    await pressOn('Spec');
    await textOf(page.getByRole('region', { name: 'Spec' })).toContain('instance_type: m5.xlarge');
    expect(await seriousFindings(page, 'spec')).toEqual([]);
    await page.goBack();
    await page.goBack();
    await namesOn(page).toBe('features');
  });

  it('reads all of 5,000 clusters, and draws one page of them', async () => {
    const { slipway } = await startFleet(cluster('model'));
    const model = await slipway.get('model');
    const page = await newPage();
    await page.route('**/call/listClusters?*', (route) => {
      const start = Number(new URL(route.request().url()).searchParams.get('cursor'));
      const items = Array.from({ length: 100 }, (_, index) => ({
        ...model,
        spec: {},
        name: `c${start + index}`,
      }));
      return route.fulfill({ json: { items, next: start < 4900 ? String(start + 100) : undefined } });
    });
    await openDashboard(page, slipway);

    await page.getByText('5,000 clusters').waitFor();
    expect(await page.getByRole('rowheader').count()).toBe(50);
    await page.getByRole('button', { name: 'Next', exact: true }).click();
    await namesOn(page).toMatch(/^c50\nc51\n/);
    await page.getByLabel('Search').fill('c4999');
    await namesOn(page).toBe('c4999');
  });

  it('says when there is nothing, and when the API fails, and recovers by itself', async () => {
    const { slipway } = await startFleet();
    const page = await newPage();
    const { url, api } = await openDashboard(page, slipway);
    await page.getByText('No clusters yet').waitFor();
    expect(await seriousFindings(page, 'empty')).toEqual([]);

    await slipway.apply(cluster('first'));
    await namesOn(page).toBe('first');
    api.isUp = false;
    await textOf(page.getByRole('alert')).toMatch(/out of date\s+The table is out of reach/);
    await namesOn(page).toBe('first');
    expect(await seriousFindings(page, 'error')).toEqual([]);
    api.isUp = true;
    await page.getByRole('alert').waitFor({ state: 'detached' });

    await page.goto(`${url}/clusters/second`);
    await page.getByText('There is no cluster named "second"').waitFor();
  });
});

it('keeps the theme that was chosen', async () => {
  const { slipway } = await startFleet();
  const page = await newPage();
  await openDashboard(page, slipway);
  const background = () => page.evaluate('getComputedStyle(document.documentElement).backgroundColor');
  const light = await background();
  await page.getByLabel('Theme').selectOption('dark');
  await page.reload();
  await page.getByText('No clusters yet').waitFor();
  expect(await background()).not.toBe(light);
});
